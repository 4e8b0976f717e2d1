load("//tools:rules.bzl", "yoke_library")

yoke_library(
    name = "include",
    hdrs = glob(["*.h"]),
    includes = ["."],
    visibility = ["//:__subpackages__"],
)

exports_files(glob(["*.h"]))
