// Workload `inferred`: four split launches as they are declared, and with no modes, slices or
// dimension. Each run writes the input, makes the steps on a stream and reads the output.
#include "bench/harness/report.h"
#include "bench/harness/timing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

extern const char blur_source[], histogram_source[], nbody_source[], bench_stencil_source[];

enum {
  SIDE = 2048,
  BODIES = 4096,
  SAMPLES = 1 << 23,
  SAMPLES_PER_GROUP = 4096,
  STEPS = 20
};

// Its first two buffers change places after each step, unless they differ in size.
typedef struct problem {
  const char *name, *source, *function, *options;
  yoke_range range;
  size_t sizes[3];
  yoke_split split;
  yoke_mode modes[3];
  yoke_slices slices[3]; // With no bytes, the argument is whole, or reduced if it is written.
  size_t value_count;
  union {
    int32_t integer;
    float real;
  } values[3];
} problem;

static const problem problems[] = {
    {"blur",
     blur_source,
     "blur",
     NULL,
     {.global = {SIDE, SIDE / 4}, .local = {32, 8}},
     {SIDE * SIDE / 4, SIDE *SIDE / 4},
     YOKE_SPLIT_Y,
     {YOKE_READ, YOKE_DISCARD},
     {{.bytes = SIDE, .halo = 2}, {.bytes = SIDE}},
     3,
     {{SIDE}, {SIDE / 4}, {2}}},
    {"histogram",
     histogram_source,
     "histogram",
     NULL,
     {.global = {(size_t)SAMPLES / SAMPLES_PER_GROUP * 64}, .local = {64}},
     {SAMPLES, 1024},
     YOKE_SPLIT_X,
     {YOKE_READ, YOKE_READ_WRITE},
     {{.bytes = SAMPLES_PER_GROUP, .indices = YOKE_EACH_GROUP}},
     2,
     {{SAMPLES}, {SAMPLES_PER_GROUP}}},
    {"nbody",
     nbody_source,
     "advance",
     NULL,
     {.global = {BODIES}, .local = {64}},
     {16L * BODIES, 16L * BODIES, 16L * BODIES},
     YOKE_SPLIT_X,
     {YOKE_READ, YOKE_DISCARD, YOKE_READ_WRITE},
     {{0}, {.bytes = 16}, {.bytes = 16}},
     3,
     {{BODIES}, {.real = 1e-5F}, {.real = 0.01F}}},
    {"stencil",
     bench_stencil_source,
     "stencil",
     "-DSPAN=1024",
     {.global = {SIDE / 1024, SIDE}, .local = {1, 8}},
     {4L * SIDE * SIDE, 4L * SIDE *SIDE},
     YOKE_SPLIT_Y,
     {YOKE_READ, YOKE_DISCARD},
     {{.bytes = 4L * SIDE, .halo = 1}, {.bytes = 4L * SIDE}},
     1,
     {{SIDE}}}};

typedef enum form {
  INFERRED,
  DECLARED,
  WHOLE, // As it is declared, but not split. It is the reference.
  FORM_COUNT
} form;

typedef struct form_runner {
  bench_session *session;
  const problem *problem;
  form form;
  const float *input;
  yoke_kernel *kernel;
  yoke_stream *stream;
  yoke_buffer *buffers[3];
  char *output;
  uint64_t moved_bytes; // In the latest run.
} form_runner;

static yoke_status count_moved(form_runner *self) {
  yoke_profile *profile;
  BENCH_TRY(yoke_runtime_profile(self->session->runtime, &profile));
  self->moved_bytes = -self->moved_bytes;
  for (size_t i = 0; i < yoke_profile_device_count(profile); i++) {
    yoke_device_totals totals = {0};
    yoke_profile_device(profile, i, &totals);
    self->moved_bytes += totals.bytes_in + totals.bytes_out;
  }
  yoke_profile_release(profile);
  return YOKE_OK;
}

static yoke_status prepare(void *runner) {
  ((form_runner *)runner)->moved_bytes = 0;
  return count_moved(runner);
}

static yoke_status finish(void *runner) {
  return count_moved(runner);
}

static void add_step(form_runner *self, size_t step) {
  static const yoke_reduction sum = {.combine = YOKE_COMBINE_SUM, .type = YOKE_TYPE_UINT32};
  const problem *own = self->problem;
  yoke_arg args[6];
  size_t count = 0;
  for (; count < 3 && own->sizes[count]; count++) {
    bool swaps = count < 2 && step % 2 && own->sizes[0] == own->sizes[1];
    yoke_arg *arg = &args[count];
    *arg = yoke_whole(self->buffers[count ^ swaps],
                      self->form == INFERRED ? YOKE_READ_WRITE : own->modes[count]);
    if (self->form == DECLARED && own->slices[count].bytes)
      arg->slices = &own->slices[count];
    else if (self->form == DECLARED && own->modes[count] != YOKE_READ)
      arg->reduction = &sum;
  }
  for (size_t i = 0; i < own->value_count; i++)
    args[count++] = yoke_value(&own->values[i], sizeof own->values[i]);
  yoke_stream_launch(
      self->stream, &(yoke_launch){.kernel = self->kernel,
                                   .range = own->range,
                                   .args = args,
                                   .arg_count = count,
                                   .split = self->form == DECLARED ? own->split : YOKE_SPLIT_NONE});
}

static yoke_status run(void *runner) {
  form_runner *self = runner;
  const size_t *sizes = self->problem->sizes;
  for (size_t i = 0; i < 3; i++)
    if (sizes[i] && self->problem->modes[i] != YOKE_DISCARD)
      yoke_stream_write(self->stream, self->buffers[i], yoke_all(), self->input);
  for (size_t step = 0; step < STEPS; step++)
    add_step(self, step);
  BENCH_TRY(yoke_stream_read(self->stream, self->buffers[1], yoke_all(), self->output));
  return yoke_stream_finish(self->stream);
}

static void close_runner(void *runner) {
  form_runner *self = runner;
  yoke_stream_release(self->stream);
  yoke_kernel_release(self->kernel);
  for (size_t i = 0; i < 3; i++)
    yoke_buffer_release(self->buffers[i]);
  free(self->output);
}

static yoke_status open_runner(form_runner *self) {
  const problem *own = self->problem;
  yoke_runtime *runtime = self->session->runtime;
  yoke_variant only = {.source = own->source,
                       .function = own->function,
                       .build_options = own->options,
                       .is_declared = self->form != INFERRED};
  BENCH_TRY(yoke_kernel_create_variants(runtime, own->name, &only, 1, &self->kernel));
  for (size_t i = 0; i < 3 && own->sizes[i]; i++)
    BENCH_TRY(yoke_buffer_create(runtime, own->sizes[i], NULL, &self->buffers[i]));
  return (self->output = malloc(own->sizes[1] + 1)) ? yoke_stream_create(runtime, &self->stream)
                                                    : bench_out_of_memory();
}

// Devices of different models may round differently.
static bool agree(const form_runner *a, const form_runner *b) {
  size_t size = a->problem->sizes[1];
  if (a->problem->source == blur_source || a->problem->source == histogram_source)
    return memcmp(a->output, b->output, size) == 0;
  for (size_t i = 0; i < size / sizeof(float); i++)
    if (!(fabsf(((const float *)a->output)[i] - ((const float *)b->output)[i]) < 1e-4F))
      return false;
  return true;
}

static yoke_status compare(bench_session *session, form_runner *forms, bench_runner *runners,
                           double *total) {
  const char *name = forms->problem->name;
  for (size_t i = 0; i < FORM_COUNT; i++)
    BENCH_TRY(open_runner(&forms[i]));
  // A launch is cut unasked only once its kernel has worked for a while, and been built again.
  for (double start = bench_now(); bench_now() - start < 2;)
    BENCH_TRY(run(&forms[INFERRED]));
  BENCH_TRY(run(&forms[WHOLE]));
  BENCH_TRY(bench_time(session, runners, WHOLE, session->options.repeats));
  if (!agree(&forms[INFERRED], &forms[WHOLE]) || !agree(&forms[DECLARED], &forms[WHOLE]))
    return bench_wrong("the pieces of %s give other bytes than the whole launch", name);
  *total += runners[INFERRED].seconds;
  bench_set_number(bench_section(session, "over_declared"), name,
                   runners[INFERRED].seconds / runners[DECLARED].seconds);
  bench_set_count(bench_section(session, "moved_bytes"), name, forms[INFERRED].moved_bytes);
  bench_set_count(bench_section(session, "declared_moved_bytes"), name,
                  forms[DECLARED].moved_bytes);
  return YOKE_OK;
}

static yoke_status run_inferred(bench_session *session) {
  float *input = malloc(sizeof(float) * SIDE * SIDE);
  yoke_status status = input ? YOKE_OK : bench_out_of_memory();
  for (size_t i = 0; input && i < (size_t)SIDE * SIDE; i++)
    input[i] = (float)drand48();
  double total = 0;
  for (const problem *own = problems; status == YOKE_OK && own < problems + BENCH_COUNT(problems);
       own++) {
    if (session->options.pattern && strcmp(session->options.pattern, own->name) != 0)
      continue;
    form_runner forms[FORM_COUNT];
    bench_runner runners[FORM_COUNT];
    for (form i = 0; i < FORM_COUNT; i++) {
      forms[i] = (form_runner){session, own, i, .input = input};
      runners[i] = (bench_runner){
          &forms[i], prepare, run, finish, .close = close_runner, .profiled = i == INFERRED};
    }
    status = compare(session, forms, runners, &total);
    bench_close(runners, FORM_COUNT);
  }
  free(input);
  if (status == YOKE_OK && total == 0)
    return yoke_fail(YOKE_ERROR_INVALID, "--pattern takes blur, histogram, nbody or stencil");
  bench_set_number(session->report, "seconds", total);
  return status;
}

const bench_workload bench_inferred_workload = {
    .name = "inferred",
    .summary = "Times split launches with their declarations and without.",
    .kind = BENCH_TIMED,
    .flags = {{"pattern", "blur, histogram, nbody or stencil (all)"}},
    .run = run_inferred,
};
