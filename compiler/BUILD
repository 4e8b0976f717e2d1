load("//tools:rules.bzl", "yoke_embed", "yoke_library")

[yoke_embed(
    name = "yk_%s_source" % name,
    srcs = [name + ".cl"],
) for name in ["piece", "reduction"]]

# Part of the cache's key, so that no change to the code that writes kernels can leave it stale.
genrule(
    name = "revision",
    srcs = glob(["*.c", "*.h"]) + [
        "//compiler/fusion:sources",
        "//compiler/text:sources",
    ],
    outs = ["revision.c"],
    cmd = """printf 'const char yk_generator_revision[] = "%.32s";\\n' \
        "$$(cat $(SRCS) | sha256sum)" >$@""",
)

yoke_library(
    name = "compiler",
    srcs = glob(["*.c"]) + [
        ":revision",
        ":yk_piece_source",
        ":yk_reduction_source",
    ],
    hdrs = glob(["*.h"]),
    visibility = [
        "//scheduler/graph:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//compiler/footprint",
        "//compiler/fusion",
        "//compiler/text",
        "//devices",
    ],
)
