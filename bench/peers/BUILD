load("//tools:rules.bzl", "if_present", "yoke_library")

OPTIONAL = {
    "clblast": ["-lclblast"],
    "openblas": ["-lopenblas"],
    "starpu": [
        "-lstarpu-1.3",
        "-lxxhash",
    ],
}

# Their openers take the place of those in absent.c.
[yoke_library(
    name = library,
    srcs = glob([library + "*.c"]),
    copts = ["-isystem/usr/include/starpu/1.3"],
    linkopts = flags,
    deps = [":peers"],
    alwayslink = True,
) for library, flags in OPTIONAL.items()]

yoke_library(
    name = "all_peers",
    visibility = ["//bench/workloads:__pkg__"],
    deps = [":peers"] + if_present("clblast", [":clblast"]) +
           if_present("openblas", [":openblas"]) + if_present("starpu", [":starpu"]),
)

yoke_library(
    name = "peers",
    srcs = glob(
        ["*.c"],
        exclude = [library + "*.c" for library in OPTIONAL],
    ),
    hdrs = glob(["*.h"]),
    linkopts = [
        # For capture.c.
        "-Wl,--wrap=yoke_graph_launch,--wrap=yoke_kernel_create_variants",
    ],
    visibility = ["//bench/workloads:__pkg__"],
    deps = [
        "//bench/harness",
        "//bench/inputs:problems",
        "//examples/llama:engine",
    ],
    alwayslink = True,
)
