load("//tools:rules.bzl", "yoke_test")

yoke_test(
    name = "engine_test",
    srcs = glob(["*.c"]),
    tags = ["asan"],
    deps = [
        "//scheduler/engine",
        "//tests/scheduler:fixture",
    ],
)
