load("//tools:rules.bzl", "yoke_binary")

genrule(
    name = "analyser",
    srcs = ["//compiler/analyser:yoke-analyser"],
    outs = ["yoke-analyser"],
    cmd = "cp $< $@",
    executable = True,
)

yoke_binary(
    name = "yoke-explain",
    srcs = ["main.c"],
    data = ["yoke-analyser"],
    visibility = ["//visibility:public"],
    deps = [
        "//:yoke",
        "//base",
    ],
)
