load("//tools:rules.bzl", "yoke_embed", "yoke_library")

yoke_embed(
    name = "yk_piece_source",
    srcs = ["piece.cl"],
)

# Part of the cache's key, so that no change to the code that writes kernels can leave it stale.
genrule(
    name = "revision",
    srcs = glob([
        "entry.*",
        "program.*",
        "ptx.*",
        "signature.*",
    ]) + ["//devices/text:sources"],
    outs = ["revision.c"],
    cmd = """printf 'const char yk_generator_revision[] = "%.32s";\\n' \
        "$$(cat $(SRCS) | sha256sum)" >$@""",
)

yoke_library(
    name = "devices",
    srcs = glob(["*.c"]) + [
        ":revision",
        ":yk_piece_source",
    ],
    hdrs = glob(["*.h"]),
    linkopts = [
        "-lOpenCL",
        "-ldl",
        "-lhwloc",
    ],
    visibility = [
        "//runtime:__pkg__",
        "//scheduler:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//base",
        "//devices/text",
    ],
)
