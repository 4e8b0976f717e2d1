load("//tools:rules.bzl", "yoke_library")

yoke_library(
    name = "engine",
    srcs = glob(
        ["**/*.c", "**/*.h"],
        exclude = ["engine.h", "invariants.c"],
    ),
    hdrs = ["engine.h"],
    visibility = [
        "//runtime:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//scheduler/memory",
        "//scheduler/plan",
    ],
)

# Linking this makes the engine check itself after each step.
yoke_library(
    name = "invariants",
    srcs = ["invariants.c"],
    visibility = [
        "//runtime:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = [":engine"],
    alwayslink = True,
)
