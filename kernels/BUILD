load("//tools:rules.bzl", "yoke_embed", "yoke_library")

exports_files(["opencl/ptx.cl"])

PTX = ["gpu_block", "ptx"]

PTX_RING = ["ptx_steps", "ptx_loader", "ptx_pipeline", "gpu_gemm"]

PROGRAMS = {
    "yk_blas_convert_source": ["convert", "scale"],
    "yk_blas_cpu_half_source": ["cpu_core", "cpu_block", "cpu_half_sums", "cpu_gemm"],
    "yk_blas_cpu_source": ["cpu_core", "cpu_block", "cpu_sums", "cpu_gemm", "cpu_triangle", "scale"],
    "yk_blas_dmma_source": PTX + ["ptx_real_chunk", "ptx_core_dmma"] + PTX_RING,
    "yk_blas_ffma_source": PTX + ["ptx_real_chunk", "gpu_core_fma", "ptx_core_ffma"] + PTX_RING,
    "yk_blas_fma_source": ["gpu_block", "gpu_core_fma", "gpu_pipeline", "gpu_gemm"],
    "yk_blas_gpu_triangle_source": ["gpu_triangle", "scale"],
    "yk_blas_mma_source": PTX + ["ptx_half_slab", "ptx_half_core_mma"] + PTX_RING,
    "yk_blas_wgmma_source": PTX + ["ptx_half_slab", "ptx_half_core_wgmma", "ptx_loader", "ptx_wgmma_pipeline", "gpu_gemm"],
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
