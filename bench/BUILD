load("//tools:rules.bzl", "yoke_binary", "yoke_library")

package(default_visibility = ["//tests:__subpackages__"])

# What every workload stands on.
yoke_library(
    name = "harness",
    srcs = [
        "report.c",
        "timing.c",
    ],
    hdrs = [
        "bench.h",
        "report.h",
        "timing.h",
    ],
    linkopts = [
        "-ljansson",
        "-lm",
        "-luv",
    ],
    deps = ["//:yoke"],
)

yoke_library(
    name = "dagbench",
    srcs = ["dagbench.c"],
    hdrs = ["dagbench.h"],
    linkopts = ["-ljansson"],
)

# Problems for the planner, and a checker of its plans.
yoke_library(
    name = "plan_support",
    srcs = [
        "plan_check.c",
        "plan_generate.c",
        "plan_problem.c",
    ],
    hdrs = [
        "plan_check.h",
        "plan_problem.h",
    ],
    deps = [
        ":dagbench",
        "//scheduler/planner",
    ],
)

yoke_binary(
    name = "yoke-bench",
    srcs = [
        "devices.c",
        "main.c",
        "options.c",
        "options.h",
        "plan.c",
        "workloads.c",
    ],
    deps = [
        ":harness",
        ":plan_support",
    ],
)
