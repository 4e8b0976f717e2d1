load("//tools:rules.bzl", "yoke_binary", "yoke_library")

package(default_visibility = ["//tests:__subpackages__"])

# What every workload stands on.
yoke_library(
    name = "harness",
    srcs = [
        "report.c",
        "timing.c",
    ],
    hdrs = [
        "bench.h",
        "report.h",
        "timing.h",
    ],
    linkopts = [
        "-ljansson",
        "-lm",
        "-luv",
    ],
    deps = ["//:yoke"],
)

yoke_binary(
    name = "yoke-bench",
    srcs = [
        "devices.c",
        "main.c",
        "options.c",
        "options.h",
        "workloads.c",
    ],
    deps = [":harness"],
)
