load("//tools:rules.bzl", "yoke_library")

# Matrix Market files, for the example cg and for yoke-bench.
yoke_library(
    name = "mtx",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-lm"],
    visibility = [
        "//bench/inputs:__pkg__",
        "//examples:__pkg__",
        "//tests:__subpackages__",
    ],
    deps = ["//:yoke"],
)
