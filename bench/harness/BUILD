load("//tools:rules.bzl", "yoke_embed", "yoke_library")

yoke_embed(
    name = "bench_spin_source",
    srcs = ["spin.cl"],
)

yoke_library(
    name = "harness",
    srcs = glob(["*.c"]) + [":bench_spin_source"],
    hdrs = glob(["*.h"]),
    linkopts = [
        "-lOpenCL",
        "-ljansson",
        "-lm",
        "-luv",
    ],
    visibility = [
        "//bench:__subpackages__",
        "//tests/bench:__subpackages__",
    ],
    deps = ["//:yoke"],
)
