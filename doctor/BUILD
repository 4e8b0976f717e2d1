load("//tools:rules.bzl", "yoke_analyser", "yoke_binary")

yoke_analyser()

yoke_binary(
    name = "yoke-doctor",
    srcs = ["main.c"],
    data = [":analyser"],
    linkopts = [
        "-ldl",
        "-lhwloc",
    ],
    visibility = ["//visibility:public"],
    deps = ["//:yoke"],
)
