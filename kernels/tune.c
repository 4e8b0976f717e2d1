// The search for a device's fastest product.
#include "base/checks.h"
#include "kernels/trial.h"
#include "kernels/tuning.h"

#include <math.h>

enum {
  FIRST_SIZE = 512,
  LAST_SIZE = 8192
};

// A product this long says little about launches and edges.
static const double ENOUGH_SECONDS = 0.015;

// A shape must gain this much on the best so far, or noise would choose.
static const double MARGIN = 1.02;

static bool has_room(const yk_blas_device *device, size_t n) {
  const double bytes = (double)n * (double)n * (double)yoke_precision_bytes(device->precision);
  return bytes <= (double)yk_fastest_among(device, 1).span_bytes;
}

static yoke_status time_built_in(const yk_trial_problem *problem, double *out_seconds) {
  const yk_shape_list shapes = yk_shapes_for(problem->device);
  yoke_status status = YOKE_ERROR_NO_DEVICE;
  for (size_t i = 0; i < shapes.built_in_count && status != YOKE_OK; i++)
    status = yk_trial_run(problem, shapes.items[i], out_seconds);
  return status;
}

// Doubles the size until the product takes long enough.
static yoke_status grow_problem(const yoke_blas *blas, const yk_blas_device *device,
                                yk_trial_problem *problem) {
  size_t n = FIRST_SIZE;
  while (n > 1 && !has_room(device, n))
    n /= 2;
  for (;; n *= 2) {
    double seconds = 0;
    yoke_status status = yk_trial_problem_create(blas, device, n, problem);
    if (status != YOKE_OK || n == LAST_SIZE || !has_room(device, 2 * n))
      return status;
    status = time_built_in(problem, &seconds);
    if (status != YOKE_OK || seconds >= ENOUGH_SECONDS)
      return status;
    yk_trial_problem_destroy(problem);
  }
}

static yoke_status search(const yk_trial_problem *problem, const yoke_blas_tuning *tuning) {
  const yk_shape_list shapes = yk_shapes_for(problem->device);
  const size_t count = tuning->trials ? yk_smaller(tuning->trials, shapes.count) : shapes.count;
  const yk_shape *best = NULL;
  double best_seconds = INFINITY;
  yoke_status status = YOKE_OK;
  for (size_t i = 0; i < count; i++) {
    double seconds = INFINITY;
    status = yk_trial_run(problem, shapes.items[i], &seconds);
    const bool works = status == YOKE_OK, is_best = works && seconds * MARGIN < best_seconds;
    if (is_best) {
      best = shapes.items[i];
      best_seconds = seconds;
    }
    const yoke_blas_trial trial = {.struct_size = sizeof trial,
                                   .number = i + 1,
                                   .count = count,
                                   .size = problem->a.rows,
                                   .parameters = shapes.items[i]->name,
                                   .failure = works ? NULL : yoke_last_error(),
                                   .gflops =
                                       works ? 2e-9 * pow((double)problem->a.rows, 3) / seconds : 0,
                                   .is_best = is_best};
    if (tuning->progress)
      tuning->progress(tuning->user, &trial);
  }
  return best ? yk_tuning_store(problem->blas->runtime, problem->device, best)
              : yoke_fail(status, "yoke_blas_tune: no parameters work: %s", yoke_last_error());
}

static yoke_status describe_target(const yoke_blas *blas, const yoke_blas_tuning *tuning,
                                   yk_blas_device *out_device) {
  if (!yoke_precision_bytes(tuning->precision))
    return yoke_fail(YOKE_ERROR_INVALID, "%d is not a precision", (int)tuning->precision);
  const yoke_status status = yk_blas_device_describe(blas->runtime, tuning->device, blas->family,
                                                     tuning->precision, out_device);
  if (status != YOKE_OK)
    return status;
  if (out_device->kind == YK_KIND_UNABLE)
    return yoke_fail(YOKE_ERROR_NO_DEVICE, "%s lacks the precision or the family",
                     out_device->info.name);
  if (!has_room(out_device, tuning->size))
    return yoke_fail(YOKE_ERROR_INVALID, "matrices of %zu rows are too large for %s", tuning->size,
                     out_device->info.name);
  // Storing what is there finds a cache that is off or read-only before the search.
  return yk_tuning_store(blas->runtime, out_device, yk_tuning_load(blas->runtime, out_device));
}

yoke_status yoke_blas_tune(yoke_blas *blas, const yoke_blas_tuning *tuning) {
  if (!blas || !tuning)
    return yoke_fail(YOKE_ERROR_INVALID, "yoke_blas_tune: the %s is NULL (%s)",
                     blas ? "tuning" : "yoke_blas", yoke_last_error());
  yoke_blas_tuning whole;
  yk_blas_device device = {0};
  yoke_status status = YK_READ_SIZED(&whole, tuning, user);
  if (status == YOKE_OK)
    status = describe_target(blas, &whole, &device);
  if (status != YOKE_OK)
    return yoke_fail(status, "yoke_blas_tune: %s", yoke_last_error());
  yk_trial_problem problem = {0};
  status = whole.size ? yk_trial_problem_create(blas, &device, whole.size, &problem)
                      : grow_problem(blas, &device, &problem);
  if (status == YOKE_OK)
    status = search(&problem, &whole);
  yk_trial_problem_destroy(&problem);
  return status;
}
