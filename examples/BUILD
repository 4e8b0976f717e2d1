load("//tools:rules.bzl", "yoke_binary")

yoke_binary(
    name = "saxpy",
    srcs = ["saxpy.c"],
    visibility = ["//tests:__subpackages__"],
    deps = ["//:yoke"],
)
