#include "bench/harness/spin.h"

#include "bench/harness/host.h"
#include "bench/harness/raw.h"

#include <math.h>
#include <stdlib.h>

static const double LAUNCH_SECONDS = 0.005, ROUND_SECONDS = 0.1;

typedef struct spinner {
  bench_queue queue;
  cl_kernel kernel;
  cl_mem words;
  size_t items, group;
  cl_uint iterations; // For a launch of about LAUNCH_SECONDS.
  double rate;        // Iterations of all work-items in a second.
} spinner;

static yoke_status launch(spinner *self, double *out_seconds) {
  double start = bench_now();
  cl_int error = clSetKernelArg(self->kernel, 1, sizeof self->iterations, &self->iterations);
  if (error == CL_SUCCESS)
    error = clEnqueueNDRangeKernel(self->queue.queue, self->kernel, 1, NULL, &self->items,
                                   &self->group, 0, NULL, NULL);
  if (error == CL_SUCCESS)
    error = clFinish(self->queue.queue);
  *out_seconds = bench_now() - start;
  return bench_opencl(error, "a raw launch");
}

// Lengthens the launch until even the fastest of three is long enough.
static yoke_status calibrate(spinner *self) {
  double fastest = 0, seconds;
  for (self->iterations = 64; fastest < LAUNCH_SECONDS && self->iterations < 1u << 30;) {
    self->iterations *= fastest < LAUNCH_SECONDS / 8 && self->iterations < 1u << 27 ? 4 : 2;
    fastest = INFINITY;
    for (int i = 0; i < 3; i++) {
      BENCH_TRY(launch(self, &seconds));
      fastest = fmin(fastest, seconds);
    }
  }
  self->rate = (double)self->iterations * (double)self->items / fastest;
  return YOKE_OK;
}

static yoke_status open_spinner(const bench_session *session, size_t device, bool fill,
                                spinner *self) {
  yoke_device_info info = bench_device(session, device);
  self->group =
      fill && !(info.capabilities & YOKE_DEVICE_CPU) ? BENCH_MIN(info.work_group_size, 128) : 1;
  self->items = fill ? 4 * self->group * info.compute_units : 1;
  BENCH_TRY(bench_queue_open(session, device, &self->queue));
  BENCH_TRY(bench_queue_build(&self->queue, bench_spin_source, "spin", NULL, &self->kernel));
  BENCH_TRY(bench_queue_allocate(&self->queue, self->items * sizeof(cl_uint2), NULL, &self->words));
  BENCH_TRY(bench_opencl(clSetKernelArg(self->kernel, 0, sizeof self->words, &self->words),
                         "clSetKernelArg"));
  return calibrate(self);
}

static void close_spinner(spinner *self) {
  bench_release_kernel(self->kernel);
  bench_release_memory(self->words);
  bench_queue_close(&self->queue);
}

yoke_status bench_spin_rate(const bench_session *session, size_t device, double *out_rate) {
  spinner self = {0};
  bench_wait_for_idle();
  yoke_status status = open_spinner(session, device, false, &self);
  *out_rate = self.rate;
  close_spinner(&self);
  return status;
}

typedef struct spinners {
  size_t count;
  spinner each[YOKE_MAX_DEVICES];
} spinners;

// Every device spins for the same time, so none waits for another however unlike they are.
static yoke_status spin_for_a_round(void *state, size_t index) {
  spinner *self = &((spinners *)state)->each[index];
  double spent = 0, done = 0, seconds;
  while (spent < ROUND_SECONDS) {
    BENCH_TRY(launch(self, &seconds));
    spent += seconds;
    done += (double)self->iterations * (double)self->items;
  }
  self->rate = done / spent;
  return YOKE_OK;
}

static yoke_status run_spinners(void *state) {
  return bench_parallel_for(spin_for_a_round, state, ((spinners *)state)->count);
}

static double measure_spinners(void *state) {
  const spinners *self = state;
  double rate = 0;
  for (size_t i = 0; i < self->count; i++)
    rate += self->each[i].rate;
  return 1 / rate;
}

static void close_spinners(void *state) {
  spinners *self = state;
  for (size_t i = 0; i < self->count; i++)
    close_spinner(&self->each[i]);
  free(self);
}

yoke_status bench_open_raw_spin(const bench_session *session, uint64_t devices,
                                bench_runner *out_runner) {
  spinners *self = calloc(1, sizeof *self);
  *out_runner = (bench_runner){
      .state = self, .run = run_spinners, .measure = measure_spinners, .close = close_spinners};
  if (!self)
    return bench_out_of_memory();
  for (size_t device = 0; device < YOKE_MAX_DEVICES; device++)
    if (devices >> device & 1)
      BENCH_TRY(open_spinner(session, device, true, &self->each[self->count++]));
  return YOKE_OK;
}
