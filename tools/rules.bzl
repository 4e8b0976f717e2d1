"""The C rules with yoke's compiler flags."""

load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library", "cc_test")

# tools/lint gives clang-tidy the same language and definitions.
COPTS = [
    "-std=c11",
    "-D_GNU_SOURCE",
    "-DCL_TARGET_OPENCL_VERSION=300",
    "-DCL_USE_DEPRECATED_OPENCL_1_2_APIS",
    "-Wall",
    "-Wextra",
    "-Wshadow",
    "-Wstrict-prototypes",
    "-Wmissing-prototypes",
    "-Wvla",
]

def if_present(library, values):
    """`values`, or nothing if the build is told that the library is absent."""
    return select({"//tools:without_" + library: [], "//conditions:default": values})

def yoke_library(copts = [], **attributes):
    cc_library(copts = COPTS + ["-fvisibility=hidden"] + copts, linkstatic = True, **attributes)

def yoke_binary(copts = [], **attributes):
    cc_binary(copts = COPTS + copts, **attributes)

def yoke_program_test(copts = [], **attributes):
    """A test with its own `main`."""
    cc_test(copts = COPTS + copts, linkstatic = True, **attributes)

def yoke_test(args = [], linkopts = [], tags = [], **attributes):
    """A Criterion suite. Its cases run one at a time, since each may use every core."""
    yoke_program_test(
        args = ["--jobs=1", "--verbose"] + args,
        # Criterion finds its cases in a section that nothing refers to.
        linkopts = ["-lcriterion", "-Wl,--no-gc-sections"] + linkopts,
        tags = ["system"] + tags,
        **attributes
    )

def yoke_embed(name, srcs, **attributes):
    """Generates NAME.c, which defines `const char NAME[]` as the text of `srcs`, joined."""
    native.genrule(
        name = name,
        srcs = srcs,
        outs = [name + ".c"],
        cmd = "$(location //tools:embed) %s $(SRCS) >$@" % name,
        tools = ["//tools:embed"],
        **attributes
    )

def yoke_analyser():
    """Defines :analyser, a copy of yoke-analyser in this package's folder, where programs seek it."""
    native.genrule(
        name = "copy_analyser",
        srcs = ["//compiler/analyser:yoke-analyser"],
        outs = ["yoke-analyser"],
        cmd = "cp $< $@",
        executable = True,
    )
    native.filegroup(name = "analyser", srcs = if_present("llvm", ["yoke-analyser"]))
