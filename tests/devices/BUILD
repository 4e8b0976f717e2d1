load("//tools:rules.bzl", "yoke_test")

yoke_test(
    name = "devices_test",
    srcs = glob(["*.c"]),
    tags = ["asan"],
    deps = [
        "//devices",
        "//tests/support",
    ],
)
