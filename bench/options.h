// The command line.
#ifndef YOKE_BENCH_OPTIONS_H
#define YOKE_BENCH_OPTIONS_H

#include "bench/bench.h"

// `out_options->json` is right even when this fails, and `*out_workload` is NULL only if the
// workload is unknown. The options point into `arguments`.
yoke_status bench_parse_options(char **arguments, bench_options *out_options,
                                const bench_workload **out_workload);

// For one workload, or for the program when `workload` is NULL.
void bench_print_help(const bench_workload *workload);

#endif
