load("//tools:rules.bzl", "yoke_library")

package(default_visibility = [
    "//bench/inputs:__pkg__",
    "//examples:__pkg__",
    "//tests:__subpackages__",
])

# Matrix Market files, for the example cg and for yoke-bench.
yoke_library(
    name = "mtx",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    linkopts = ["-lm"],
    deps = ["//:yoke"],
)
