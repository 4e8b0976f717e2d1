// Workload `nbody`. A step is one launch, split by bodies, that reads every position. Its graph is
// replayed with the old and the new state swapped.
#include "bench/harness/comparison.h"
#include "bench/harness/report.h"
#include "bench/inputs/inputs.h"

#include <math.h>
#include <stdlib.h>

extern const char bench_nbody_source[];

enum {
  DEFAULT_SIZE = 16384,
  DEFAULT_STEPS = 2,
  STEPS_IN_FLIGHT = 256,
  GROUP = 32,
  OPERATIONS_PER_PAIR = 20, // The customary count.
  CHECKED_BODIES = 128,
  AXES = 3,
  MASS = 3
};
static const float INTERVAL = 0.0625f, SOFTENING = 0.01f;

typedef float vector[4];

// The arguments of the kernel. Each of the last two is the next state of one of the first two.
enum {
  POSITIONS,
  VELOCITIES,
  NEXT_POSITIONS,
  NEXT_VELOCITIES,
  ARRAYS
};

typedef struct nbody {
  bench_session *session;
  yoke_kernel *kernel;
  size_t n, steps;
} nbody;

typedef struct nbody_runner {
  const nbody *problem;
  yoke_buffer *arrays[ARRAYS]; // As the graph has them.
  yoke_graph *graph;
} nbody_runner;

// The masses add up to about 1. The cloud drifts, so that its centre tells the time.
static float initial_value(size_t n, size_t array, size_t body, size_t component) {
  double random = bench_random(array, 4 * body + component);
  if (component == MASS)
    return array == POSITIONS ? (float)((1 + random / 2) / (double)n) : 0;
  return (float)(array == POSITIONS ? random : random / 2 + 0.125);
}

static yoke_status restart(void *state) {
  nbody_runner *self = state;
  size_t n = self->problem->n;
  yoke_region bodies = yoke_bytes(0, n * sizeof(vector));
  for (size_t array = POSITIONS; array <= VELOCITIES; array++) {
    void *data;
    BENCH_TRY(yoke_host_acquire(self->arrays[array], bodies, YOKE_DISCARD, &data));
    for (size_t i = 0; i < 4 * n; i++)
      ((float *)data)[i] = initial_value(n, array, i / 4, i % 4);
    BENCH_TRY(yoke_host_release(self->arrays[array], bodies, YOKE_DISCARD));
  }
  return YOKE_OK;
}

static yoke_status run_steps(void *state) {
  nbody_runner *self = state;
  for (size_t left = self->problem->steps; left-- > 0;) {
    BENCH_TRY(left % STEPS_IN_FLIGHT ? yoke_graph_submit(self->graph, NULL, NULL)
                                     : yoke_graph_run(self->graph));
    for (size_t array = POSITIONS; array <= VELOCITIES; array++) {
      yoke_buffer *read = self->arrays[array], *written = self->arrays[array + NEXT_POSITIONS];
      BENCH_TRY(yoke_graph_swap(self->graph, read, written));
      self->arrays[array] = written;
      self->arrays[array + NEXT_POSITIONS] = read;
    }
  }
  return YOKE_OK;
}

// Orbits are chaotic, so the reference repeats the last step from the state before it.
static yoke_status check_body(size_t n, vector *const *before, vector *const *after, size_t body) {
  const float *own = before[POSITIONS][body];
  double acceleration[AXES] = {0}, magnitude = 0;
  for (size_t i = 0; i < n; i++) {
    const float *other = before[POSITIONS][i];
    double offset[AXES], square = SOFTENING;
    for (size_t axis = 0; axis < AXES; axis++) {
      offset[axis] = (double)other[axis] - own[axis];
      square += offset[axis] * offset[axis];
    }
    double pull = other[MASS] / square, distance = sqrt(square);
    magnitude += pull;
    for (size_t axis = 0; axis < AXES; axis++)
      acceleration[axis] += pull * offset[axis] / distance;
  }
  for (size_t axis = 0; axis < AXES; axis++) {
    double velocity = before[VELOCITIES][body][axis] + INTERVAL * acceleration[axis];
    double limit = FLT_EPSILON * (fabs(velocity) + (16 + sqrt((double)n)) * INTERVAL * magnitude);
    if (!(fabs(after[VELOCITIES][body][axis] - velocity) <= limit))
      return bench_wrong("body %zu has velocity %.9g on axis %zu, not %.9g", body,
                         after[VELOCITIES][body][axis], axis, velocity);
  }
  return YOKE_OK;
}

// Every body has moved by its velocity, and through all the steps the centre of mass has kept its.
static yoke_status check_axis(const nbody *problem, vector *const *before, vector *const *after,
                              size_t axis) {
  size_t n = problem->n;
  double time = INTERVAL * (double)problem->steps, stray = 0, magnitude = 0;
  for (size_t i = 0; i < n; i++) {
    double position = after[POSITIONS][i][axis], move = INTERVAL * after[VELOCITIES][i][axis];
    double mass = initial_value(n, POSITIONS, i, MASS), size = fabs(position) + fabs(move);
    if (!(fabs(before[POSITIONS][i][axis] + move - position) <= FLT_EPSILON * size))
      return bench_wrong("body %zu has not moved by its velocity on axis %zu", i, axis);
    stray += mass * (position - initial_value(n, POSITIONS, i, axis) -
                     time * initial_value(n, VELOCITIES, i, axis));
    magnitude += mass * (1 + size);
  }
  if (!(fabs(stray) <= 16 * FLT_EPSILON * (double)problem->steps * magnitude))
    return bench_wrong("the centre of mass has strayed by %.3g on axis %zu", stray, axis);
  return YOKE_OK;
}

static yoke_status check_state(void *state) {
  nbody_runner *self = state;
  size_t n = self->problem->n, held = 0, checked = BENCH_MIN(n, CHECKED_BODIES);
  vector *arrays[ARRAYS] = {0};
  yoke_status status = YOKE_OK;
  while (held < ARRAYS && status == YOKE_OK) {
    void *data = NULL;
    status = yoke_host_acquire(self->arrays[held], yoke_all(), YOKE_READ, &data);
    arrays[held] = data;
    held += status == YOKE_OK;
  }
  vector *const *before = arrays + NEXT_POSITIONS; // The last swap has put it there.
  for (size_t i = 1; i <= checked && status == YOKE_OK; i++)
    status = check_body(n, before, arrays, i * n / checked - 1);
  for (size_t axis = 0; axis < AXES && status == YOKE_OK; axis++)
    status = check_axis(self->problem, before, arrays, axis);
  while (held > 0)
    yoke_host_release(self->arrays[--held], yoke_all(), YOKE_READ);
  return status;
}

static void close_runner(void *state) {
  nbody_runner *self = state;
  yoke_graph_release(self->graph);
  for (size_t array = 0; array < ARRAYS; array++)
    yoke_buffer_release(self->arrays[array]);
  free(self);
}

static yoke_status add_step(nbody_runner *self) {
  size_t n = self->problem->n;
  int32_t count = (int32_t)n;
  yoke_slices body = {.bytes = sizeof(vector)};
  yoke_arg args[] = {
      yoke_whole(self->arrays[POSITIONS], YOKE_READ),
      yoke_sliced(self->arrays[VELOCITIES], YOKE_READ, &body),
      yoke_sliced(self->arrays[NEXT_POSITIONS], YOKE_DISCARD, &body),
      yoke_sliced(self->arrays[NEXT_VELOCITIES], YOKE_DISCARD, &body),
      yoke_value(&count, sizeof count),
      yoke_value(&INTERVAL, sizeof INTERVAL),
      yoke_value(&SOFTENING, sizeof SOFTENING),
  };
  for (size_t array = VELOCITIES; array < ARRAYS; array++)
    args[array].region = yoke_bytes(0, n * sizeof(vector)); // The padding stays zero.
  yoke_launch launch = {.kernel = self->problem->kernel,
                        .range = {.global = {bench_divide_up(n, GROUP) * GROUP},
                                  .local = {GROUP},
                                  .work = OPERATIONS_PER_PAIR * (double)n * (double)n},
                        .args = args,
                        .arg_count = BENCH_COUNT(args),
                        .split = YOKE_SPLIT_X};
  return yoke_graph_launch(self->graph, &launch, NULL);
}

static yoke_status open_runner(const void *problem, bench_setup setup, bench_runner *out_runner) {
  nbody_runner *self = calloc(1, sizeof *self);
  *out_runner =
      (bench_runner){self, restart, run_steps, .check = check_state, .close = close_runner};
  if (!self)
    return bench_out_of_memory();
  self->problem = problem;
  yoke_runtime *runtime = self->problem->session->runtime;
  size_t bytes = bench_divide_up(self->problem->n, 4) * 4 * sizeof(vector);
  for (size_t array = 0; array < ARRAYS; array++)
    BENCH_TRY(yoke_buffer_create(runtime, bytes, NULL, &self->arrays[array]));
  BENCH_TRY(yoke_graph_create(runtime, &self->graph));
  BENCH_TRY(add_step(self));
  return bench_pin(self->graph, setup);
}

static yoke_status run_nbody(bench_session *session) {
  nbody problem = {.session = session,
                   .n = bench_or(session->options.size, DEFAULT_SIZE),
                   .steps = bench_or(session->options.steps, DEFAULT_STEPS)};
  bench_comparison comparison = {
      .problem = &problem,
      .open = open_runner,
      .rate_name = "gflops",
      .work = OPERATIONS_PER_PAIR * (double)(problem.n * problem.n) * (double)problem.steps,
  };
  bench_set_count(session->report, "size", problem.n);
  bench_set_count(session->report, "steps", problem.steps);
  BENCH_TRY(
      yoke_kernel_create(session->runtime, bench_nbody_source, "nbody", NULL, &problem.kernel));
  yoke_status status = bench_compare(session, &comparison);
  yoke_kernel_release(problem.kernel);
  return status;
}

const bench_workload bench_nbody_workload = {
    .name = "nbody",
    .summary = "Moves bodies under the gravity of all pairs, with one split launch for each step.",
    .kind = BENCH_SCALING,
    .flags = {{"size", "the bodies (16384)"}, {"steps", "the steps of a timed run (2)"}},
    .run = run_nbody,
};
