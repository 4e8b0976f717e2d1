load("//tools:rules.bzl", "yoke_test")

yoke_test(
    name = "plan_test",
    srcs = glob(["*.c"]),
    tags = ["asan"],
    deps = [
        "//scheduler/plan",
        "//tests/scheduler:fixture",
    ],
)
