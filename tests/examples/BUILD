load("//tools:rules.bzl", "yoke_test")

yoke_test(
    name = "streams_test",
    srcs = ["streams_test.c"],
    data = [
        "//examples:cg",
        "//examples:saxpy",
    ],
    deps = ["//tests/support"],
)
