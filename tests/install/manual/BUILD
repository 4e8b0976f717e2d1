load("//tools:rules.bzl", "yoke_test")

# The examples that need the test driver. examples_test.py runs the others on an installed yoke.
BLOCKS = [
    "compatibility.0.inc",
    "guarantees.1.inc",
    "settings.0.inc",
    "testing.0.inc",
    "testing.1.inc",
]

genrule(
    name = "extracted",
    srcs = ["imitated.c.in", "//:pages"],
    outs = ["imitated.c"] + BLOCKS,
    cmd = "$(location extract) $(RULEDIR) $(locations //:pages)" +
          " && cp $(location imitated.c.in) $(location imitated.c)",
    tools = ["extract"],
)

yoke_test(
    name = "imitated_test",
    srcs = ["imitated.c"] + BLOCKS,
    deps = ["//tests/faults:rig", "//tests/support:spinning"],
)
