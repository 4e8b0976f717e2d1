load("//tools:rules.bzl", "yoke_library")

yoke_library(
    name = "memory",
    srcs = glob(
        ["*.c", "*.h"],
        exclude = ["data.h", "memory.h"],
    ),
    hdrs = [
        "data.h",
        "memory.h",
    ],
    visibility = [
        "//scheduler/engine:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//profile",
        "//scheduler/plan",
    ],
)
