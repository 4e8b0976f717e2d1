load("//tools:rules.bzl", "yoke_library", "yoke_test")

yoke_library(
    name = "fixtures",
    testonly = True,
    srcs = ["fixtures.c"],
    hdrs = ["fixtures.h"],
    deps = ["//bench/inputs:plans"],
)

yoke_test(
    name = "planner_test",
    size = "small",
    srcs = [
        "behaviour_test.c",
        "checker_test.c",
        "dagbench_test.c",
        "memory_test.c",
        "property_test.c",
    ],
    # memory_test.c makes allocations fail.
    linkopts = ["-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free"],
    tags = ["asan", "seeded"],
    deps = [":fixtures", "//tests/support:seed"],
)

yoke_test(
    name = "quality_test",
    size = "small",
    srcs = ["quality_test.c"],
    deps = [":fixtures"],
)
