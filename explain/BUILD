load("//tools:rules.bzl", "yoke_analyser", "yoke_binary")

yoke_analyser()

yoke_binary(
    name = "yoke-explain",
    srcs = ["main.c"],
    data = [":analyser"],
    visibility = ["//visibility:public"],
    deps = [
        "//:yoke",
        "//base",
    ],
)
