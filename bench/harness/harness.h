// The harness parses the command line, times runners against each other and prints the report. It
// knows no workload, input or peer: a program hands it a list of `bench_workload`.
//
// A workload gets a session with the options and an open runtime, adds its figures to the session's
// report, and prints nothing. Most describe their problem to bench_compare, which does the timing.
//
// Failures are yoke statuses with a message from yoke_fail. YOKE_ERROR_INVALID and
// YOKE_ERROR_NO_DEVICE are the user's to mend and exit with 2; all others exit with 1.
#ifndef YOKE_BENCH_HARNESS_HARNESS_H
#define YOKE_BENCH_HARNESS_HARNESS_H

#include <jansson.h>
#include <stdbool.h>
#include <yoke.h>

#define BENCH_COUNT(array) (sizeof(array) / sizeof *(array))
#define BENCH_MIN(a, b) ((a) < (b) ? (a) : (b))
#define BENCH_MAX(a, b) ((a) > (b) ? (a) : (b))

// Returns the status of `call` unless it is YOKE_OK. For functions that own nothing yet.
#define BENCH_TRY(call)                                                                            \
  do {                                                                                             \
    yoke_status tried_status = (call);                                                             \
    if (tried_status != YOKE_OK)                                                                   \
      return tried_status;                                                                         \
  } while (0)

// A flag that was not given is zero.
typedef struct bench_options {
  yoke_runtime_options runtime;
  const char *matrix, *graph, *shape, *pattern, *trace;
  uint64_t size, tile, steps, prompt, context, nodes, width, repeats, bytes, task_microseconds,
      milliseconds;
  uint64_t grid_rows, gpus;
  const char *block;
  uint64_t products;
  double fill, threshold;
  uint64_t element_size; // --precision
  uint64_t trials;
  const char *peer; // The only one to time. It implies `peers`.
  bool resident, stream, sweep, portable;
  bool peers, scaling, unroll, json, help, version;
  bool demonstration; // No workload was named.
} bench_options;

typedef struct bench_session {
  bench_options options;
  yoke_runtime *runtime; // NULL for a workload of BENCH_PLAIN.
  json_t *report;        // Holds `workload`, `ok`, `seconds` and `devices` from the start.
} bench_session;

// Each kind also takes the flags of those before it.
typedef enum bench_kind {
  BENCH_PLAIN,   // --json
  BENCH_DEVICES, // --devices and the runtime's other options
  BENCH_TIMED,   // --peers, --repeats
  BENCH_SCALING  // --scaling
} bench_kind;

typedef struct bench_workload {
  const char *name;
  const char *summary;
  bench_kind kind;
  bool discrete; // It implies --discrete.
  bool takes_f16;
  struct {
    const char *name; // One of the table in options.c.
    const char *help;
  } flags[7];
  yoke_status (*run)(bench_session *session);
} bench_workload;

// The failure of a result that disagrees with its reference.
#define bench_wrong(...) yoke_fail(YOKE_ERROR_HOST, "wrong result: " __VA_ARGS__)

static inline yoke_status bench_out_of_memory(void) {
  yoke_fail(YOKE_ERROR_MEMORY, "the host is out of memory");
  return YOKE_ERROR_MEMORY;
}

static inline size_t bench_or(uint64_t flag, size_t fallback) {
  return flag ? (size_t)flag : fallback;
}

static inline size_t bench_divide_up(size_t total, size_t part) {
  return (total + part - 1) / part;
}

static inline yoke_device_info bench_device(const bench_session *session, size_t device) {
  yoke_device_info info = {0};
  yoke_runtime_device(session->runtime, device, &info);
  return info;
}

#endif
