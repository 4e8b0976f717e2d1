load("//tools:rules.bzl", "yoke_test")

# One suite, so that its cases do not race to fill the drivers' compiler caches.
yoke_test(
    name = "kernels_test",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    linkopts = ["-lm"],
    deps = ["//kernels"],
)
