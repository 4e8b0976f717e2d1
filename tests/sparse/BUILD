load("//tools:rules.bzl", "yoke_library", "yoke_test")

yoke_library(
    name = "fixture",
    testonly = True,
    srcs = ["fixture.c"],
    hdrs = ["fixture.h"],
    deps = [
        "//kernels/sparse",
        "//tests/support",
    ],
)

yoke_test(
    name = "sparse_test",
    srcs = [
        "multiply_test.c",
        "variants_test.c",
    ],
    deps = [":fixture"],
)

yoke_test(
    name = "errors_test",
    srcs = ["errors_test.c"],
    tags = ["asan"],
    deps = [":fixture"],
)
