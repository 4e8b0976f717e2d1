load("//tools:rules.bzl", "yoke_binary", "yoke_embed", "yoke_test")

# These need MPI, so //... leaves them out, and tools/test names this suite.
test_suite(
    name = "mpi",
    tags = ["manual"],
    tests = [
        ":bench_test",
        ":locality_test",
        ":ranks_test",
    ],
)

yoke_embed(
    name = "blend_source",
    srcs = ["blend.h"],
)

yoke_binary(
    name = "cases",
    testonly = True,
    srcs = [
        "blend.h",
        "cases.c",
        "cases.h",
        "failure.c",
        "finalize.c",
        "lifetime.c",
        "model.c",
        "model.h",
        "property.c",
        "traffic.c",
        ":blend_source",
    ],
    tags = ["manual"],
    deps = [
        "//mpi",
        "//tests/support:sanitizers",
    ],
)

[yoke_test(
    name = name,
    srcs = [
        "launch.c",
        "launch.h",
        name + ".c",
    ],
    data = [
        "//tools:ranks",
    ] + programs,
    linkopts = ["-ljansson"],
    tags = ["manual"] + (["asan"] if name == "ranks_test" else []),
    deps = ["//tests/support"],
) for name, programs in [
    ("bench_test", ["//bench:yoke-bench", "//bench:yoke-bench-ranks"]),
    ("ranks_test", [":cases", "//examples/mpi:product"]),
]]

yoke_test(
    name = "locality_test",
    srcs = ["locality_test.c"],
    tags = ["manual"],
    deps = [
        "//mpi",
        "//tests/support",
    ],
)
