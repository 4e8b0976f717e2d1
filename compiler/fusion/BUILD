load("//tools:rules.bzl", "yoke_library")

filegroup(
    name = "sources",
    srcs = glob(["*.c", "*.h"]),
    visibility = ["//compiler:__pkg__"],
)

# Writes the sources of fused kernels. It calls no driver.
yoke_library(
    name = "fusion",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//compiler:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//compiler/text"],
)
