# The library. Its headers are in include/.
alias(
    name = "yoke",
    actual = "//runtime",
    visibility = ["//visibility:public"],
)
