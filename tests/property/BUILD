load("//tools:rules.bzl", "yoke_embed", "yoke_library", "yoke_program_test", "yoke_test")

yoke_embed(
    name = "mix_source",
    srcs = [
        "mix.h",
        "mix.cl",
    ],
)

yoke_embed(
    name = "sliced_source",
    srcs = [
        "mix.h",
        "sliced.h",
        "sliced.cl",
    ],
)

yoke_library(
    name = "scenario",
    testonly = True,
    srcs = [
        "model.c",
        "model_split.c",
        "model_split.h",
        "record.c",
        "scenario.c",
        ":mix_source",
        ":sliced_source",
    ],
    hdrs = [
        "mix.h",
        "model.h",
        "record.h",
        "scenario.h",
        "sliced.h",
    ],
    deps = ["//:yoke"],
)

# Two targets, so that they run side by side.
[yoke_test(
    name = name,
    srcs = [name + ".c"],
    tags = ["asan", "seeded"],
    deps = [":cases", "//tests/support:spinning"],
) for name in [
    "property_test",
    "split_property_test",
]]

# The same with inference, which narrows and cuts their launches.
[yoke_test(
    name = "inferred_" + name,
    srcs = [name + ".c"],
    data = ["//compiler/analyser:yoke-analyser"],
    env = {"YOKE_ANALYSER": "compiler/analyser/yoke-analyser"},
    tags = ["asan", "long", "seeded"],
    deps = [":cases", "//tests/support:spinning"],
) for name in [
    "property_test",
    "split_property_test",
]]

yoke_library(
    name = "cases",
    testonly = True,
    srcs = ["cases.c"],
    hdrs = ["cases.h"],
    deps = [
        ":scenario",
        "//tests/support",
    ],
)

# Criterion does not start under ThreadSanitizer. This also runs on any devices: see its usage.
yoke_program_test(
    name = "threads_test",
    srcs = ["threads_test.c"],
    data = ["//compiler/analyser:yoke-analyser"],
    env = {"YOKE_ANALYSER": "compiler/analyser/yoke-analyser"},
    tags = ["seeded", "system", "tsan"],
    deps = [
        ":scenario",
        "//scheduler/engine:invariants",
        "//tests/support:sanitizers",
        "//tests/support:seed",
    ],
)

yoke_program_test(
    name = "streams_test",
    srcs = ["streams_test.c"],
    tags = ["asan", "seeded", "tsan"],
    deps = [
        ":scenario",
        "//scheduler/engine:invariants",
        "//tests/driver",
        "//tests/support:sanitizers",
        "//tests/support:seed",
        "//tests/support:spinning",
    ],
)
