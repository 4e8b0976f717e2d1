load("//tools:rules.bzl", "yoke_embed", "yoke_library")

KERNELS = {"bench_%s_source" % file[:-len(".cl")]: file for file in glob(["*.cl"])}

[yoke_embed(
    name = name,
    srcs = [file],
    visibility = ["//bench/ranks:__pkg__"],
) for name, file in KERNELS.items()]

yoke_library(
    name = "workloads",
    srcs = glob(["*.c"]) + list(KERNELS) + [
        "//examples:blur_source",
        "//examples:histogram_source",
        "//examples:nbody_source",
    ],
    hdrs = glob(["*.h"]),
    visibility = ["//bench:__pkg__"],
    deps = [
        "//bench/harness",
        "//bench/inputs:llama_reference",
        "//bench/inputs:plans",
        "//bench/inputs:problems",
        "//bench/peers",
        "//bench/peers:all_peers",
        "//examples/llama:engine",
    ],
)
