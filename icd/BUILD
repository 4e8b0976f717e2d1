load("//tools:rules.bzl", "yoke_analyser", "yoke_binary", "yoke_library")

package(default_visibility = ["//visibility:public"])

yoke_library(
    name = "icd",
    srcs = glob(["*.c"]),
    hdrs = glob(["*.h"]),
    deps = [
        "//base",
        "//include",
    ],
)

# Under the name by which the driver asks for it, so that yoke-run works from the build too.
genrule(
    name = "libyoke",
    srcs = ["//packaging:libyoke.so"],
    outs = ["libyoke.so.0"],
    cmd = "cp $< $@",
)

yoke_analyser()

# base/ comes after libyoke.so, so that yoke_fail and its message are libyoke's and not a copy.
# It is never unloaded, since yoke's threads call into it.
yoke_binary(
    name = "libyoke-icd.so",
    additional_linker_inputs = [
        "exports.lds",
        "libyoke.so.0",
        ":icd",
        "//base",
        "//packaging:link_flags.txt",
    ],
    linkopts = [
        "-Wl,-rpath,$$ORIGIN,-z,nodelete,-z,defs",
        "-Wl,--version-script=$(location exports.lds)",
        "-Wl,--whole-archive $(locations :icd) -Wl,--no-whole-archive",
        "$(location libyoke.so.0) $(locations //base)",
        "-Wl,--as-needed @$(location //packaging:link_flags.txt)",
    ],
    linkshared = True,
)

yoke_binary(
    name = "libyoke-icd-khronos.so",
    srcs = ["khronos/entry.c"],
    additional_linker_inputs = ["khronos/exports.lds"],
    linkopts = [
        "-Wl,-rpath,$$ORIGIN",
        "-Wl,--version-script=$(location khronos/exports.lds)",
    ],
    linkshared = True,
)

yoke_binary(
    name = "yoke-run",
    srcs = ["run/main.c"],
    data = [
        "libyoke-icd.so",
        "libyoke-icd-khronos.so",
        "libyoke.so.0",
        ":analyser",
    ],
    deps = ["//include"],
)
