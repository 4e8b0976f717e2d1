load("//tools:rules.bzl", "yoke_library")

yoke_library(
    name = "devices",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    linkopts = [
        "-lOpenCL",
        "-ldl",
        "-lhwloc",
    ],
    visibility = [
        "//runtime:__pkg__",
        "//scheduler:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//base"],
)
