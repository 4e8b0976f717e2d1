load("//tools:rules.bzl", "yoke_embed", "yoke_test")

yoke_embed(
    name = "fixture_source",
    srcs = ["fixture.cl"],
)

yoke_embed(
    name = "images_source",
    srcs = ["images.cl"],
)

# YOKE_TEST_DEVICES replaces the two halves of the CPU with any two devices, such as `gpu*2`.
# The suite runs at each level of timing, but for the profile's cases, which choose their own.
[yoke_test(
    name = name,
    srcs = glob(
        [
            "*.c",
            "*.h",
        ],
        exclude = [] if timing == "sampled" else ["profile_test.c"],
    ) + [
        ":fixture_source",
        ":images_source",
    ],
    data = [
        "version_1.profile",
        "version_1.program",
    ],
    env = {"YOKE_TIMING": timing},
    linkopts = [
        "-Wl,--wrap=yk_executable_build",
        "-ljansson",
        "-lOpenCL",
        "-lxxhash",
    ],
    tags = tags,
    deps = [
        "//compiler",
        "//kernels",
        "//kernels/sparse",
        "//tests/support",
        "//tests/support:spinning",
    ],
) for name, timing, tags in [
    ("api_test", "sampled", ["asan"]),
    ("api_untimed_test", "off", ["long"]),
    ("api_timed_test", "full", ["long"]),
]]

HEADERS = [
    "yoke.h",
    "yoke_blas.h",
    "yoke_image.h",
    "yoke_loop.h",
    "yoke_opencl.h",
    "yoke_program.h",
    "yoke_sparse.h",
]

# The headers of a later release: each struct that can grow ends with one more field.
[genrule(
    name = "later_" + header,
    srcs = ["//include:" + header],
    outs = ["later/" + header],
    cmd = "sed '/^  size_t struct_size;/,/^}/s/^}/  size_t later;\\n}/' $< >$@",
) for header in HEADERS]

yoke_test(
    name = "later_headers_test",
    srcs = ["fixture.c", "fixture.h", "growth_test.c", ":fixture_source"] +
           ["later/" + header for header in HEADERS],
    copts = ["-I$(GENDIR)/tests/api/later"],
    local_defines = ["LATER_HEADERS"],
    tags = ["asan"],
    deps = [
        "//kernels",
        "//kernels/sparse",
        "//tests/support",
    ],
)
