load("//tools:rules.bzl", "yoke_binary")

package(default_visibility = ["//tests:__subpackages__"])

yoke_binary(
    name = "yoke-bench",
    srcs = ["main.c"],
    deps = [
        "//bench/harness",
        "//bench/workloads",
    ],
)

# yoke-bench hands over to it under mpirun. It needs MPI, so //... leaves it out.
yoke_binary(
    name = "yoke-bench-ranks",
    tags = ["manual"],
    deps = ["//bench/ranks"],
)
