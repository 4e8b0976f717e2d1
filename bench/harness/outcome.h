// How a bench program begins and ends its output.
#ifndef YOKE_BENCH_HARNESS_OUTCOME_H
#define YOKE_BENCH_HARNESS_OUTCOME_H

#include "bench/harness/harness.h"

#include <stdio.h>

// Starts the report. It returns standard output, and sends whatever drivers and peers print there
// to standard error. `workload` may be NULL.
FILE *bench_open_report(bench_session *session, const bench_workload *workload);

// Prints the report or the failure, closes `output` and returns the exit status.
int bench_conclude(bench_session *session, yoke_status status, FILE *output);

#endif
