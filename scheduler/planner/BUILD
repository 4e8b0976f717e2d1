load("//tools:rules.bzl", "yoke_library")

yoke_library(
    name = "planner",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = ["planner.h"],
    ),
    hdrs = ["planner.h"],
    visibility = [
        "//bench:__subpackages__",
        "//scheduler:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//base"],
)
