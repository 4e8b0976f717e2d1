load("//tools:rules.bzl", "yoke_library")

yoke_library(
    name = "profile",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    local_defines = ["YOKE_UNSIZED"],
    alwayslink = True,
    visibility = [
        "//runtime:__pkg__",
        "//scheduler/memory:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//devices"],
)
