load("//tools:rules.bzl", "yoke_embed", "yoke_library", "yoke_test")

package(default_testonly = True)

yoke_embed(
    name = "split_source",
    srcs = ["kernels.cl"],
)

yoke_library(
    name = "fixture",
    srcs = [
        "fixture.c",
        ":split_source",
    ],
    hdrs = ["fixture.h"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//tests/support"],
)

yoke_test(
    name = "split_test",
    srcs = [
        "checking_test.c",
        "corners_test.c",
        "cuts_test.c",
        "reduction_test.c",
    ],
    deps = [":fixture"],
)

yoke_test(
    name = "limits_test",
    srcs = [
        "memory_test.c",
        "refusal_test.c",
    ],
    tags = ["asan"],
    deps = [":fixture"],
)

# On the test driver, whose devices can be slowed, stalled and lost.
yoke_test(
    name = "devices_test",
    srcs = [
        "devices_test.c",
        "exchange_test.c",
    ],
    tags = ["asan"],
    deps = [
        ":fixture",
        "//tests/driver",
    ],
)

yoke_test(
    name = "examples_test",
    srcs = ["examples_test.c"],
    data = [
        "//examples:blur",
        "//examples:histogram",
        "//examples:nbody",
    ],
    deps = ["//tests/support"],
)
