load("//tools:rules.bzl", "yoke_library")

package(default_visibility = ["//tests:__subpackages__"])

yoke_library(
    name = "sanitizers",
    testonly = True,
    srcs = ["sanitizers.c"],
    alwayslink = True,
)

yoke_library(
    name = "support",
    testonly = True,
    srcs = ["support.c"],
    hdrs = ["support.h"],
    deps = [
        ":sanitizers",
        ":seed",
        "//:yoke",
        "//scheduler/engine:invariants",
    ],
)

yoke_library(
    name = "seed",
    testonly = True,
    hdrs = ["seed.h"],
)

yoke_library(
    name = "spinning",
    testonly = True,
    srcs = ["spinning.c"],
    hdrs = ["spinning.h"],
    linkopts = ["-Wl,--wrap=" + function for function in [
        "uv_available_parallelism",
        "yk_wakeup_spin",
        "yk_dispatcher_alert",
    ]],
    alwayslink = True,
)

yoke_library(
    name = "coalescing",
    testonly = True,
    srcs = ["coalescing.c"],
    hdrs = ["coalescing.h"],
    linkopts = ["-Wl,--wrap=" + function for function in [
        "yk_burst_is_held_back",
        "yk_cost_of_launch",
        "yk_job_join",
    ]],
    alwayslink = True,
)
