# The library. Its headers are in include/.
alias(
    name = "yoke",
    actual = "//runtime",
    visibility = ["//visibility:public"],
)

filegroup(
    name = "pages",
    srcs = glob(["docs/*.md"]),
    visibility = ["//tests/install/manual:__pkg__"],
)
