exports_files([
    "embed",
    "ranks",
])

config_setting(
    name = "without_llvm",
    define_values = {"llvm": "absent"},
    visibility = ["//visibility:public"],
)
