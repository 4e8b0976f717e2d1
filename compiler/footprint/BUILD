load("//tools:rules.bzl", "yoke_library")

# The library takes only the results of the analyser that it was built with.
genrule(
    name = "revision",
    srcs = [
        "expression.h",
        "//compiler/analyser:sources",
    ],
    outs = ["revision.c"],
    cmd = """printf 'const char yk_analyser_revision[] = "%.32s";\\n' \
        "$$(cat $(SRCS) | sha256sum)" >$@""",
)

yoke_library(
    name = "expression",
    srcs = [":revision"],
    hdrs = ["expression.h"],
    visibility = ["//compiler/analyser:__pkg__"],
)

yoke_library(
    name = "footprint",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    visibility = [
        "//compiler:__pkg__",
        "//scheduler/plan:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        ":expression",
        "//base",
        "//compiler/text",
    ],
)
