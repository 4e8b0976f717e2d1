load("//tools:rules.bzl", "yoke_binary", "yoke_embed")

yoke_embed(
    name = "plain_source",
    srcs = ["plain.cl"],
)

yoke_binary(
    name = "plain",
    srcs = [
        "plain.c",
        ":plain_source",
    ],
    linkopts = [
        "-lOpenCL",
        "-lm",
    ],
)
