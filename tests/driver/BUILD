load("@rules_cc//cc:defs.bzl", "cc_library")
load("//tools:rules.bzl", "yoke_binary", "yoke_test")

yoke_binary(
    name = "libtestdriver.so",
    testonly = True,
    srcs = glob(
        ["*.c", "*.h"],
        exclude = ["*_test.c"],
    ),
    copts = ["-fvisibility=hidden"],
    linkopts = [
        "-ldl",
        "-pthread",
    ],
    linkshared = True,
)

# A test links the very object that the loader opens, and so controls it.
cc_library(
    name = "driver",
    testonly = True,
    srcs = [":libtestdriver.so"],
    hdrs = ["driver.h"],
    visibility = ["//tests:__subpackages__"],
)

yoke_test(
    name = "driver_test",
    srcs = ["driver_test.c"],
    linkopts = [
        "-lOpenCL",
        "-pthread",
    ],
    deps = [":driver"],
)
