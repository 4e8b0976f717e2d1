// A runtime on two devices, in a folder of the case's own, and short ways to run a source there.
#ifndef YOKE_TESTS_COMPILER_FIXTURE_H
#define YOKE_TESTS_COMPILER_FIXTURE_H

#include "tests/support/support.h"

enum {
  ITEMS = 64,
  GROUP = 8
};

extern yoke_runtime *runtime;
extern size_t builds; // That the runtime has logged.

// Unless `options` says otherwise: two halves of the CPU, or $YOKE_TEST_DEVICES, in equal shares.
void start_with(yoke_runtime_options options);
void start(void);
void stop(void);

// The source's kernel `k`, which takes an array of ITEMS ints and perhaps one more argument.
yoke_kernel *create(const char *source, const char *options);

// Launches it with a work-item for each int.
yoke_status run(yoke_kernel *kernel, yoke_split split, const yoke_arg *more, int out[ITEMS]);

// Every int must be `expected` after a launch. These release the kernel.
void expect_all(yoke_kernel *kernel, yoke_split split, const yoke_arg *more, int expected);
void expect_refusal(yoke_kernel *kernel, const char *text);

// Whether a build with these options has the feature, which is a condition for #if.
bool compiler_has(const char *options, const char *feature);

// Whether the first device's platform has this in its name.
bool is_platform(const char *name);

#endif
