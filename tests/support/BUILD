load("//tools:rules.bzl", "yoke_library")

package(default_visibility = ["//tests:__subpackages__"])

yoke_library(
    name = "sanitizers",
    testonly = True,
    srcs = ["sanitizers.c"],
    alwayslink = True,
)

yoke_library(
    name = "support",
    testonly = True,
    srcs = ["support.c"],
    hdrs = ["support.h"],
    deps = [
        ":sanitizers",
        "//:yoke",
    ],
)
