load("//tools:rules.bzl", "yoke_binary")

filegroup(
    name = "sources",
    srcs = glob(["*.c", "*.h"]),
    visibility = ["//compiler/footprint:__pkg__"],
)

yoke_binary(
    name = "yoke-analyser",
    srcs = [":sources"],
    linkopts = ["-Wl,--as-needed"],
    visibility = ["//visibility:public"],
    deps = [
        "//base",
        "//compiler/footprint:expression",
        "@llvm",
    ],
)
