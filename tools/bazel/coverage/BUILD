# Every test rule names these two; only `bazel coverage` would run them.
[filegroup(
    name = name,
    visibility = ["//visibility:public"],
) for name in [
    "coverage_report_generator",
    "lcov_merger",
]]
