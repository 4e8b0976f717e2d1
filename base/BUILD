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
        "//devices:__subpackages__",
        "//kernels:__subpackages__",
        "//mpi:__pkg__",
        "//packaging:__pkg__",
        "//runtime:__pkg__",
        "//scheduler:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//include"],
)
