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
    deps = [
        "//:yoke",
        "//kernels",
    ],
)

PROGRAMS = {
    "cpu": ["cpu", "single", "layers", "attend", "ends"],
    "cpu_batch": ["cpu", "batch", "batch_bytes", "batch_products", "batch_attention", "layers", "attend"],
    "gpu": ["gpu_words", "gpu", "single", "layers", "attend", "ends"],
    "ptx": ["ptx", "ptx_warp", "gpu_words", "gpu", "single", "layers", "attend", "ends"],
    "ptx_attend": ["ptx", "ptx_warp", "ptx_attend"],
    "ptx_batch": ["ptx", "gpu_words", "ptx_batch", "layers"],
}

[yoke_embed(
    name = "llama_%s_source" % kind,
    srcs = [("//kernels:" if part == "ptx" else "") + "opencl/%s.cl" % part for part in ["common"] + parts],
) for kind, parts in PROGRAMS.items()]

yoke_library(
    name = "engine",
    srcs = [
        "engine.c",
        "pass.c",
        "synthetic.c",
        "variants.c",
    ] + [":llama_%s_source" % kind for kind in PROGRAMS],
    hdrs = [
        "engine.h",
        "pass.h",
        "synthetic.h",
        "variants.h",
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
