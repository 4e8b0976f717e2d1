load("//tools:rules.bzl", "yoke_library")

yoke_library(
    name = "plan",
    srcs = glob(["**/*.c"]),
    hdrs = glob(["**/*.h"]),
    visibility = [
        "//scheduler/engine:__pkg__",
        "//scheduler/memory:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//scheduler/graph",
        "//scheduler/plan/planner",
    ],
)
