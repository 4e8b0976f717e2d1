load("//tools:rules.bzl", "yoke_library")

yoke_library(
    name = "support",
    testonly = True,
    srcs = ["support.c"],
    hdrs = ["support.h"],
    linkopts = ["-ljansson"],
    visibility = ["//tests:__subpackages__"],
)
