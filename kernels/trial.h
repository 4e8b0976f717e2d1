// Times and checks one shape of the product on one device, by squaring a random matrix.
#pragma once

#include "kernels/blas.h"

typedef struct yk_trial_problem {
  const yoke_blas *blas;
  const yk_blas_device *device;
  yoke_matrix a, c;
  double *probe, *expected; // A vector x of random signs, and A A x.
} yk_trial_problem;

// Destroy it even when this fails.
yoke_status yk_trial_problem_create(const yoke_blas *blas, const yk_blas_device *device, size_t n,
                                    yk_trial_problem *out_problem);

// Leaves it zeroed.
void yk_trial_problem_destroy(yk_trial_problem *problem);

// The shortest of a few runs. It fails if the shape does not build, does not fit or is wrong.
yoke_status yk_trial_run(const yk_trial_problem *problem, const yk_shape *shape,
                         double *out_seconds);
