#include "bench/harness/host.h"

#include <stdio.h>
#include <uv.h>

double bench_host_bytes(void) {
  uint64_t total = uv_get_total_memory(), allowed = uv_get_constrained_memory();
  return 0.9 * (double)(allowed ? BENCH_MIN(allowed, total) : total);
}

yoke_status bench_require_memory(double bytes) {
  if (bytes <= bench_host_bytes())
    return YOKE_OK;
  return yoke_fail(YOKE_ERROR_INVALID,
                   "this size is too large: it needs %.1f GiB of memory, and there are %.1f",
                   bytes / 0x1p30, bench_host_bytes() / 0x1p30);
}

size_t bench_threads_for(size_t elements) {
  return BENCH_MIN(BENCH_MIN(uv_available_parallelism(), YOKE_MAX_DEVICES), 1 + (elements >> 20));
}

typedef struct worker {
  bench_parallel_body *function;
  void *state;
  size_t index;
  uv_thread_t thread;
  yoke_status status;
  char message[512];
} worker;

static void run_worker(void *argument) {
  worker *self = argument;
  self->status = self->function(self->state, self->index);
  if (self->status != YOKE_OK)
    snprintf(self->message, sizeof self->message, "%s", yoke_last_error());
}

yoke_status bench_parallel_for(bench_parallel_body *function, void *state, size_t count) {
  if (count == 1)
    return function(state, 0);
  worker workers[YOKE_MAX_DEVICES];
  yoke_status status = YOKE_OK;
  size_t started = 0;
  for (; started < count; started++) {
    workers[started] = (worker){.function = function, .state = state, .index = started};
    int error = uv_thread_create(&workers[started].thread, run_worker, &workers[started]);
    if (error) {
      status = yoke_fail(YOKE_ERROR_SYSTEM, "cannot start a thread: %s", uv_strerror(error));
      break;
    }
  }
  for (size_t i = 0; i < started; i++) {
    uv_thread_join(&workers[i].thread);
    if (status == YOKE_OK && workers[i].status != YOKE_OK)
      status = yoke_fail(workers[i].status, "%s", workers[i].message);
  }
  return status;
}
