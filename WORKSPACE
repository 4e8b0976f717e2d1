workspace(name = "yoke")

# Debian's Bazel fetches these three unless they are given. The stand-ins keep the build offline.
local_repository(
    name = "rules_cc",
    path = "tools/bazel/rules_cc",
)

local_repository(
    name = "rules_java",
    path = "tools/bazel/rules_java",
)

local_repository(
    name = "remote_coverage_tools",
    path = "tools/bazel/coverage",
)

local_repository(
    name = "rules_shell",
    path = "tools/bazel/modules/rules_shell",
)

load("//mpi:system.bzl", "system_mpi")

system_mpi(name = "mpi")

load("//compiler/analyser:system.bzl", "system_llvm")

system_llvm(name = "llvm")
