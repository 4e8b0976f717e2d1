load("//tools:rules.bzl", "yoke_binary", "yoke_library", "yoke_test")

package(default_testonly = True)

yoke_library(
    name = "rig",
    srcs = [
        "reports.c",
        "rig.c",
        "scenario.c",
    ],
    hdrs = [
        "reports.h",
        "rig.h",
        "scenario.h",
    ],
    visibility = ["//tests:__subpackages__"],
    deps = [
        "//:yoke",
        "//tests/driver",
        "//tests/support",
    ],
)

[yoke_test(
    name = suite + "_test",
    srcs = [suite + "_test.c"],
    tags = tags,
    deps = [":rig"],
) for suite, tags in {
    "capacity": ["asan"],
    "clock": [],
    "drift": [],
    "drivers": ["asan"],
    "endurance": [],
    "extension": [],
    "failure": ["asan"],
    "lifetime": ["asan"],
    "limits": [],
    "loss": ["asan"],
    "placement": ["asan"],
    "process": [],
    "recovery": ["asan", "sweep"],
    "refusal": ["asan"],
    "signal": [],
    "stealing": ["asan"],
    "summary": [],
    "vendors": ["asan"],
}.items()]

yoke_test(
    name = "short_way_test",
    srcs = ["short_way_test.c"],
    tags = ["asan"],
    deps = [":rig", "//tests/support:spinning"],
)

yoke_test(
    name = "coalescing_test",
    srcs = ["coalescing_test.c"],
    data = ["//compiler/analyser:yoke-analyser"],
    tags = ["asan", "seeded"],
    deps = [":rig", "//tests/support:coalescing", "//tests/support:seed", "//tests/support:spinning"],
)

SWEEP = ["asan", "seeded", "sweep"]

# Room for three arrays, so that faults also strike while devices evict.
EVICTING = {"YOKE_MEMORY": "3K"}

[yoke_test(
    name = name,
    srcs = ["call_sweep_test.c", "verdicts.c", "verdicts.h"],
    env = env,
    tags = SWEEP + (["long"] if env else []),
    deps = [":rig"],
) for name, env in [("call_sweep_test", {}), ("call_sweep_evicting_test", EVICTING)]]

[yoke_test(
    name = name,
    srcs = ["loss_sweep_test.c"],
    env = env,
    tags = SWEEP,
    deps = [":rig", "//tests/support:spinning"],
) for name, env in [("loss_sweep_test", {}), ("loss_sweep_evicting_test", EVICTING)]]

yoke_test(
    name = "allocation_sweep_test",
    srcs = [
        "allocation_sweep_test.c",
        "allocator.c",
        "allocator.h",
    ],
    linkopts = ["-Wl,--wrap=" + function for function in [
        "aligned_alloc",
        "calloc",
        "free",
        "json_loadb",
        "malloc",
        "mmap",
        "munmap",
        "posix_memalign",
        "realloc",
        "strdup",
        "strndup",
        "uv_thread_create",
    ]],
    tags = SWEEP,
    deps = [":rig", "//tests/support:coalescing", "//tests/support:spinning"],
)

yoke_test(
    name = "waiting_test",
    srcs = ["waiting_test.c"],
    linkopts = ["-Wl,--wrap=realloc"],
    deps = [":rig"],
)

yoke_binary(
    name = "leaver",
    srcs = ["leaver.c"],
    linkopts = ["-ldl"],
    deps = [
        "//:yoke",
        "//base",
        "//tests/driver",
    ],
)

yoke_test(
    name = "exit_test",
    srcs = ["exit_test.c"],
    data = [
        ":leaver",
        "//packaging:libyoke.so",
    ],
    deps = [":rig"],
)

# Not a test, since a fault can disturb a GPU that also drives a display.
yoke_binary(
    name = "gpu_fault",
    srcs = ["gpu_fault.c"],
    deps = ["//:yoke"],
)

# Not a test either: it needs a GPU, and another process that fills it.
yoke_binary(
    name = "shared_card",
    srcs = ["shared_card.c"],
    deps = ["//:yoke"],
)
