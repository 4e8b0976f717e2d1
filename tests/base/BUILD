load("//tools:rules.bzl", "yoke_binary", "yoke_library", "yoke_test")

yoke_library(
    name = "shapes",
    testonly = True,
    srcs = ["shapes.c"],
    hdrs = ["shapes.h"],
    deps = ["//include"],
)

yoke_test(
    name = "base_test",
    srcs = [
        "containers_test.c",
        "parallel_copy_test.c",
        "region_test.c",
    ],
    tags = ["asan", "seeded"],
    deps = [
        "//base",
        "//tests/support",
    ],
)

yoke_test(
    name = "regions_test",
    srcs = [
        "growth_test.c",
        "memory_test.c",
        "order_test.c",
    ],
    linkopts = ["-Wl,--wrap=malloc,--wrap=realloc"],
    tags = ["asan"],
    deps = [
        ":shapes",
        "//base",
        "//tests/support",
    ],
)

yoke_binary(
    name = "probe",
    testonly = True,
    srcs = ["probe.c"],
    deps = [
        ":shapes",
        "//:yoke",
    ],
)
