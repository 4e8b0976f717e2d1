load("//tools:rules.bzl", "yoke_library")

# Whatever needs MPI is tagged `manual`, so that //... builds without it.
yoke_library(
    name = "mpi",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]) + ["include/yoke_mpi.h"],
    includes = ["include"],
    linkopts = ["-lhwloc"],
    local_defines = ["YOKE_UNSIZED"],
    tags = ["manual"],
    visibility = ["//visibility:public"],
    deps = [
        "//:yoke",
        "//base",
        "@mpi",
    ],
)
