load("//tools:rules.bzl", "yoke_library")

yoke_library(
    name = "base",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    linkopts = [
        "-ljansson",
        "-lm",
        "-luv",
        "-lxxhash",
        "-pthread",
    ],
    visibility = [
        "//compiler:__subpackages__",
        "//devices:__pkg__",
        "//explain:__pkg__",
        "//icd:__pkg__",
        "//kernels:__subpackages__",
        "//mpi:__pkg__",
        "//packaging:__pkg__",
        "//scheduler/plan/planner:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//include"],
)
