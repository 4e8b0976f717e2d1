load("@rules_shell//shell:sh_test.bzl", "sh_test")
load("//tools:rules.bzl", "yoke_program_test", "yoke_test")

yoke_test(
    name = "loop_test",
    srcs = ["loop_test.c"],
    linkopts = ["-luv"],
    tags = ["asan"],
    deps = ["//tests/faults:rig"],
)

# Criterion does not start under ThreadSanitizer.
yoke_program_test(
    name = "loop_race_test",
    srcs = ["loop_race_test.c"],
    linkopts = ["-luv"],
    tags = ["tsan"],
    deps = [
        "//:yoke",
        "//scheduler/engine:invariants",
        "//tests/support:sanitizers",
    ],
)

# The examples check their own results.
sh_test(
    name = "event_loop_example_test",
    srcs = ["//examples:event_loop"],
    args = ["4"],
    env = {"YOKE_DEVICES": "portable/2"},
)

sh_test(
    name = "clblast_example_test",
    srcs = ["clblast_example_test.sh"],
    data = ["//examples:clblast_gemm"],
)

# These run on the test driver, which counts the objects that are left.
yoke_test(
    name = "interop_test",
    srcs = [
        "async_test.c",
        "events_test.c",
        "opencl_kernel_test.c",
        "stored_text_test.c",
    ],
    tags = ["asan"],
    deps = ["//tests/faults:rig"],
)
