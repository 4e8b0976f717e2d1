load("//tools:rules.bzl", "yoke_binary", "yoke_embed", "yoke_library")

package(default_visibility = [
    "//bench:__subpackages__",
    "//tests:__subpackages__",
])

# Everything that reads a model's file.
filegroup(
    name = "reader_sources",
    srcs = [
        "gguf.c",
        "merge.c",
        "model.c",
        "parts.c",
        "tensor.c",
        "text.c",
        "tokeniser.c",
    ],
)

yoke_library(
    name = "reader",
    srcs = [":reader_sources"],
    hdrs = [
        "gguf.h",
        "merge.h",
        "model.h",
        "parts.h",
        "support.h",
        "tensor.h",
        "text.h",
        "tokeniser.h",
    ],
    linkopts = [
        "-lm",
        "-lpcre2-8",
    ],
    deps = ["//:yoke"],
)

[yoke_embed(
    name = "llama_%s_source" % kind,
    srcs = ["opencl/%s.cl" % part for part in ["common"] + parts],
) for kind, parts in {
    "batch": ["cpu", "batch", "batch_bytes", "batch_products", "batch_attention", "layers"],
    "cpu": ["cpu", "single", "layers", "ends"],
    "gpu": ["gpu", "single", "layers", "ends"],
}.items()]

yoke_library(
    name = "engine",
    srcs = [
        "engine.c",
        "pass.c",
        "synthetic.c",
        ":llama_batch_source",
        ":llama_cpu_source",
        ":llama_gpu_source",
    ],
    hdrs = [
        "engine.h",
        "pass.h",
        "synthetic.h",
    ],
    linkopts = ["-luv"],
    deps = [":reader"],
)

yoke_binary(
    name = "yoke-llama",
    srcs = [
        "main.c",
        "options.c",
        "options.h",
    ],
    visibility = ["//visibility:public"],
    deps = [":engine"],
)
