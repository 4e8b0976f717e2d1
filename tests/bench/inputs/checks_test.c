// The references accept a right result and refuse one that is slightly wrong.
#include "bench/inputs/cg.h"
#include "bench/inputs/gemm.h"
#include "bench/inputs/inputs.h"
#include "bench/inputs/launches.h"
#include "bench/inputs/spd.h"
#include "bench/inputs/tasks.h"

#include <cblas.h>
#include <criterion/criterion.h>
#include <f77blas.h>
#include <math.h>
#include <stdlib.h>

static const size_t N = 200;

Test(checks, a_factor_is_refused_for_one_wrong_entry) {
  bench_spd matrix = {.n = N, .element_size = sizeof(double)};
  double *factor = calloc(N * N, sizeof *factor), residual;
  cr_assert_eq(bench_spd_copy(&matrix, factor), YOKE_OK);
  blasint n = (blasint)N, pivot;
  dpotrf_("L", &n, factor, &n, &pivot);
  cr_assert_eq(pivot, 0);
  cr_expect_eq(bench_spd_check(&matrix, factor, &residual), YOKE_OK, "%s", yoke_last_error());

  const size_t places[] = {0, N - 1, 70 + 30 * N, N * N - 1};
  for (size_t i = 0; i < BENCH_COUNT(places); i++) {
    double right = factor[places[i]];
    const double wrong[] = {right + 1e-9, -right, NAN};
    for (size_t j = 0; j < BENCH_COUNT(wrong); j++) {
      factor[places[i]] = wrong[j];
      cr_expect_neq(bench_spd_check(&matrix, factor, &residual), YOKE_OK, "%zu, %zu", i, j);
    }
    factor[places[i]] = right;
  }
  free(factor);
}

Test(checks, a_product_is_refused_for_one_wrong_entry) {
  bench_gemm problem = {{.n = N, .element_size = sizeof(float)},
                        {N, N, .k = N},
                        bench_random_array(1, N * N, sizeof(float)),
                        bench_random_array(2, N * N, sizeof(float))};
  float *c = calloc(N * N, sizeof *c);
  blasint n = (blasint)N;
  cblas_sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, problem.a, n, problem.b, n, 0,
              c, n);
  cr_expect_eq(bench_gemm_check(&problem, "test", c), YOKE_OK, "%s", yoke_last_error());
  c[N * N - 1] += 0.05f;
  cr_expect_neq(bench_gemm_check(&problem, "test", c), YOKE_OK);
  c[N * N - 1] = NAN;
  cr_expect_neq(bench_gemm_check(&problem, "test", c), YOKE_OK);
  free(problem.a);
  free(problem.b);
  free(c);
}

Test(checks, tasks_are_refused_when_one_ran_before_its_input) {
  bench_task tasks[] = {{.block = 0},
                        {.block = 1, .predecessor_count = 1, .predecessors = (uint32_t[]){0}}};
  bench_tasks graph = {.task_count = 2, .block_count = 2, .tasks = tasks};
  const uint32_t multiplier = 1664525;
  const uint32_t in_order[] = {multiplier, 0, 2 * multiplier + multiplier, 0};
  const uint32_t reversed[] = {multiplier, 0, 2 * multiplier, 0};
  cr_expect_eq(bench_tasks_check(&graph, "test", 1, in_order), YOKE_OK, "%s", yoke_last_error());
  cr_expect_neq(bench_tasks_check(&graph, "test", 1, reversed), YOKE_OK);
  cr_expect_neq(bench_tasks_check(&graph, "test", 2, in_order), YOKE_OK);
}

Test(checks, a_count_is_refused_for_one_launch_too_few_or_too_many) {
  const bench_launches problem = {
      .rounds = 5, .round_launches = 8, .chains = 2, .wait = BENCH_WAIT_READ};
  // Two runs and three rounds give the first chain 3 + 3 + 2 rounds, and the second 2 + 2 + 1.
  const uint32_t counts[] = {8 * 36, 5 * 36}; // A round adds 1 to 8.
  for (size_t chain = 0; chain < 2; chain++)
    for (uint32_t count = counts[chain] - 1; count <= counts[chain] + 1; count++)
      cr_expect_eq(bench_launches_check(&problem, "it", 2, 3, chain, count) == YOKE_OK,
                   count == counts[chain]);
}

Test(checks, a_solution_is_refused_unless_its_true_residual_bears_the_solver_out) {
  bench_session session = {0};
  const bench_cg problem = {&session,
                            {2, (uint32_t[]){0, 2, 4}, (uint32_t[]){0, 1, 0, 1},
                             (double[]){4, 1, 1, 3}, (double[]){4, 3}},
                            (double[]){6, 7}};
  const bench_cg_outcome solved = {2, 0, true}, stopped = {1, 0.5, false};
  double residual;
  cr_expect_eq(bench_cg_check(&problem, "it", solved, (double[]){1, 2}, &residual), YOKE_OK);
  cr_expect_neq(bench_cg_check(&problem, "it", solved, (double[]){1, 2 + 1e-6}, &residual),
                YOKE_OK);
  cr_expect_neq(bench_cg_check(&problem, "it", solved, (double[]){NAN, 2}, &residual), YOKE_OK);
  cr_expect_neq(bench_cg_check(&problem, "it", stopped, (double[]){0.5, 1}, &residual), YOKE_OK);
  session.options.steps = 1;
  cr_expect_eq(bench_cg_check(&problem, "it", stopped, (double[]){0.5, 1}, &residual), YOKE_OK);
  cr_expect_neq(bench_cg_check(&problem, "it", stopped, (double[]){0, 0}, &residual), YOKE_OK);
}
