#include "bench/harness/independent.h"

#include "bench/harness/host.h"

#include <stdlib.h>

typedef struct runner_group {
  size_t count;
  bench_runner *runners[YOKE_MAX_DEVICES];
  double seconds[YOKE_MAX_DEVICES];
} runner_group;

static yoke_status prepare_all(void *state) {
  const runner_group *self = state;
  for (size_t i = 0; i < self->count; i++)
    if (self->runners[i]->prepare)
      BENCH_TRY(self->runners[i]->prepare(self->runners[i]->state));
  return YOKE_OK;
}

static yoke_status run_one(void *state, size_t index) {
  runner_group *self = state;
  bench_runner *runner = self->runners[index];
  yoke_status status = bench_time_run(runner, &self->seconds[index]);
  return status == YOKE_OK && runner->finish ? runner->finish(runner->state) : status;
}

static yoke_status run_all(void *state) {
  return bench_parallel_for(run_one, state, ((runner_group *)state)->count);
}

static double measure_all(void *state) {
  const runner_group *self = state;
  double rate = 0;
  for (size_t i = 0; i < self->count; i++)
    rate += 1 / self->seconds[i];
  return 1 / rate;
}

yoke_status bench_open_independent(bench_runner *const *runners, bench_runner *out_runner) {
  runner_group *self = calloc(1, sizeof *self);
  *out_runner = (bench_runner){.state = self,
                               .prepare = prepare_all,
                               .run = run_all,
                               .measure = measure_all,
                               .close = free,
                               .name = "all devices, independently"};
  if (!self)
    return bench_out_of_memory();
  for (size_t i = 0; i < YOKE_MAX_DEVICES; i++)
    if (runners[i])
      self->runners[self->count++] = runners[i];
  return YOKE_OK;
}
