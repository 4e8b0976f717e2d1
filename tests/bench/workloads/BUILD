load("//tools:rules.bzl", "yoke_test")

yoke_test(
    name = "sparse_test",
    srcs = ["sparse_test.c"],
    data = ["//bench:yoke-bench"],
    deps = [
        "//bench/inputs:problems",
        "//tests/bench:support",
    ],
)

yoke_test(
    name = "streams_test",
    srcs = ["streams_test.c"],
    data = ["//bench:yoke-bench"],
    deps = ["//tests/bench:support"],
)

yoke_test(
    name = "workloads_test",
    srcs = ["workloads_test.c"],
    data = ["//bench:yoke-bench"],
    deps = ["//tests/bench:support"],
)
