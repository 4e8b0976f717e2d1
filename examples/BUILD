load("//tools:rules.bzl", "yoke_binary", "yoke_embed")

yoke_binary(
    name = "saxpy",
    srcs = ["saxpy.c"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//:yoke"],
)

yoke_binary(
    name = "event_loop",
    srcs = ["event_loop.c"],
    linkopts = ["-luv"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//:yoke"],
)

yoke_binary(
    name = "clblast_gemm",
    srcs = ["clblast_gemm.c"],
    linkopts = ["-lclblast"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//:yoke"],
)

yoke_embed(
    name = "cg_source",
    srcs = ["cg.cl"],
    visibility = ["//bench:__subpackages__"],
)

yoke_binary(
    name = "cg",
    srcs = [
        "cg.c",
        "cg_source",
    ],
    linkopts = ["-lm"],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//:yoke",
        "//examples/mtx",
    ],
)

SPLIT_LAUNCHES = [
    "blur",
    "histogram",
    "nbody",
]

[yoke_embed(
    name = name + "_source",
    srcs = [name + ".cl"],
    visibility = ["//bench:__subpackages__"],
) for name in SPLIT_LAUNCHES]

[yoke_binary(
    name = name,
    srcs = [
        name + ".c",
        name + "_source",
    ],
    linkopts = ["-lm"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//:yoke"],
) for name in SPLIT_LAUNCHES]
