load("//tools:rules.bzl", "yoke_embed", "yoke_test")

yoke_embed(
    name = "fixture_source",
    srcs = ["fixture.cl"],
)

# YOKE_TEST_DEVICES replaces the two halves of the CPU with any two devices, such as `gpu*2`.
yoke_test(
    name = "api_test",
    srcs = glob([
        "*.c",
        "*.h",
    ]) + [":fixture_source"],
    linkopts = ["-ljansson"],
    tags = ["asan"],
    deps = ["//tests/support"],
)
