load("//tools:rules.bzl", "yoke_analyser", "yoke_binary")

package(default_visibility = ["//tests:__subpackages__"])

yoke_analyser()

yoke_binary(
    name = "yoke-bench",
    srcs = ["main.c"],
    data = [
        ":analyser",
        "//bench/driver:yoke-bench-plain",
        "//icd:yoke-run",
    ],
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
