load("//tools:rules.bzl", "yoke_library")

yoke_library(
    name = "planner",
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = ["planner.h", "problem.h"],
    ),
    hdrs = [
        "planner.h",
        "problem.h",
    ],
    visibility = [
        "//bench:__subpackages__",
        "//scheduler/plan:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//base"],
)
