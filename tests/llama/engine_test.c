// The kernels and graphs against a plain computation from the numbers that went into the file. PoCL
// runs the CPU kernels and rusticl the GPU ones, or the device that YOKE_DEVICES names.
#include "bench/inputs/llama_reference.h"
#include "examples/llama/engine.h"
#include "tests/llama/specimen.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
  DECODED = 4,
  MAX_TOKENS = 512,
  TWO_BATCHES = 135 // The second is short.
};

static specimen made;
static double tolerance;
static gguf_file file;
static llama_model model;
static yoke_runtime *runtime;
static llama_engine *engine;
static uint32_t tokens[MAX_TOKENS];

static void close_engine(void) {
  llama_engine_free(engine);
  llama_model_free(&model);
  gguf_close(&file);
  specimen_free(&made);
  engine = NULL;
  made = (specimen){0};
}

static void close_all(void) {
  close_engine();
  yoke_runtime_release(runtime);
}

TestSuite(engine, .fini = close_all);

static void open_runtime(yoke_runtime_options options) {
  char cache[4096];
  snprintf(cache, sizeof cache, "%s/cache", getenv("TEST_TMPDIR"));
  options.cache_path = cache;
  OK(yoke_runtime_create(&options, &runtime));
}

static void open_engine(const specimen_kind *kind, size_t prompt_length, size_t capacity) {
  made = specimen_make(kind);
  // The keys and values are halves, and the inputs of quantised matrices bytes.
  tolerance = kind->layer_types[LLAMA_QUERY] == LLAMA_F16 ? 0.002 : 0.05;
  specimen_save(&made, scratch_path("model.gguf"));
  OK(gguf_open(scratch_path("model.gguf"), &file));
  OK(llama_model_load(&file, &model));
  OK(llama_engine_create(runtime, &model, (llama_engine_options){capacity, prompt_length, true},
                         &engine));
}

// The length of the difference over the length of `expected`.
static double error_of(const float *logits, const float *expected) {
  double difference = 0, length = 0;
  for (size_t i = 0; i < SPECIMEN_VOCABULARY; i++) {
    difference += pow(logits[i] - expected[i], 2);
    length += pow(expected[i], 2);
  }
  return sqrt(difference / length);
}

static uint32_t likeliest(const float *logits) {
  uint32_t best = 0;
  for (uint32_t i = 0; i < SPECIMEN_VOCABULARY; i++)
    best = logits[i] > logits[best] ? i : best;
  return best;
}

// Feeds a prompt, decodes with a step always in flight, and compares every step's logits.
static void check_text(size_t prompt_length) {
  static float logits[1 + DECODED][SPECIMEN_VOCABULARY], expected[MAX_TOKENS][SPECIMEN_VOCABULARY];
  for (size_t i = 0; i < prompt_length; i++)
    tokens[i] = (uint32_t)((i * i * 37 + 5) % SPECIMEN_VOCABULARY);
  OK(llama_engine_feed(engine, tokens, prompt_length, 0, (llama_sampling){0}));
  for (size_t step = 0; step <= DECODED; step++) {
    const float *taken;
    if (step < DECODED)
      OK(llama_engine_advance(engine));
    OK(llama_engine_take(engine, &tokens[prompt_length + step], &taken));
    cr_assert_eq(tokens[prompt_length + step], likeliest(taken));
    memcpy(logits[step], taken, sizeof *logits);
  }
  OK(bench_llama_reference(&made.truth, tokens, prompt_length + DECODED, expected[0]));
  for (size_t step = 0; step <= DECODED; step++) {
    double error = error_of(logits[step], expected[prompt_length - 1 + step]);
    cr_assert_leq(error, tolerance, "the logits of step %zu are off by %g", step, error);
  }
}

static void check_model(const specimen_kind *kind, size_t prompt_length) {
  close_engine();
  open_engine(kind, prompt_length, prompt_length + DECODED);
  check_text(prompt_length);
  FAILS(llama_engine_advance(engine), YOKE_ERROR_INVALID, "the cache holds");
}

// The table's type needs no build of its own.
static void check_each_table_type(size_t prompt_length) {
  const llama_type types[] = {LLAMA_Q4_0, LLAMA_Q8_0, LLAMA_Q6_K, LLAMA_F32, LLAMA_BF16,
                              LLAMA_Q4_1, LLAMA_Q5_0, LLAMA_Q5_1, LLAMA_Q5_K};
  specimen_kind kind = quantised_kind;
  for (size_t i = 0; i < LLAMA_COUNT(types); i++) {
    kind.embedding_type = types[i];
    check_model(&kind, i ? 2 : prompt_length);
  }
}

static yoke_device_totals totals_of(size_t device) {
  yoke_profile *profile;
  yoke_device_totals totals = {0};
  OK(yoke_runtime_profile(runtime, &profile));
  OK(yoke_profile_device(profile, device, &totals));
  yoke_profile_release(profile);
  return totals;
}

// The bytes that go to two devices for one more token.
static uint64_t bytes_for_a_token(void) {
  uint64_t before = totals_of(0).bytes_in + totals_of(1).bytes_in;
  uint32_t token;
  const float *logits;
  OK(llama_engine_advance(engine));
  OK(llama_engine_take(engine, &token, &logits));
  return totals_of(0).bytes_in + totals_of(1).bytes_in - before;
}

Test(engine, float_weights_on_a_processor) {
  open_runtime((yoke_runtime_options){.devices = "portable"});
  check_model(&float_kind, TWO_BATCHES);
}

Test(engine, quantised_weights_on_a_processor) {
  open_runtime((yoke_runtime_options){.devices = "portable"});
  check_each_table_type(TWO_BATCHES);
  check_model(&biased_kind, TWO_BATCHES);
}

// PoCL reads its flags once, so each of these is a case of its own.
static void check_with_fewer_instructions(const char *flags) {
  if (!is_long_run())
    cr_skip_test("it builds all the kernels again; set YOKE_TEST_LONG=1");
  setenv("POCL_EXTRA_BUILD_FLAGS", flags, true);
  OK(yoke_runtime_create(&(yoke_runtime_options){.devices = "portable", .cache_path = "off"},
                         &runtime));
  check_model(&quantised_kind, TWO_BATCHES);
  check_model(&biased_kind, TWO_BATCHES);
}

Test(engine, without_vnni) {
  check_with_fewer_instructions("-DKINDS=2");
}

Test(engine, without_avx512) {
  check_with_fewer_instructions("-DKINDS=1");
}

Test(engine, without_avx2) {
  check_with_fewer_instructions("-DKINDS=0");
}

static void open_work_group_device(void) {
  const char *devices = getenv("YOKE_DEVICES");
  open_runtime((yoke_runtime_options){.devices = devices ? devices : "rusticl"});
}

Test(engine, float_weights_in_work_groups) {
  open_work_group_device();
  check_model(&float_kind, 3);
}

Test(engine, quantised_weights_in_work_groups) {
  open_work_group_device();
  check_model(&quantised_kind, 3);
  check_model(&biased_kind, 3);
}

Test(engine, attention_in_work_groups_over_several_rounds) {
  if (!is_long_run())
    cr_skip_test("it is slow on rusticl; set YOKE_TEST_LONG=1");
  open_work_group_device();
  check_each_table_type(400);
}

// The decoded tokens' attention is shared by work-groups, and the last batch is short.
Test(engine, long_prompts_on_tensor_cores) {
  if (yoke_runtime_create(&(yoke_runtime_options){.devices = "nvidia", .cache_path = "off"},
                          &runtime) != YOKE_OK)
    cr_skip_test("there is no NVIDIA GPU");
  check_model(&quantised_kind, 301);
  check_model(&biased_kind, 301);
  check_model(&float_kind, 301);
}

Test(engine, a_model_that_fits_neither_of_two_platforms_is_spread) {
  const uint64_t limit = 1400 << 10;
  open_runtime((yoke_runtime_options){.devices = "portable,rusticl", .memory_limit = limit});
  open_engine(&quantised_kind, 3, 32);
  check_text(3);
  size_t weight_bytes = llama_model_bytes_per_token(&model);
  cr_assert_gt(weight_bytes, limit);
  for (size_t i = 0; i < 3; i++) // The plan settles.
    bytes_for_a_token();
  for (size_t i = 0; i < 20; i++) // Streaming would upload the excess each time.
    cr_assert_lt(bytes_for_a_token(), (weight_bytes - limit) / 4, "weights moved for token %zu", i);
  check_text(3);
  for (size_t i = 0; i < 2; i++)
    cr_assert(totals_of(i).nodes && totals_of(i).peak_bytes <= limit);
}

Test(engine, tokens_come_as_often_as_the_temperature_says) {
  enum {
    DRAWS = 1000
  };
  const float temperature = 0.5F;
  double counts[SPECIMEN_VOCABULARY] = {0}, total = 0, deviation = 0, rare_count = 0, rare_mean = 0;
  const float *logits;
  open_runtime((yoke_runtime_options){.devices = "portable"});
  open_engine(&float_kind, 1, 1);
  for (uint32_t seed = 0, token; seed < DRAWS; seed++, counts[token]++) {
    OK(llama_engine_feed(engine, tokens, 1, 0, (llama_sampling){temperature, seed}));
    OK(llama_engine_take(engine, &token, &logits));
  }
  for (size_t i = 0; i < SPECIMEN_VOCABULARY; i++)
    total += expf(logits[i] / temperature);
  // Pearson's test, with the rare tokens as one.
  double classes = 0;
  for (size_t i = 0; i < SPECIMEN_VOCABULARY; i++) {
    double mean = DRAWS * expf(logits[i] / temperature) / total;
    if (mean < 5) {
      rare_count += counts[i];
      rare_mean += mean;
    } else {
      deviation += pow(counts[i] - mean, 2) / mean;
      classes++;
    }
  }
  deviation += pow(rare_count - rare_mean, 2) / rare_mean;
  cr_assert_gt(classes, 10);
  cr_assert_lt(deviation, classes + 4 * sqrt(2 * classes));
}
