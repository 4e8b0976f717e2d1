// The packages below the engine, on two halves of the CPU. No thread runs the loop.
#ifndef YOKE_TESTS_SCHEDULER_FIXTURE_H
#define YOKE_TESTS_SCHEDULER_FIXTURE_H

#include "scheduler/memory/memory.h"
#include "tests/support/support.h"

extern yoke_runtime_options options;
extern yk_machine machine;
extern yk_compiler compiler;
extern yk_costs *costs;
extern yk_memory memory;

// It sets the devices, and turns the cache off.
void start_with(yoke_runtime_options given);
void start(void); // The devices have memory of their own.
void stop(void);

// A built kernel with this variant's geometry, which adds a value to each int of a buffer.
yk_kernel *create_adder(yoke_variant variant);

// Adds a launch of that kernel over a range of a slot, and returns its node.
yk_node *add_launch(yk_graph *graph, yk_kernel *adder, uint32_t slot, yoke_region range, int added);

// The value argument of such a node.
const yk_arg *value_of(const yk_graph *graph, yoke_node node);

yk_data *create_data(size_t size);

#endif
