load("//tools:rules.bzl", "yoke_test")

yoke_test(
    name = "units_test",
    srcs = glob(["*.c"]),
    tags = ["asan"],
    deps = [
        "//base",
        "//devices",
        "//scheduler",
        "//tests/support",
    ],
)
