// Workload `llama`: the example's greedy decoding, on a model with random weights.
#include "bench/harness/comparison.h"
#include "bench/harness/report.h"
#include "bench/inputs/llama_reference.h"
#include "bench/peers/raw_llama.h"
#include "examples/llama/engine.h"
#include "examples/llama/synthetic.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// Rounding the inputs of each product to bytes moves a logit by a few hundredths of their spread.
// A wrong computation would choose a token some four spreads below the best.
static const double TOLERANCE = 0.15;
enum {
  FIRST_TOKEN = 11,
  CHECKED = 3,
  DEFAULT_STEPS = 128
};

// The runners of one kind share the weights on the devices.
typedef struct decoding {
  bench_session *session;
  llama_model model;
  size_t steps;
  llama_engine *engine;
  bench_raw_llama *raw;
  // The reference's logits after each token, for the latest tokens checked.
  uint32_t checked[CHECKED];
  float *expected;
} decoding;

typedef struct decoder {
  decoding *problem;
  bool is_raw, runs_ahead;
  uint32_t tokens[1 + CHECKED];
} decoder;

static yoke_status start_step(const decoder *self, size_t step) {
  const decoding *problem = self->problem;
  if (step == 0)
    return self->is_raw
               ? bench_raw_llama_feed(problem->raw, *self->tokens)
               : llama_engine_feed(problem->engine, self->tokens, 1, 0, (llama_sampling){0});
  return self->is_raw ? bench_raw_llama_advance(problem->raw)
                      : llama_engine_advance(problem->engine);
}

static yoke_status decode(void *state) {
  decoder *self = state;
  const decoding *problem = self->problem;
  for (size_t started = 0, taken = 0; taken < problem->steps; taken++) {
    for (; started < problem->steps && started <= taken + self->runs_ahead; started++)
      BENCH_TRY(start_step(self, started));
    uint32_t token;
    const float *logits;
    BENCH_TRY(self->is_raw ? bench_raw_llama_take(problem->raw, &token)
                           : llama_engine_take(problem->engine, &token, &logits));
    if (taken < CHECKED)
      self->tokens[1 + taken] = token;
  }
  return YOKE_OK;
}

// How far the token's logit is below the best, over the logits' root mean square.
static double shortfall(const float *logits, size_t count, uint32_t token) {
  double best = logits[token], squares = 0;
  for (size_t i = 0; i < count; i++) {
    best = fmax(best, logits[i]);
    squares += (double)logits[i] * logits[i];
  }
  return (best - logits[token]) / sqrt(squares / (double)count);
}

static yoke_status check_tokens(void *state) {
  const decoder *self = state;
  decoding *problem = self->problem;
  size_t vocabulary = problem->model.shape.vocabulary;
  size_t count = BENCH_MIN(problem->steps, (size_t)CHECKED);
  if (memcmp(problem->checked, self->tokens, sizeof problem->checked) != 0) {
    memcpy(problem->checked, self->tokens, sizeof problem->checked);
    BENCH_TRY(bench_llama_reference(&problem->model, problem->checked, count, problem->expected));
  }
  for (size_t i = 0; i < count; i++) {
    uint32_t token = self->tokens[1 + i];
    if (token >= vocabulary ||
        !(shortfall(problem->expected + i * vocabulary, vocabulary, token) <= TOLERANCE))
      return bench_wrong("%s chose token %u in step %zu", self->is_raw ? "raw" : "yoke", token, i);
  }
  return YOKE_OK;
}

static yoke_status open_decoder(const void *shared, bool is_raw, bool runs_ahead,
                                bench_runner *out_runner) {
  decoding *problem = *(decoding *const *)shared;
  decoder *self = malloc(sizeof *self);
  *out_runner = (bench_runner){.state = self, .run = decode, .check = check_tokens, .close = free};
  if (!self)
    return bench_out_of_memory();
  *self = (decoder){problem, is_raw, runs_ahead, {FIRST_TOKEN}};
  if (!is_raw || problem->raw)
    return YOKE_OK;
  yoke_status status =
      bench_raw_llama_open(problem->session, &problem->model, problem->steps, &problem->raw);
  if (status != YOKE_OK) {
    bench_raw_llama_close(problem->raw);
    problem->raw = NULL;
  }
  return status;
}

#define OPENER(name, is_raw, runs_ahead)                                                           \
  static yoke_status name(const void *problem, bench_setup setup, bench_runner *out_runner) {      \
    (void)setup;                                                                                   \
    return open_decoder(problem, is_raw, runs_ahead, out_runner);                                  \
  }
OPENER(open_engine, false, true)
OPENER(open_synchronous_engine, false, false)
OPENER(open_raw, true, true)
OPENER(open_synchronous_raw, true, false)

static yoke_status run_comparison(decoding *self) {
  const char *name = self->session->options.shape ? self->session->options.shape : "smollm2-135m";
  json_t *report = self->session->report;
  BENCH_TRY(llama_model_synthesise(name, &self->model));
  if (self->steps > self->model.shape.context)
    return yoke_fail(YOKE_ERROR_INVALID, "--steps is over the model's context of %zu",
                     self->model.shape.context);
  if (!(self->expected = calloc(CHECKED * self->model.shape.vocabulary, sizeof *self->expected)))
    return bench_out_of_memory();
  BENCH_TRY(llama_engine_create(self->session->runtime, &self->model,
                                (llama_engine_options){.capacity = self->steps}, &self->engine));
  size_t bytes = llama_model_bytes_per_token(&self->model);
  bench_set_text(report, "shape", name);
  bench_set_count(report, "steps", self->steps);
  bench_set_count(report, "bytes_per_token", bytes);
  bench_comparison comparison = {
      .problem = &self,
      .open = open_engine,
      .peers = {{"raw", open_raw, false}, {"raw_synchronous", open_synchronous_raw, false}},
      .extra = {"synchronous_seconds", open_synchronous_engine, false},
      .rate_name = "gbytes_per_second",
      .work = (double)bytes * (double)self->steps};
  return bench_compare(self->session, &comparison);
}

static yoke_status run_llama(bench_session *session) {
  decoding self = {session, .steps = bench_or(session->options.steps, DEFAULT_STEPS)};
  yoke_status status = run_comparison(&self);
  llama_engine_free(self.engine);
  bench_raw_llama_close(self.raw);
  free(self.expected);
  llama_model_free(&self.model);
  return status;
}

const bench_workload bench_llama_workload = {
    .name = "llama",
    .summary = "Decodes tokens with a llama model of random Q4_0 weights.",
    .kind = BENCH_TIMED,
    .flags = {{"shape", LLAMA_SYNTHETIC_NAMES " (smollm2-135m)"}, {"steps", "the tokens (128)"}},
    .run = run_llama,
};
