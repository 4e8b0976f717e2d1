#include "kernels/trial.h"

#include "kernels/nodes.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <uv.h>

enum {
  TIMED_RUNS = 5
};

static double load(const void *values, yoke_precision precision, size_t index) {
  return precision == YOKE_F16   ? yoke_f16_value(((const yoke_f16 *)values)[index])
         : precision == YOKE_F32 ? ((const float *)values)[index]
                                 : ((const double *)values)[index];
}

static void store(void *values, yoke_precision precision, size_t index, double value) {
  if (precision == YOKE_F16)
    ((yoke_f16 *)values)[index] = yoke_f16_from(value);
  else if (precision == YOKE_F32)
    ((float *)values)[index] = (float)value;
  else
    ((double *)values)[index] = value;
}

// y += matrix x
static void accumulate(yoke_matrix matrix, const void *values, const double *x, double *y) {
  for (size_t j = 0; j < matrix.columns; j++)
    for (size_t i = 0; i < matrix.rows; i++)
      y[i] += x[j] * load(values, matrix.precision, i + j * matrix.leading);
}

// `expected` has room for a second vector.
static yoke_status fill(yk_trial_problem *problem) {
  const size_t n = problem->a.rows;
  void *values;
  const yoke_status status =
      yoke_host_acquire(problem->a.buffer, yoke_all(), YOKE_DISCARD, &values);
  if (status != YOKE_OK)
    return status;
  unsigned short seed[3] = {1, 2, 3};
  for (size_t i = 0; i < n * n; i++)
    store(values, problem->a.precision, i, 2 * erand48(seed) - 1);
  for (size_t i = 0; i < n; i++)
    problem->probe[i] = erand48(seed) < 0.5 ? -1 : 1;
  accumulate(problem->a, values, problem->probe, problem->expected + n);
  accumulate(problem->a, values, problem->expected + n, problem->expected);
  return yoke_host_release(problem->a.buffer, yoke_all(), YOKE_DISCARD);
}

yoke_status yk_trial_problem_create(const yoke_blas *blas, const yk_blas_device *device, size_t n,
                                    yk_trial_problem *out_problem) {
  const yoke_matrix shape = yoke_matrix_of(NULL, device->precision, n, n);
  const size_t bytes = n * n * yoke_precision_bytes(device->precision);
  *out_problem = (yk_trial_problem){
      blas, device, shape, shape, calloc(n, sizeof(double)), calloc(2 * n, sizeof(double))};
  if (!out_problem->probe || !out_problem->expected)
    return yk_blas_out_of_memory();
  yoke_status status = yoke_buffer_create(blas->runtime, bytes, NULL, &out_problem->a.buffer);
  if (status == YOKE_OK)
    status = yoke_buffer_create(blas->runtime, bytes, NULL, &out_problem->c.buffer);
  return status == YOKE_OK ? fill(out_problem) : status;
}

void yk_trial_problem_destroy(yk_trial_problem *problem) {
  yoke_buffer_release(problem->a.buffer);
  yoke_buffer_release(problem->c.buffer);
  free(problem->probe);
  free(problem->expected);
  *problem = (yk_trial_problem){0};
}

// The error is relative to the expected norm of A A x.
static yoke_status check_result(const yk_trial_problem *problem, const double *found) {
  const yoke_precision precision = problem->c.precision;
  const double n = (double)problem->c.rows;
  double squares = 0;
  for (size_t i = 0; i < problem->c.rows; i++)
    squares += pow(found[i] - problem->expected[i], 2);
  const double error = sqrt(squares) / (pow(n, 1.5) / 3);
  const double limit = 8 * sqrt(n) * (precision == YOKE_F64 ? DBL_EPSILON : FLT_EPSILON) +
                       (precision == YOKE_F16 ? 0x1p-10 : 0);
  return error <= limit ? YOKE_OK
                        : yoke_fail(YOKE_ERROR_DEVICE, "its product is off by %.3g", error);
}

static yoke_status check(const yk_trial_problem *problem) {
  const yoke_matrix c = problem->c;
  double *found = calloc(c.rows, sizeof *found);
  void *values;
  yoke_status status =
      found ? yoke_host_acquire(c.buffer, yoke_all(), YOKE_READ, &values) : yk_blas_out_of_memory();
  if (status == YOKE_OK) {
    accumulate(c, values, problem->probe, found);
    yoke_host_release(c.buffer, yoke_all(), YOKE_READ);
    status = check_result(problem, found);
  }
  free(found);
  return status;
}

// So that a shape cannot pass by the work of the one before it.
static yoke_status fill_with_nan(const yk_trial_problem *problem) {
  const uint16_t ones = UINT16_MAX;
  yoke_graph *graph;
  yoke_node node = YOKE_NO_NODE;
  yoke_graph_create(problem->blas->runtime, &graph);
  yoke_graph_fill(graph, problem->c.buffer, yoke_all(), &ones, sizeof ones, &node);
  yoke_node_pin(graph, node, problem->device->index);
  const yoke_status status = yoke_graph_run(graph);
  yoke_graph_release(graph);
  return status;
}

// The first run builds the kernel and brings the matrices.
static yoke_status time_runs(yoke_graph *graph, double *out_seconds) {
  yoke_status status = yoke_graph_run(graph);
  *out_seconds = INFINITY;
  for (int run = 0; run < TIMED_RUNS && status == YOKE_OK; run++) {
    const uint64_t start = uv_hrtime();
    status = yoke_graph_run(graph);
    *out_seconds = fmin(*out_seconds, (double)(uv_hrtime() - start) * 1e-9);
  }
  return status;
}

yoke_status yk_trial_run(const yk_trial_problem *problem, const yk_shape *shape,
                         double *out_seconds) {
  yoke_runtime *runtime = problem->blas->runtime;
  yk_kernel_set kernel_set = {.choices = {{problem->device->index, shape}}, .choice_count = 1};
  yk_recorder recorder = {problem->blas, &kernel_set, .status = fill_with_nan(problem)};
  if (recorder.status == YOKE_OK)
    recorder.status = yk_kernel_set_init(&kernel_set, runtime, problem->device, 1);
  kernel_set.units = 0; // Only that shape is to run.
  if (recorder.status == YOKE_OK)
    recorder.status = yoke_graph_create(runtime, &recorder.to.graph);
  if (recorder.status == YOKE_OK)
    yk_record_product(&recorder, 1, yk_view_of(problem->a, false), yk_view_of(problem->a, true), 0,
                      yk_view_of(problem->c, false), YK_PART_ALL);
  if (recorder.status == YOKE_OK)
    recorder.status = time_runs(recorder.to.graph, out_seconds);
  if (recorder.status == YOKE_OK)
    recorder.status = check(problem);
  yoke_graph_release(recorder.to.graph);
  yk_kernel_set_destroy(&kernel_set);
  return recorder.status;
}
