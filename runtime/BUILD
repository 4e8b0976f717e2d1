load("//tools:rules.bzl", "yoke_embed", "yoke_library")

yoke_embed(
    name = "yk_builtin_source",
    srcs = ["builtin.cl"],
)

yoke_library(
    name = "runtime",
    srcs = glob([
        "*.c",
        "*.h",
    ]) + [":yk_builtin_source"],
    local_defines = ["YOKE_UNSIZED"],
    visibility = ["//visibility:public"],
    deps = [
        "//base",
        "//devices",
        "//include",
        "//scheduler",
    ],
    alwayslink = True,
)
