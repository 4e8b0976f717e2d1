load("//tools:rules.bzl", "yoke_test")

yoke_test(
    name = "memory_test",
    srcs = glob(["*.c"]),
    tags = ["asan"],
    deps = [
        "//scheduler/memory",
        "//tests/scheduler:fixture",
    ],
)
