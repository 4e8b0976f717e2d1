load("//tools:rules.bzl", "yoke_test")

yoke_test(
    name = "cost_test",
    srcs = glob(["*.c"]),
    tags = ["asan"],
    deps = [
        "//scheduler/cost",
        "//tests/support",
    ],
)
