load("//tools:rules.bzl", "yoke_test")

# YOKE_TEST_DEVICES replaces the two halves of the CPU with any two devices, such as `gpu*2`.
yoke_test(
    name = "programs_test",
    srcs = [
        "entries_test.c",
        "fixture.c",
        "fixture.h",
        "headers_test.c",
        "pieces_test.c",
        "safety_test.c",
    ],
    deps = ["//tests/support"],
)

# What is read from texts, with no driver.
yoke_test(
    name = "text_test",
    srcs = ["text_test.c"],
    tags = ["asan"],
    deps = [
        "//compiler/text",
        "//tests/support",
    ],
)

# What yoke generates, seen on its way to the driver.
yoke_test(
    name = "generated_test",
    srcs = ["generated_test.c"],
    linkopts = ["-Wl,--wrap=clBuildProgram,--wrap=yk_function_create"],
    deps = [
        "//compiler",
        "//examples/llama:engine",
        "//kernels",
        "//kernels/sparse",
        "//tests/support",
    ],
)

yoke_test(
    name = "ptx_test",
    srcs = ["ptx_test.c"],
    tags = ["asan"],
    deps = [
        "//compiler",
        "//tests/support",
    ],
)
