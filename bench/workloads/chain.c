// Workload `chain`: eight different element-wise kernels on a stream, which fusion makes one pass
// over memory.
#include "bench/inputs/chain.h"

#include "bench/harness/report.h"
#include "bench/peers/peers.h"

#include <stdlib.h>

typedef struct chain_runner {
  const bench_chain *problem;
  yoke_runtime *runtime;
  yoke_stream *stream;
  yoke_buffer *values;
  yoke_kernel *kernels[BENCH_CHAIN_STEPS];
} chain_runner;

static yoke_status run_steps(void *state) {
  const chain_runner *self = state;
  const yoke_arg arg = yoke_whole(self->values, YOKE_READ_WRITE);
  for (size_t i = 0; i < BENCH_CHAIN_STEPS; i++)
    yoke_stream_launch(self->stream, &(yoke_launch){.kernel = self->kernels[i],
                                                    .range = {.global = {self->problem->count},
                                                              .local = {BENCH_CHAIN_GROUP}},
                                                    .args = &arg,
                                                    .arg_count = 1});
  return yoke_stream_finish(self->stream);
}

static yoke_status check_steps(void *state) {
  const chain_runner *self = state;
  BENCH_TRY(yoke_stream_write(self->stream, self->values, yoke_all(), self->problem->input));
  BENCH_TRY(run_steps(state));
  BENCH_TRY(yoke_stream_read(self->stream, self->values, yoke_all(), self->problem->output));
  return bench_chain_check(self->problem, "yoke");
}

static void close_runner(void *state) {
  chain_runner *self = state;
  yoke_stream_release(self->stream);
  yoke_buffer_release(self->values);
  for (size_t i = 0; i < BENCH_CHAIN_STEPS; i++)
    yoke_kernel_release(self->kernels[i]);
  yoke_runtime_release(self->runtime);
  free(self);
}

static yoke_status open_runner(const void *given, bench_setup setup, bench_runner *out_runner) {
  const bench_chain *problem = given;
  chain_runner *self = calloc(1, sizeof *self);
  *out_runner =
      (bench_runner){.state = self, .run = run_steps, .check = check_steps, .close = close_runner};
  if (!self)
    return bench_out_of_memory();
  self->problem = problem;
  BENCH_TRY(bench_setup_runtime(problem->session, setup, &self->runtime));
  for (size_t i = 0; i < BENCH_CHAIN_STEPS; i++)
    BENCH_TRY(yoke_kernel_create(self->runtime, bench_chain_source, bench_chain_function(i), NULL,
                                 &self->kernels[i]));
  BENCH_TRY(yoke_buffer_create(self->runtime, problem->count * sizeof(float), NULL, &self->values));
  BENCH_TRY(yoke_stream_create(self->runtime, &self->stream));
  return yoke_stream_write(self->stream, self->values, yoke_all(), problem->input);
}

static yoke_status run_chain(bench_session *session) {
  bench_chain problem;
  yoke_status status = bench_chain_open(session, &problem);
  const bench_comparison comparison = {
      .problem = &problem,
      .open = open_runner,
      .peers = {{"raw", bench_open_raw_chain, false},
                {"raw_fused", bench_open_raw_fused_chain, false}},
      .fuses = true,
  };
  bench_set_count(session->report, "bytes", problem.count * sizeof(float));
  if (status == YOKE_OK)
    status = bench_compare(session, &comparison);
  bench_chain_close(&problem);
  return status;
}

const bench_workload bench_chain_workload = {
    .name = "chain",
    .summary = "Runs eight element-wise kernels on one array, to show what fusion gains.",
    .kind = BENCH_TIMED,
    .flags = {{"bytes", "the size of the array (256M)"}},
    .run = run_chain,
};
