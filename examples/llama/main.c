// yoke-llama: continues a text with a llama model. See docs/llama.md.
#include "examples/llama/engine.h"
#include "examples/llama/options.h"
#include "examples/llama/parts.h"
#include "examples/llama/synthetic.h"
#include "examples/llama/tokeniser.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

typedef struct session {
  llama_options options;
  gguf_file file;
  llama_model model;
  llama_tokeniser *tokeniser; // NULL for a synthetic model.
  uint32_t *prompt;
  size_t prompt_length;
  yoke_runtime *runtime;
  llama_engine *engine;
} session;

static yoke_status load_file(session *self) {
  LLAMA_TRY(gguf_open_parts(self->options.path, &self->file));
  LLAMA_TRY(llama_model_load(&self->file, &self->model));
  LLAMA_TRY(llama_tokeniser_load(&self->file, &self->tokeniser));
  if (llama_tokeniser_size(self->tokeniser) != self->model.shape.vocabulary)
    return llama_refuse("the tokeniser has %zu tokens, and the embedding %zu",
                        llama_tokeniser_size(self->tokeniser), self->model.shape.vocabulary);
  return YOKE_OK;
}

// With no vocabulary, each byte of the prompt is a token and the output is numbers.
static yoke_status load_synthetic(session *self) {
  if (self->options.output == LLAMA_PRINT_TEXT)
    self->options.output = LLAMA_PRINT_TOKENS;
  self->prompt_length = strlen(self->options.prompt);
  if (!(self->prompt = calloc(self->prompt_length + 1, sizeof *self->prompt)))
    return llama_out_of_memory();
  for (size_t i = 0; i < self->prompt_length; i++)
    self->prompt[i] = (uint8_t)self->options.prompt[i];
  return llama_model_synthesise(self->options.synthetic, &self->model);
}

static yoke_status load(session *self) {
  if (self->options.synthetic)
    return load_synthetic(self);
  yoke_status status = load_file(self);
  if (status != YOKE_OK)
    return yoke_fail(status, "%s: %s", self->options.path, yoke_last_error());
  return llama_encode(self->tokeniser, llama_text_of(self->options.prompt), &self->prompt,
                      &self->prompt_length);
}

static yoke_status flush(void) {
  return fflush(stdout) == 0 && !ferror(stdout)
             ? YOKE_OK
             : yoke_fail(YOKE_ERROR_SYSTEM, "cannot write the output: %s", strerror(errno));
}

static yoke_status print_step(const session *self, size_t step, uint32_t token,
                              const float *logits) {
  char bytes[LLAMA_MAX_TOKEN_BYTES];
  size_t vocabulary = self->model.shape.vocabulary;
  if (self->options.output == LLAMA_PRINT_TEXT)
    fwrite(bytes, 1, llama_decode(self->tokeniser, token, bytes), stdout);
  else if (self->options.output == LLAMA_PRINT_TOKENS)
    printf("%s%" PRIu32, step ? " " : "", token);
  else
    for (size_t i = 0; i < vocabulary; i++)
      printf("%.9g%c", logits[i], i + 1 < vocabulary ? ' ' : '\n');
  return flush();
}

static double now(void) {
  return (double)uv_hrtime() * 1e-9;
}

// Makes up to `limit` tokens, the first of them from the prompt's logits. Each step is started
// before the one that it follows has ended.
static yoke_status generate(session *self, size_t limit) {
  double start = now(), prompt_end = start;
  LLAMA_TRY(llama_engine_feed(self->engine, self->prompt, self->prompt_length, 0,
                              self->options.sampling));
  size_t decoded = 0;
  for (;; decoded++) {
    uint32_t token;
    const float *logits;
    bool is_last = decoded + 1 == limit;
    if (!is_last)
      LLAMA_TRY(llama_engine_advance(self->engine));
    LLAMA_TRY(llama_engine_take(self->engine, &token, &logits));
    prompt_end = decoded ? prompt_end : now();
    LLAMA_TRY(print_step(self, decoded, token, logits));
    if (is_last || (self->tokeniser && llama_is_end(self->tokeniser, token)))
      break;
  }
  if (self->options.output != LLAMA_PRINT_LOGITS)
    putchar('\n');
  LLAMA_TRY(flush());
  fprintf(stderr, "%zu prompt tokens in %.3f s, with builds and uploads; %zu decoded at %.1f/s\n",
          self->prompt_length, prompt_end - start, decoded, (double)decoded / (now() - prompt_end));
  if (decoded + 1 == limit && limit < self->options.tokens)
    fprintf(stderr, "The model's context of %zu tokens is full.\n", self->model.shape.context);
  return YOKE_OK;
}

static yoke_status run(session *self) {
  if (self->options.help || self->options.version) {
    fputs(self->options.help ? llama_usage : "yoke-llama " YOKE_VERSION "\n", stdout);
    return flush();
  }
  LLAMA_TRY(load(self));
  size_t length = self->prompt_length, context = self->model.shape.context;
  if (length == 0)
    return llama_refuse("the prompt is empty");
  if (length > context)
    return llama_refuse("the prompt has %zu tokens, and the model's context is %zu", length,
                        context);
  for (size_t i = 0; i < length && self->options.output == LLAMA_PRINT_TOKENS; i++)
    printf("%" PRIu32 "%c", self->prompt[i], i + 1 < length ? ' ' : '\n');
  // The last token that is made needs no place in the cache.
  size_t limit = LLAMA_MIN(self->options.tokens, context - length + 1);
  if (limit == 0)
    return flush();
  LLAMA_TRY(yoke_runtime_create(NULL, &self->runtime));
  llama_engine_options sizes = {length + limit - 1, length,
                                self->options.output == LLAMA_PRINT_LOGITS};
  LLAMA_TRY(llama_engine_create(self->runtime, &self->model, sizes, &self->engine));
  return generate(self, limit);
}

int main(int count, char **words) {
  session self = {0};
  yoke_status status = llama_parse_options(count, words, &self.options);
  if (status == YOKE_OK)
    status = run(&self);
  if (status != YOKE_OK)
    fprintf(stderr, "yoke-llama: %s\n", yoke_last_error());
  llama_engine_free(self.engine);
  yoke_runtime_release(self.runtime);
  free(self.prompt);
  llama_tokeniser_free(self.tokeniser);
  llama_model_free(&self.model);
  gguf_close(&self.file);
  return status == YOKE_OK ? 0 : status == YOKE_ERROR_INVALID ? 2 : 1;
}
