load("//tools:rules.bzl", "yoke_test")

yoke_test(
    name = "graph_test",
    srcs = glob(["*.c"]),
    tags = ["asan"],
    deps = [
        "//scheduler/graph",
        "//tests/scheduler:fixture",
    ],
)
