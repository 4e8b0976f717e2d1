load("//tools:rules.bzl", "yoke_binary", "yoke_embed")

yoke_embed(
    name = "plain_source",
    srcs = ["plain.cl"],
)

yoke_binary(
    name = "yoke-bench-plain",
    srcs = glob(["*.c", "*.h"]) + [
        ":plain_source",
        "//examples:cg_source",
        "//examples:nbody_source",
    ],
    linkopts = [
        "-lOpenCL",
        "-lm",
    ],
    visibility = ["//bench:__pkg__"],
)
