// The problem of workload `cg`: a linear system, the launches of examples/cg.cl that solve it, and
// the host's loop around them.
#ifndef YOKE_BENCH_INPUTS_CG_H
#define YOKE_BENCH_INPUTS_CG_H

#include "bench/harness/harness.h"
#include "examples/mtx/csr.h"

extern const char cg_source[];

typedef struct bench_cg {
  bench_session *session;
  mtx_csr matrix;
  double *b;
} bench_cg;

// Reads --matrix, or makes the Laplacian of a grid of --size by --size. Close it in any case.
yoke_status bench_cg_open(bench_session *session, bench_cg *out_problem);
void bench_cg_close(bench_cg *problem);

typedef enum bench_cg_array {
  BENCH_CG_STARTS,
  BENCH_CG_COLUMNS,
  BENCH_CG_VALUES,
  BENCH_CG_DIAGONAL,
  BENCH_CG_B,
  BENCH_CG_X,
  BENCH_CG_R,
  BENCH_CG_P,
  BENCH_CG_Q,
  BENCH_CG_SUMS,
  BENCH_CG_SCALARS, // The first is rho, the square of the residual's norm.
  BENCH_CG_ARRAYS
} bench_cg_array;

// Gives the array's size, and its contents if it is an input or else NULL.
const void *bench_cg_contents(const bench_cg *problem, bench_cg_array array, size_t *out_bytes);

enum {
  BENCH_CG_GROUP = 64,
  BENCH_CG_MAX_ARRAYS = 7, // Of one launch.
  BENCH_CG_LAUNCHES = 7
};

// A kernel takes the number of rows, and then the arrays.
typedef struct bench_cg_launch {
  const char *function;
  bool is_one_group;
  size_t array_count;
  struct {
    bench_cg_array array;
    yoke_mode mode;
  } arrays[BENCH_CG_MAX_ARRAYS];
} bench_cg_launch;

extern const bench_cg_launch bench_cg_launches[BENCH_CG_LAUNCHES];

size_t bench_cg_global_size(const bench_cg *problem, const bench_cg_launch *launch);

// Makes the launches from `first` up to `end`, and reads rho.
typedef yoke_status bench_cg_step(void *state, size_t first, size_t end, double *out_rho);

typedef struct bench_cg_outcome {
  size_t iterations;
  double residual; // As the solver believes it, relative to the first.
  bool converged;
} bench_cg_outcome;

// Takes the step that starts the solver, and then one for each iteration.
yoke_status bench_cg_solve(const bench_cg *problem, bench_cg_step *step, void *state,
                           bench_cg_outcome *out_outcome);

// Computes the true residual of the `x` that `who` found, and fails unless it bears the outcome
// out.
yoke_status bench_cg_check(const bench_cg *problem, const char *who, bench_cg_outcome outcome,
                           const double *x, double *out_residual);

#endif
