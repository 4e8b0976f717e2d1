load("//tools:rules.bzl", "yoke_library")

yoke_library(
    name = "peers",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    copts = ["-isystem/usr/include/starpu/1.3"],
    linkopts = [
        "-lclblast",
        "-lopenblas",
        "-lstarpu-1.3",
        "-lxxhash",
        # For capture.c.
        "-Wl,--wrap=yoke_graph_launch,--wrap=yoke_kernel_create_variants",
    ],
    visibility = ["//bench/workloads:__pkg__"],
    deps = [
        "//bench/harness",
        "//bench/inputs:problems",
        "//examples/llama:engine",
    ],
    alwayslink = True,
)
