"""The system's LLVM, as @llvm. Bazel looks for it only when a target needs it."""

_BUILD = """
load("@rules_cc//cc:defs.bzl", "cc_library")

cc_library(
    name = "llvm",
    hdrs = glob(["include/**"]),
    defines = ['YK_CLANG=\\\\"{bin}/clang\\\\"'],
    includes = ["include"],
    linkopts = ["-L{lib}", "{libraries}"],
    visibility = ["//visibility:public"],
)
"""

def _ask(context, question):
    result = context.execute([context.os.environ.get("LLVM_CONFIG", "llvm-config-15"), question])
    if result.return_code != 0:
        fail("yoke-analyser needs llvm-config-15, or another in LLVM_CONFIG: tools/setup installs it")
    return result.stdout.strip()

def _system_llvm(context):
    for folder in ["llvm-c", "llvm/Config"]:
        context.symlink(_ask(context, "--includedir") + "/" + folder, "include/" + folder)
    context.file("BUILD", _BUILD.format(
        bin = _ask(context, "--bindir"),
        lib = _ask(context, "--libdir"),
        libraries = _ask(context, "--libs"),
    ))

system_llvm = repository_rule(implementation = _system_llvm, environ = ["LLVM_CONFIG"], local = True)
