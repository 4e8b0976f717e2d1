load("@rules_cc//cc:defs.bzl", "cc_binary")
load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//tools:rules.bzl", "yoke_binary", "yoke_embed", "yoke_library", "yoke_test")

ANALYSER = "//compiler/analyser:yoke-analyser"

yoke_library(
    name = "auditor",
    srcs = ["audit.c"],
    hdrs = ["audit.h"],
    deps = ["//compiler/footprint"],
)

cc_binary(
    name = "libaudit.so",
    srcs = ["plugin.cc"],
    copts = [
        "-std=c++17",
        "-fno-rtti",
        "-isystem/usr/include/llvm-14",  # Oclgrind's.
        "-isystem/usr/include/llvm-c-14",
        "-DCL_TARGET_OPENCL_VERSION=300",
    ],
    linkopts = [
        "-Wl,-z,nodelete",
        "-loclgrind",  # Behind a loader, its names are not global.
    ],
    linkshared = True,
    deps = [":auditor"],
)

yoke_binary(
    name = "random_kernels",
    srcs = ["random_kernels.c"],
    linkopts = ["-lOpenCL"],
    deps = ["//base"],
)

sh_test(
    name = "repository_test",
    srcs = ["repository_test.sh"],
    data = [
        "libaudit.so",
        ANALYSER,
        "//bench:yoke-bench",
        "//examples:blur",
        "//examples:histogram",
        "//examples:saxpy",
    ],
    tags = [
        "long",
        "system",
    ],
)

sh_test(
    name = "soundness_test",
    srcs = ["soundness_test.sh"],
    data = [
        "libaudit.so",
        ":random_kernels",
        ANALYSER,
    ],
    tags = [
        "seeded",
        "system",
    ],
)

yoke_embed(
    name = "patterns_source",
    srcs = ["patterns.cl"],
)

yoke_embed(
    name = "inference_source",
    srcs = ["kernels.cl"],
)

yoke_test(
    name = "inference_test",
    srcs = [
        "footprint_test.c",
        "launch_test.c",
        ":inference_source",
        ":patterns_source",
    ],
    data = [ANALYSER],
    tags = ["asan"],
    deps = [
        "//compiler/footprint",
        "//tests/split:fixture",
    ],
)
