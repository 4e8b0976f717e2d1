load("//tools:rules.bzl", "yoke_test")

yoke_test(
    name = "profile_test",
    srcs = glob(["*.c"]),
    tags = ["asan"],
    deps = [
        "//profile",
        "//tests/support",
    ],
)
