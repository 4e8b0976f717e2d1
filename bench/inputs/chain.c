#include "bench/inputs/chain.h"

#include "bench/harness/comparison.h"
#include "bench/harness/host.h"

#include <math.h>
#include <stdlib.h>

yoke_status bench_chain_open(bench_session *session, bench_chain *out_problem) {
  const size_t count = bench_divide_up(bench_or(session->options.bytes, 256 << 20),
                                       BENCH_CHAIN_GROUP * sizeof(float)) *
                       BENCH_CHAIN_GROUP;
  *out_problem = (bench_chain){session, .count = count};
  BENCH_TRY(bench_require_memory((double)(count * sizeof(float)) * (3 + bench_copies(session, 2))));
  float *input = out_problem->input = malloc(count * sizeof *input);
  if (!input || !(out_problem->output = malloc(count * sizeof *input)))
    return bench_out_of_memory();
  for (size_t i = 0; i < count; i++)
    input[i] = (float)drand48();
  return YOKE_OK;
}

void bench_chain_close(bench_chain *problem) {
  free(problem->input);
  free(problem->output);
}

const char *bench_chain_function(size_t step) {
  static const char *const names[BENCH_CHAIN_STEPS] = {"step_0", "step_1", "step_2", "step_3",
                                                       "step_4", "step_5", "step_6", "step_7"};
  return names[step];
}

static double run_on_host(double x) {
  x = fabs(x * 1.5 - 0.75);
  x = x * x + 0.125;
  x = fmin(x, 1 - x);
  return 1 - fmin(x * (3 - 2 * x), 0.9375);
}

yoke_status bench_chain_check(const bench_chain *problem, const char *who) {
  for (size_t i = 0; i < problem->count; i++) {
    const double expected = run_on_host(problem->input[i]);
    if (!(fabs(problem->output[i] - expected) < 1e-5))
      return bench_wrong("%s gave %g for element %zu, not %g", who, problem->output[i], i,
                         expected);
  }
  return YOKE_OK;
}
