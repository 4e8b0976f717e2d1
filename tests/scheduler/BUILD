load("//tools:rules.bzl", "yoke_library")

yoke_library(
    name = "fixture",
    testonly = True,
    srcs = ["fixture.c"],
    hdrs = ["fixture.h"],
    visibility = ["//tests/scheduler:__subpackages__"],
    deps = [
        "//scheduler/memory",
        "//tests/support",
    ],
)
