load("//tests/fuzz:fuzz.bzl", "yoke_fuzz_test")
load("//tools:rules.bzl", "yoke_binary", "yoke_library", "yoke_test")

yoke_library(
    name = "specimen",
    testonly = True,
    srcs = ["specimen.c"],
    hdrs = ["specimen.h"],
    deps = ["//examples/llama:reader"],
)

yoke_test(
    name = "host_test",
    srcs = [
        "reader_test.c",
        "tokeniser_test.c",
    ],
    tags = ["asan"],
    deps = [
        ":specimen",
        "//tests/support",
    ],
)

# One program, so that its cases share their builds of the kernels.
yoke_test(
    name = "device_test",
    srcs = [
        "engine_test.c",
        "program_test.c",
    ],
    data = ["//examples/llama:yoke-llama"],
    deps = [
        ":specimen",
        "//bench/inputs:llama_reference",
        "//examples/llama:engine",
        "//tests/support",
    ],
)

yoke_test(
    name = "workload_test",
    srcs = ["workload_test.c"],
    data = ["//bench:yoke-bench"],
    deps = ["//tests/bench:support"],
)

yoke_binary(
    name = "write_seeds",
    testonly = True,
    srcs = ["write_seeds.c"],
    deps = [":specimen"],
)

# As a source rather than a tool, the program needs no second build of the library.
genrule(
    name = "seeds",
    testonly = True,
    srcs = [":write_seeds"],
    outs = [
        "llama3.gguf",
        "smollm.gguf",
    ],
    cmd = "$(location :write_seeds) $(OUTS)",
)

yoke_fuzz_test(
    name = "gguf_fuzz",
    srcs = [
        "gguf_fuzz.c",
        "//examples/llama:reader_sources",
    ],
    runs = 4000,
    seeds = [":seeds"],
    deps = ["//examples/llama:reader"],
)
