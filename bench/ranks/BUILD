load("//tools:rules.bzl", "yoke_library")

# The program //bench:yoke-bench-ranks.
yoke_library(
    name = "ranks",
    srcs = glob([
        "*.c",
        "*.h",
    ]) + ["//bench/workloads:bench_stencil_source"],
    tags = ["manual"],
    visibility = ["//bench:__pkg__"],
    deps = [
        "//bench/harness",
        "//bench/inputs:matrices",
        "//kernels",
        "//mpi",
    ],
    alwayslink = True,
)
