load("//tools:rules.bzl", "yoke_library")

filegroup(
    name = "sources",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    visibility = ["//compiler:__pkg__"],
)

# Reads and rewrites OpenCL C. It calls no driver.
yoke_library(
    name = "text",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//compiler:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = ["//base"],
)
