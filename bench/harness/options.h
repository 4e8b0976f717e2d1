// The command line.
#ifndef YOKE_BENCH_HARNESS_OPTIONS_H
#define YOKE_BENCH_HARNESS_OPTIONS_H

#include "bench/harness/harness.h"

// Takes main's arguments, into which the options then point. `workloads` ends with NULL, and its
// first is the demonstration. `out_options->json` is right even when this fails, and
// `*out_workload` is NULL only if the workload is unknown.
yoke_status bench_parse_options(int count, char **words, const bench_workload *const *workloads,
                                bench_options *out_options, const bench_workload **out_workload);

// Answers --help or --version.
void bench_print_about(const bench_options *options, const bench_workload *const *workloads,
                       const bench_workload *chosen);

#endif
