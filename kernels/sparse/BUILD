load("//tools:rules.bzl", "yoke_embed", "yoke_library")

PROGRAMS = {
    "yk_sparse_cpu_source": ["cpu"],
    "yk_sparse_gpu_source": ["gpu_patch", "gpu"],
    "yk_sparse_staged_source": ["ptx", "gpu_patch", "tensor", "tensor_staged", "tensor_kernel"],
    "yk_sparse_tensor_source": ["ptx", "gpu_patch", "tensor", "tensor_direct", "tensor_kernel"],
}

[yoke_embed(
    name = name,
    srcs = [("//kernels:" if part == "ptx" else "") + "opencl/%s.cl" % part for part in ["table"] + parts],
) for name, parts in PROGRAMS.items()]

yoke_library(
    name = "sparse",
    srcs = glob([
        "*.c",
        "*.h",
    ]) + [":" + name for name in PROGRAMS],
    linkopts = [
        "-lm",
        "-luv",
    ],
    local_defines = ["YOKE_UNSIZED"],
    visibility = ["//visibility:public"],
    deps = [
        "//:yoke",
        "//base",
    ],
)
