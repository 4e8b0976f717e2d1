// The one rule, tried on random programs: graphs of integer kernels, split launches, copies, fills
// and host nodes on overlapping, unaligned and strided regions, some of temporaries, are replayed,
// changed and rebound, with a stream's operations and the host's reads and writes in between, and
// must give the bytes of a sequential run on the host.
#ifndef YOKE_TESTS_PROPERTY_SCENARIO_H
#define YOKE_TESTS_PROPERTY_SCENARIO_H

#include <stdbool.h>
#include <yoke.h>

enum {
  SCENARIO_MULTIPLY = 4, // It follows a kernel for each kind of launch.
  SCENARIO_KERNELS
};

// Counts the split launches of the plans that were looked at.
typedef struct scenario_cuts {
  uint64_t launches, cut;
  uint64_t chunked; // Into more pieces than there are devices.
} scenario_cuts;

typedef struct scenario_kernels {
  yoke_runtime *runtime;
  yoke_kernel *mixers[SCENARIO_KERNELS];
} scenario_kernels;

// Fails unless every device can run the kernels. Close it in any case. Split launches
// take most of the time, and are left out without `splits`.
yoke_status scenario_open(const yoke_runtime_options *options, bool splits,
                          scenario_kernels *out_kernels);
void scenario_close(scenario_kernels *kernels);

// Fails, with a message that names the seed, on an error or a wrong byte. It adds to `cuts`.
yoke_status scenario_check(const scenario_kernels *kernels, uint64_t seed, scenario_cuts *cuts);

// The fewest nodes that any device has run, or 0 if one went over its limits.
uint64_t scenario_least_nodes(const scenario_kernels *kernels);

#endif
