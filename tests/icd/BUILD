load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//tools:rules.bzl", "yoke_binary", "yoke_embed", "yoke_program_test", "yoke_test")

[yoke_embed(
    name = name + "_source",
    srcs = [name + ".cl"],
) for name in [
    "images",
    "kernels",
]]

DRIVER = [
    "//icd:libyoke-icd.so",
    "//icd:libyoke.so.0",
    "//icd:yoke-analyser",
]

# The first has two discrete members that take turns, and the second one that shares the host's memory.
[yoke_test(
    name = name,
    srcs = [
        "fixture.c",
        "fixture.h",
        "memory_test.c",
        "model_test.c",
        "order_test.c",
        ":kernels_source",
    ] + more,
    data = DRIVER + ["version_1.binary"],
    env = env,
    linkopts = ["-lOpenCL"],
    tags = tags,
    deps = [
        "//tests/driver",
        "//tests/support:sanitizers",
        "//tests/support:seed",
    ],
) for name, more, env, tags in [
    (
        "icd_test",
        [
            "image_test.c",
            "members_test.c",
            "program_test.c",
            ":images_source",
        ],
        {},
        [
            "asan",
            "seeded",
        ],
    ),
    (
        "icd_shared_test",
        [],
        {"YOKE_DEVICES": "portable"},
        ["seeded"],
    ),
]]

yoke_program_test(
    name = "threads_test",
    srcs = [
        "threads_test.c",
        ":kernels_source",
    ],
    data = DRIVER,
    linkopts = ["-lOpenCL"],
    tags = ["tsan"],
    deps = ["//tests/support:sanitizers"],
)

yoke_binary(
    name = "printer",
    srcs = ["printer.c"],
    linkopts = ["-lOpenCL"],
)

sh_test(
    name = "run_test",
    srcs = ["run_test.sh"],
    data = [
        ":printer",
        "//examples:event_loop",
        "//icd:yoke-run",
    ],
    tags = ["system"],
)
