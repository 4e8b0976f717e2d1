// yoke-llama, as its users run it.
#include "bench/inputs/llama_reference.h"
#include "tests/llama/specimen.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

static specimen made;
static char output[1 << 16], errors[sizeof output];

static void make_model(void) {
  made = specimen_make(&float_kind);
}

static void clean_up(void) {
  specimen_free(&made);
}

TestSuite(program, .init = make_model, .fini = clean_up);

static void read_stream(const char *name, char *text) {
  FILE *file = fopen(scratch_path(name), "rb");
  cr_assert_not_null(file);
  text[fread(text, 1, sizeof output - 1, file)] = 0;
  fclose(file);
}

// The words are for the shell, in which $M is the model.
static void run(int expected_status, const char *words) {
  specimen_save(&made, scratch_path("model.gguf"));
  char command[8192];
  snprintf(command, sizeof command,
           "M='%s'; YOKE_DEVICES=portable YOKE_CACHE=\"$TEST_TMPDIR/cache\" timeout 200 "
           "examples/llama/yoke-llama >\"$M.out\" 2>\"$M.err\" %s",
           scratch_path("model.gguf"), words);
  int status = system(command);
  read_stream("model.gguf.out", output);
  read_stream("model.gguf.err", errors);
  cr_assert(WIFEXITED(status) && WEXITSTATUS(status) == expected_status, "%s: %s", words, errors);
}

Test(program, greedy_tokens_are_those_of_the_reference) {
  enum {
    PROMPT = 3,
    TOTAL = 12
  };
  static float logits[TOTAL][SPECIMEN_VOCABULARY];
  uint32_t tokens[TOTAL];
  run(0, "-m $M -p Hi! -n 9 --print tokens");
  cr_assert(strncmp(output, "72 105 33\n", 10) == 0, "%s", output);
  char *next = output;
  for (size_t i = 0; i < TOTAL; i++)
    tokens[i] = (uint32_t)strtoul(next, &next, 10);
  cr_assert_str_eq(next, "\n");
  OK(bench_llama_reference(&made.truth, tokens, TOTAL, logits[0]));
  char text[TOTAL] = "";
  for (size_t i = PROMPT; i < TOTAL; i++) {
    for (size_t other = 0; other < SPECIMEN_VOCABULARY; other++)
      cr_assert_leq(logits[i - 1][other], logits[i - 1][tokens[i]]);
    cr_assert(tokens[i] && tokens[i] < 256, "token %u is not one byte of text", tokens[i]);
    text[i - PROMPT] = (char)tokens[i];
  }
  run(0, "-m $M -p Hi! -n 9");
  cr_assert_str_eq(output, strncat(text, "\n", 2));

  run(0, "-m $M -p Hi! -n 1 --print logits");
  next = output;
  for (size_t i = 0; i < SPECIMEN_VOCABULARY; i++) {
    double logit = strtod(next, &next);
    cr_assert_float_eq(logit, logits[PROMPT - 1][i], 0.01);
  }
}

Test(program, a_seed_fixes_the_sample) {
  run(0, "-m $M -p a -n 8 --print tokens --temperature 2 --seed 1");
  char *first = strdup(output);
  run(0, "-m $M -p a -n 8 --print tokens --temperature 2 --seed 1");
  cr_assert_str_eq(output, first);
  run(0, "-m $M -p a -n 8 --print tokens --temperature 2 --seed 2");
  cr_assert_str_neq(output, first);
  free(first);
}

Test(program, an_end_token_stops_the_text) {
  run(0, "-m $M -p a -n 1 --print tokens");
  uint32_t first = (uint32_t)strtoul(strchr(output, '\n'), NULL, 10);
  memcpy(specimen_after(&made, "eos_token_id") + 4, &first, sizeof first);
  run(0, "-m $M -p a -n 50");
  CONTAINS(errors, " 0 decoded");
}

Test(program, the_context_bounds_the_prompt_and_the_text) {
  run(0, "-m $M -p $(printf %099d 0) -n 50");
  CONTAINS(errors, " 1 decoded");
  CONTAINS(errors, "context of 100 tokens is full");
  run(2, "-m $M -p $(printf %0101d 0)");
  CONTAINS(errors, "the prompt has 101 tokens, and the model's context is 100");
}

Test(program, weights_that_are_not_numbers_are_named) {
  memset(made.bytes + made.size - sizeof(float), 0xFF, sizeof(float));
  run(2, "-m $M -p a");
  CONTAINS(errors, "the logits are not finite");
}

Test(program, a_failed_write_is_an_error) {
  run(1, "-m $M -p a -n 0 --print tokens >/dev/full");
  CONTAINS(errors, "No space left");
}

Test(program, bad_usage_and_input_exit_with_2) {
  const char *const cases[][2] = {
      {"", "give either -m"},
      {"-m $M", "give a prompt"},
      {"-m $M -p ''", "the prompt is empty"},
      {"-m $M -p two words", "'words' is not a flag"},
      {"-m $M -p a --top-k 3", "'--top-k' is not a flag"},
      {"-m $M -p", "-p needs a value"},
      {"-m $M -p a -n -1", "-n takes a whole number, not '-1'"},
      {"-m $M -p a --temperature 0,7", "not '0,7'"},
      {"-m $M -p a --print json", "not 'json'"},
      {"-m $M.absent -p a", ".absent: No such file"},
      {"--synthetic gpt", "no synthetic model 'gpt'"},
  };
  for (size_t i = 0; i < LLAMA_COUNT(cases); i++) {
    run(2, cases[i][0]);
    CONTAINS(errors, cases[i][1]);
    cr_assert_str_empty(output);
  }
  made.size--;
  run(2, "-m $M -p a");
  CONTAINS(errors, "model.gguf: the file is truncated");
}
