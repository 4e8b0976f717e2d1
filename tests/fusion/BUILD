load("//tools:rules.bzl", "yoke_embed", "yoke_test")

[yoke_embed(
    name = name + "_source",
    srcs = [name + ".cl"],
) for name in ["first", "second"]]

yoke_test(
    name = "fusion_test",
    srcs = glob(["*.c", "*.h"]) + [
        ":first_source",
        ":second_source",
    ],
    data = ["//compiler/analyser:yoke-analyser"],
    tags = ["asan", "seeded"],
    deps = [
        "//compiler/fusion",
        "//tests/driver",
        "//tests/split:fixture",
        "//tests/support:seed",
    ],
)
