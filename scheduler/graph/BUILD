load("//tools:rules.bzl", "yoke_library")

yoke_library(
    name = "graph",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//runtime:__pkg__",
        "//scheduler/plan:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//compiler",
        "//scheduler/cost",
    ],
)
