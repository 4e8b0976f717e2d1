"""libFuzzer targets, which clang builds whatever compiler builds the rest."""

load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")
load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//tools:rules.bzl", "COPTS")

def _fuzzer(context):
    deps = [dep[CcInfo] for dep in context.attr.deps]
    headers = [dep.compilation_context.headers for dep in deps]
    includes = depset(transitive = [dep.compilation_context.system_includes for dep in deps])
    inputs = [dep.linking_context.linker_inputs for dep in deps]
    archives, link_flags = [], []
    for linked in depset(transitive = inputs, order = "topological").to_list():
        archives += [each.pic_static_library or each.static_library for each in linked.libraries]
        link_flags.extend(linked.user_link_flags)

    program = context.actions.declare_file(context.label.name)
    arguments = context.actions.args()
    arguments.add_all(COPTS + ["-O1", "-g", "-I."])
    arguments.add_all(["-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"])
    arguments.add_all(includes, before_each = "-isystem")
    arguments.add_all([source for source in context.files.srcs if source.extension == "c"])
    arguments.add_all(archives + link_flags + ["-o", program])
    context.actions.run(
        executable = "clang",
        arguments = [arguments],
        inputs = depset(context.files.srcs + archives, transitive = headers),
        outputs = [program],
        mnemonic = "Fuzzer",
        use_default_shell_env = True,
    )
    return [DefaultInfo(executable = program)]

_fuzzer_binary = rule(
    implementation = _fuzzer,
    attrs = {
        "srcs": attr.label_list(allow_files = [".c", ".h"]),
        "deps": attr.label_list(providers = [CcInfo]),
    },
    executable = True,
)

def yoke_fuzz_test(name, srcs, seeds, runs, deps = [], dictionary = None):
    """A seeded run of a fuzzer under a memory cap. The fuzzer itself is NAME_fuzzer.

    Args:
      name: The test's.
      srcs: The target and the code to explore, with their headers. Only these are instrumented.
      seeds: Valid inputs to start from.
      runs: How many inputs to try. YOKE_TEST_LONG=1 multiplies it by 100.
      deps: Libraries, for their headers and for what `srcs` leave undefined.
      dictionary: A libFuzzer dictionary.
    """
    fuzzer = name + "_fuzzer"
    _fuzzer_binary(
        name = fuzzer,
        testonly = True,
        srcs = srcs + ["//tests/fuzz:input.c", "//tests/fuzz:input.h"],
        deps = deps + ["//:yoke"],
    )
    words = [dictionary] if dictionary else []
    sh_test(
        name = name,
        srcs = ["//tests/fuzz:run"],
        args = ["$(rootpath %s)" % fuzzer, str(runs)] +
               ["-dict=$(rootpath %s)" % each for each in words] +
               ["$(rootpaths %s)" % seed for seed in seeds],
        data = [fuzzer] + words + seeds,
        tags = ["seeded", "system"],
    )
