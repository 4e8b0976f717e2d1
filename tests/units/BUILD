load("//tools:rules.bzl", "yoke_test")

yoke_test(
    name = "units_test",
    srcs = glob(["*.c"]),
    tags = ["asan", "seeded"],
    deps = [
        "//base",
        "//compiler",
        "//devices",
        "//scheduler/cost",
        "//tests/support",
    ],
)
