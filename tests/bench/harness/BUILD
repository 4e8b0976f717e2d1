load("//tools:rules.bzl", "yoke_test")

yoke_test(
    name = "display_test",
    srcs = ["display_test.c"],
    deps = [
        "//bench/harness",
        "//tests/support",
    ],
)

yoke_test(
    name = "usage_test",
    srcs = ["usage_test.c"],
    data = ["//bench:yoke-bench"],
    deps = ["//tests/bench:support"],
)
