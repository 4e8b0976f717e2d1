load("//tools:rules.bzl", "yoke_library")

yoke_library(
    name = "scheduler",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//runtime:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//base",
        "//devices",
        "//scheduler/planner",
    ],
)
