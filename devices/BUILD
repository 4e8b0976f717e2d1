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
        "//compiler:__pkg__",
        "//profile:__pkg__",
        "//runtime:__pkg__",
        "//scheduler/cost:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//base"],
)
