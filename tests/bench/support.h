// Files for tests, and runs of the real yoke-bench.
#ifndef YOKE_TESTS_BENCH_SUPPORT_H
#define YOKE_TESTS_BENCH_SUPPORT_H

#include <jansson.h>

// These two give a path that lasts until the next call of either.
const char *scratch_path(const char *name);
const char *scratch_file(const char *name, const char *text);

// Its parts last until the next run.
typedef struct outcome {
  int status;
  const char *output, *errors;
} outcome;

// The arguments are words for the shell.
__attribute__((format(printf, 1, 2))) outcome run_bench(const char *format, ...);

// Runs with --json, and requires this exit status and one object with the fields of every report.
// The object lasts until the next call.
__attribute__((format(printf, 2, 3))) json_t *report_of(int status, const char *format, ...);

// These require the member to exist and to be of that kind.
double number_in(const json_t *object, const char *key);
const char *text_in(const json_t *object, const char *key);
json_t *device_in(const json_t *report, size_t device);

#endif
