load("//tools:rules.bzl", "yoke_program_test")

# Criterion does not start under ThreadSanitizer.
yoke_program_test(
    name = "races_test",
    srcs = [
        "activities.c",
        "activities.h",
        "races_test.c",
    ],
    tags = [
        "asan",
        "seeded",
        "tsan",
    ],
    deps = [
        "//:yoke",
        "//scheduler/engine:invariants",
        "//tests/driver",
        "//tests/support:sanitizers",
        "//tests/support:seed",
        "//tests/support:spinning",
    ],
)
