// The one rule, tried on random programs: graphs of integer kernels, copies, fills and host nodes
// on overlapping, unaligned and strided regions are replayed, changed and rebound, with the host
// reading and writing in between, and must give the bytes of a sequential run on the host.
#ifndef YOKE_TESTS_PROPERTY_SCENARIO_H
#define YOKE_TESTS_PROPERTY_SCENARIO_H

#include <yoke.h>

typedef struct scenario_kernels {
  yoke_runtime *runtime;
  yoke_kernel *mixers[3];
} scenario_kernels;

// Fails unless every device can run the kernels. Close it in any case.
yoke_status scenario_open(const yoke_runtime_options *options, scenario_kernels *out_kernels);
void scenario_close(scenario_kernels *kernels);

// Fails, with a message that names the seed, on an error or a wrong byte.
yoke_status scenario_check(const scenario_kernels *kernels, uint64_t seed);

// The fewest nodes that any device has run, or 0 if one went over its limits.
uint64_t scenario_least_nodes(const scenario_kernels *kernels);

#endif
