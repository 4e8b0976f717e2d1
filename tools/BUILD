exports_files([
    "embed",
    "ranks",
])

# tools/environment says which of these libraries are absent.
[config_setting(
    name = "without_" + library,
    define_values = {library: "absent"},
    visibility = ["//visibility:public"],
) for library in [
    "clblast",
    "llvm",
    "openblas",
    "starpu",
]]
