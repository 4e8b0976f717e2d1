// Workload `llama`: the example's greedy decoding or its prompt, on a model with random weights.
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
  // The first step feeds `fed` tokens, after a context that is in the cache.
  size_t context, fed;
  uint32_t *text;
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
    return self->is_raw ? bench_raw_llama_feed(problem->raw, *self->tokens)
                        : llama_engine_feed(problem->engine, problem->text + problem->context,
                                            problem->fed, problem->context, (llama_sampling){0});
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

static bool starts_from_nothing(const decoding *problem) {
  return problem->context + problem->fed == 1;
}

static yoke_status feed_and_take(decoding *self, size_t first, size_t count, uint32_t *out_token,
                                 const float **out_logits) {
  BENCH_TRY(llama_engine_feed(self->engine, self->text + first, count, first, (llama_sampling){0}));
  return llama_engine_take(self->engine, out_token, out_logits);
}

// The host would take hours over a long text. So it checks the first steps of an engine that takes
// the tokens one by one, and that engine gives the logits after the last.
static yoke_status expect_after_text(decoding *self) {
  size_t length = self->context + self->fed, vocabulary = self->model.shape.vocabulary;
  BENCH_TRY(bench_llama_reference(&self->model, self->text, BENCH_MIN(length, (size_t)CHECKED),
                                  self->expected));
  BENCH_TRY(llama_engine_create(self->session->runtime, &self->model,
                                (llama_engine_options){length, 1, true}, &self->engine));
  for (size_t i = 0; i < length; i++) {
    uint32_t token;
    const float *logits;
    BENCH_TRY(feed_and_take(self, i, 1, &token, &logits));
    if (i < CHECKED &&
        !(shortfall(self->expected + i * vocabulary, vocabulary, token) <= TOLERANCE))
      return bench_wrong("one by one, yoke chose token %u in step %zu", token, i);
    if (i + 1 == length)
      memcpy(self->expected, logits, vocabulary * sizeof *logits);
  }
  llama_engine_free(self->engine);
  self->engine = NULL;
  return YOKE_OK;
}

static yoke_status check_tokens(void *state) {
  const decoder *self = state;
  decoding *problem = self->problem;
  size_t vocabulary = problem->model.shape.vocabulary;
  size_t count = starts_from_nothing(problem) ? BENCH_MIN(problem->steps, (size_t)CHECKED) : 1;
  if (starts_from_nothing(problem) &&
      memcmp(problem->checked, self->tokens, sizeof problem->checked) != 0) {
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
  if (!starts_from_nothing(problem))
    return yoke_fail(YOKE_ERROR_NO_DEVICE, "it takes no prompt and no context");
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

static yoke_status open_problem(decoding *self) {
  const llama_shape *shape = &self->model.shape;
  size_t length = self->context + self->fed, capacity = length + self->steps - 1;
  if (capacity > shape->context)
    return yoke_fail(YOKE_ERROR_INVALID, "the %zu tokens are over the model's context of %zu",
                     capacity, shape->context);
  self->expected = calloc(CHECKED * shape->vocabulary, sizeof *self->expected);
  self->text = calloc(length, sizeof *self->text);
  if (!self->expected || !self->text)
    return bench_out_of_memory();
  for (size_t i = 0; i < length; i++)
    self->text[i] = (uint32_t)((FIRST_TOKEN + i * i * 7919) % shape->vocabulary);
  if (!starts_from_nothing(self))
    BENCH_TRY(expect_after_text(self));
  llama_engine_options sizes = {capacity, self->fed > 1 ? self->fed : self->context, false};
  BENCH_TRY(llama_engine_create(self->session->runtime, &self->model, sizes, &self->engine));
  return self->context ? feed_and_take(self, 0, self->context, &(uint32_t){0}, &(const float *){0})
                       : YOKE_OK;
}

static yoke_status time_prompt(decoding *self) {
  json_t *report = self->session->report;
  BENCH_TRY(
      bench_compare(self->session, &(bench_comparison){.problem = &self, .open = open_engine}));
  bench_set_count(report, "prompt", self->fed);
  bench_set_number(report, "tokens_per_second",
                   (double)self->fed / json_number_value(json_object_get(report, "seconds")));
  return YOKE_OK;
}

static yoke_status run_comparison(decoding *self) {
  const bench_options *options = &self->session->options;
  const char *name = options->shape ? options->shape : "smollm2-135m";
  json_t *report = self->session->report;
  if (options->prompt && (options->steps || options->peers))
    return yoke_fail(YOKE_ERROR_INVALID, "--prompt decodes nothing, so it has no steps or peers");
  BENCH_TRY(llama_model_synthesise(name, &self->model));
  BENCH_TRY(open_problem(self));
  bench_set_text(report, "shape", name);
  if (self->context)
    bench_set_count(report, "context", self->context);
  if (options->prompt)
    return time_prompt(self);
  size_t bytes = llama_model_bytes_per_token(&self->model);
  const llama_shape *shape = &self->model.shape;
  size_t cached = self->context * shape->layers * shape->key_heads * shape->head * 2 * 2;
  bench_set_count(report, "steps", self->steps);
  bench_set_count(report, "bytes_per_token", bytes);
  bench_comparison comparison = {
      .problem = &self,
      .open = open_engine,
      .peers = {{"raw", open_raw, false}, {"raw_synchronous", open_synchronous_raw, false}},
      .extra = {"synchronous_seconds", open_synchronous_engine, false},
      .rate_name = "gbytes_per_second",
      .work = (double)(bytes + cached) * (double)self->steps};
  return bench_compare(self->session, &comparison);
}

static yoke_status run_llama(bench_session *session) {
  const bench_options *options = &session->options;
  decoding self = {session, .steps = options->prompt ? 1 : bench_or(options->steps, DEFAULT_STEPS),
                   .context = options->context, .fed = bench_or(options->prompt, 1)};
  yoke_status status = run_comparison(&self);
  llama_engine_free(self.engine);
  bench_raw_llama_close(self.raw);
  free(self.expected);
  free(self.text);
  llama_model_free(&self.model);
  return status;
}

const bench_workload bench_llama_workload = {
    .name = "llama",
    .summary = "Decodes tokens with a llama model of random Q4_0 weights.",
    .kind = BENCH_TIMED,
    .flags = {{"shape", LLAMA_SYNTHETIC_NAMES " (smollm2-135m)"},
              {"steps", "the tokens (128)"},
              {"prompt", "time a prompt of this many tokens instead"},
              {"context", "the tokens that are in the cache beforehand (0)"}},
    .run = run_llama,
};
