load("//tools:rules.bzl", "yoke_program_test")

# Criterion does not start under ThreadSanitizer.
yoke_program_test(
    name = "races_test",
    srcs = [
        "activities.c",
        "activities.h",
        "check.h",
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

yoke_program_test(
    name = "coalescing_test",
    srcs = [
        "check.h",
        "coalescing_test.c",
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
        "//tests/support:coalescing",
        "//tests/support:sanitizers",
        "//tests/support:seed",
        "//tests/support:spinning",
    ],
)
