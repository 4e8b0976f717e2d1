load("//tools:rules.bzl", "yoke_embed", "yoke_library")

yoke_embed(
    name = "yk_builtin_source",
    srcs = ["builtin.cl"],
)

config_setting(
    name = "debug",
    values = {"compilation_mode": "dbg"},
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
        "//devices",
        "//include",
        "//profile",
        "//scheduler/engine",
        "//scheduler/graph",
    ] + select({
        ":debug": ["//scheduler/engine:invariants"],
        "//conditions:default": [],
    }),
    alwayslink = True,
)
