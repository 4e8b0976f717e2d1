load("//tools:rules.bzl", "yoke_library")

yoke_library(
    name = "cost",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//scheduler/graph:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//devices"],
)
