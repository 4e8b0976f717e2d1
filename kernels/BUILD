load("//tools:rules.bzl", "yoke_embed", "yoke_library")

PROGRAMS = {
    "yk_blas_cpu_source": ["cpu_core", "cpu_gemm", "cpu_triangle", "scale"],
    "yk_blas_gpu_fma_source": ["gpu_block", "gpu_core_fma", "gpu_gemm"],
    "yk_blas_gpu_mma_source": ["gpu_block", "gpu_core_mma", "gpu_gemm"],
    "yk_blas_gpu_triangle_source": ["gpu_triangle", "scale"],
}

[yoke_embed(
    name = name,
    srcs = ["opencl/%s.cl" % part for part in ["common"] + parts],
) for name, parts in PROGRAMS.items()]

yoke_library(
    name = "kernels",
    srcs = glob([
        "*.c",
        "*.h",
    ]) + [":" + name for name in PROGRAMS],
    linkopts = ["-lm"],
    visibility = ["//visibility:public"],
    deps = ["//:yoke"],
)
