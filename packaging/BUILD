load("//tools:rules.bzl", "yoke_binary")
load(":seal.bzl", "seal")

package(default_visibility = ["//visibility:public"])

seal(
    name = "sealed",
    link_flags = "link_flags.txt",
    object = "yoke.o",
    # Between them, these define every function in include/.
    deps = [
        "//:yoke",
        "//kernels",
        "//kernels/sparse",
    ],
)

genrule(
    name = "static",
    srcs = ["yoke.o"],
    outs = ["libyoke.a"],
    cmd = "ar rcsD $@ $<",
)

yoke_binary(
    name = "libyoke.so",
    srcs = ["yoke.o"],
    additional_linker_inputs = [
        "exports.lds",
        "link_flags.txt",
    ],
    linkopts = [
        # The number never changes, since the API only grows.
        "-Wl,-soname,libyoke.so.0",
        "-Wl,--version-script=$(location exports.lds)",
        "@$(location link_flags.txt)",
    ],
    linkshared = True,
)

# base/ comes after libyoke.so, so that yoke_fail and its message are libyoke's and not a copy.
yoke_binary(
    name = "libyoke_mpi.so",
    additional_linker_inputs = [
        "exports.lds",
        "libyoke.so",
        "link_flags.txt",
        "//base",
        "//mpi",
    ],
    linkopts = [
        "-Wl,-soname,libyoke_mpi.so.0,-rpath,$$ORIGIN",
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,--whole-archive $(locations //mpi) -Wl,--no-whole-archive",
        "$(location libyoke.so) $(locations //base)",
        "-Wl,--as-needed @$(location link_flags.txt)",
    ],
    linkshared = True,
    tags = ["manual"],
    deps = ["@mpi"],
)
