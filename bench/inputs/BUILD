load("//tools:rules.bzl", "yoke_embed", "yoke_library")

package(default_visibility = [
    "//bench/peers:__pkg__",
    "//bench/ranks:__pkg__",
    "//bench/workloads:__pkg__",
    "//tests:__subpackages__",
])

yoke_library(
    name = "matrices",
    srcs = [
        "inputs.c",
        "spd.c",
    ],
    hdrs = [
        "inputs.h",
        "spd.h",
    ],
    deps = [
        "//bench/harness",
        "//examples/mtx",
    ],
)

yoke_embed(
    name = "bench_chain_source",
    srcs = ["chain.cl"],
)

yoke_library(
    name = "problems",
    srcs = [
        "block_matrix.c",
        "cg.c",
        "chain.c",
        "dense.c",
        "gemm.c",
        "launches.c",
        "sparse.c",
        "stack.c",
        "tasks.c",
        ":bench_chain_source",
        "//examples:cg_source",
    ],
    hdrs = [
        "block_matrix.h",
        "cg.h",
        "chain.h",
        "cholesky.h",
        "dense.h",
        "gemm.h",
        "launches.h",
        "sparse.h",
        "stack.h",
        "tasks.h",
    ],
    deps = [
        ":matrices",
        "//kernels",
        "//kernels/sparse",
    ],
)

yoke_library(
    name = "llama_reference",
    srcs = ["llama_reference.c"],
    hdrs = ["llama_reference.h"],
    deps = [
        "//bench/harness",
        "//examples/llama:reader",
    ],
)

# Task graphs, problems for the planner, and a checker of its plans.
yoke_library(
    name = "plans",
    srcs = [
        "dagbench.c",
        "plan_check.c",
        "plan_generate.c",
        "plan_problem.c",
    ],
    hdrs = [
        "dagbench.h",
        "plan_check.h",
        "plan_problem.h",
    ],
    linkopts = ["-ljansson"],
    deps = ["//scheduler/plan/planner"],
)
