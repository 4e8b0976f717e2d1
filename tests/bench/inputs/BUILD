load("//tools:rules.bzl", "yoke_test")

yoke_test(
    name = "checks_test",
    srcs = ["checks_test.c"],
    linkopts = ["-lopenblas"],
    deps = ["//bench/inputs:problems"],
)

yoke_test(
    name = "matrix_market_test",
    srcs = ["matrix_market_test.c"],
    tags = ["asan"],
    deps = [
        "//examples/mtx",
        "//tests/bench:support",
    ],
)
