load(":fuzz.bzl", "yoke_fuzz_test")

exports_files([
    "input.c",
    "input.h",
    "run",
])

yoke_fuzz_test(
    name = "matrix_market_fuzz",
    srcs = [
        "matrix_market_fuzz.c",
        "//examples/mtx:matrix_market.c",
    ],
    dictionary = "matrix_market/words.dict",
    runs = 12000,
    seeds = glob(["matrix_market/*.mtx"]),
    deps = ["//examples/mtx"],
)
