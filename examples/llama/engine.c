#include "examples/llama/engine.h"

#include <stdlib.h>
#include <string.h>

typedef struct route {
  llama_pass pass;
  yoke_kernel **kernels;
  yoke_buffer *activations[LLAMA_ACTIVATIONS];
  yoke_graph *graph;
} route;

typedef struct step {
  yoke_run *run;
  llama_state state;
  float *logits;
} step;

struct llama_engine {
  yoke_runtime *runtime;
  route prompt, decode;
  yoke_buffer **buffers; // The arrays that the passes share, by their numbers.
  size_t position;       // Where the next step puts its token.
  // A ring, and its counts. Only the host function touches the second.
  step steps[LLAMA_MAX_STEPS];
  size_t started, delivered, taken;
};

static yoke_status create_buffer(llama_engine *self, const llama_array *array,
                                 yoke_buffer **out_buffer) {
  yoke_buffer_options options = {.name = array->name.string};
  return array->weights ? yoke_buffer_wrap(self->runtime, (void *)array->weights, array->bytes,
                                           &options, out_buffer)
                        : yoke_buffer_create(self->runtime, array->bytes, &options, out_buffer);
}

static yoke_status create_shared(llama_engine *self, const llama_pass *pass) {
  if (!(self->buffers = calloc(pass->array_count, sizeof *self->buffers)))
    return llama_out_of_memory();
  for (size_t i = LLAMA_ACTIVATIONS; i < pass->array_count; i++)
    LLAMA_TRY(create_buffer(self, &pass->arrays[i], &self->buffers[i]));
  return YOKE_OK;
}

static yoke_status add_launch(llama_engine *self, route *way, const llama_launch *described) {
  yoke_arg args[LLAMA_MAX_OPERANDS];
  for (size_t i = 0; i < described->operand_count; i++) {
    size_t array = described->operands[i].array;
    args[i] = yoke_whole(array < LLAMA_ACTIVATIONS ? way->activations[array] : self->buffers[array],
                         described->operands[i].mode);
  }
  yoke_launch launch = {
      .kernel = way->kernels[described->kernel],
      .range = {.global = {1, described->tokens, described->groups}, .work = described->work},
      .args = args,
      .arg_count = described->operand_count};
  return yoke_graph_launch(way->graph, &launch, NULL);
}

static size_t logit_bytes(const llama_engine *self) {
  return self->decode.pass.arrays[LLAMA_LOGITS].bytes;
}

// Its calls are in order, since the next step writes the state that it reads.
static yoke_status deliver(void *user, void *const *args) {
  llama_engine *self = user;
  step *slot = &self->steps[self->delivered++ % LLAMA_MAX_STEPS];
  slot->state = *(const llama_state *)args[0];
  if (slot->logits)
    memcpy(slot->logits, args[1], logit_bytes(self));
  return YOKE_OK;
}

static yoke_status record(llama_engine *self, route *way) {
  const llama_kernel *kernels = way->pass.kernels;
  if (!(way->kernels = calloc(way->pass.kernel_count, sizeof *way->kernels)))
    return llama_out_of_memory();
  for (size_t i = 0; i < way->pass.kernel_count; i++)
    LLAMA_TRY(yoke_kernel_create_variants(self->runtime, kernels[i].name, kernels[i].variants,
                                          LLAMA_VARIANTS, &way->kernels[i]));
  for (size_t i = 0; i < LLAMA_ACTIVATIONS; i++)
    LLAMA_TRY(create_buffer(self, &way->pass.arrays[i], &way->activations[i]));
  LLAMA_TRY(yoke_graph_create(self->runtime, &way->graph));
  for (size_t i = 0; i < way->pass.launch_count; i++)
    LLAMA_TRY(add_launch(self, way, &way->pass.launches[i]));
  yoke_arg results[] = {yoke_whole(self->buffers[LLAMA_STATE], YOKE_READ),
                        yoke_whole(way->activations[LLAMA_LOGITS], YOKE_READ)};
  return yoke_graph_host(way->graph, deliver, self, results, self->steps->logits ? 2 : 1, NULL);
}

yoke_status llama_engine_create(yoke_runtime *runtime, const llama_model *model,
                                llama_engine_options options, llama_engine **out_engine) {
  llama_engine *self = *out_engine = calloc(1, sizeof *self);
  if (!self)
    return llama_out_of_memory();
  self->runtime = runtime;
  // Equal batches leave the least of the last one idle.
  size_t before_last = options.prompt_length ? options.prompt_length - 1 : 0;
  size_t batch = before_last / (before_last / LLAMA_MAX_BATCH + 1) + 1;
  LLAMA_TRY(llama_pass_describe(model, batch, options.capacity, &self->prompt.pass));
  LLAMA_TRY(llama_pass_describe(model, 1, options.capacity, &self->decode.pass));
  for (size_t i = 0; i < LLAMA_MAX_STEPS && options.keeps_logits; i++)
    if (!(self->steps[i].logits = malloc(logit_bytes(self))))
      return llama_out_of_memory();
  LLAMA_TRY(create_shared(self, &self->decode.pass));
  LLAMA_TRY(record(self, &self->prompt));
  return record(self, &self->decode);
}

static void free_route(route *way) {
  yoke_graph_release(way->graph);
  for (size_t i = 0; i < LLAMA_ACTIVATIONS; i++)
    yoke_buffer_release(way->activations[i]);
  for (size_t i = 0; way->kernels && i < way->pass.kernel_count; i++)
    yoke_kernel_release(way->kernels[i]);
  free(way->kernels);
  llama_pass_free(&way->pass);
}

void llama_engine_free(llama_engine *engine) {
  if (!engine)
    return;
  for (step *slot = engine->steps; slot < engine->steps + LLAMA_MAX_STEPS; slot++) {
    if (slot->run) {
      yoke_run_cancel(slot->run);
      yoke_run_wait(slot->run, YOKE_FOREVER);
    }
    yoke_run_release(slot->run);
  }
  for (size_t i = 0; i < LLAMA_MAX_STEPS; i++)
    free(engine->steps[i].logits);
  for (size_t i = 0; engine->buffers && i < engine->decode.pass.array_count; i++)
    yoke_buffer_release(engine->buffers[i]);
  free_route(&engine->prompt);
  free_route(&engine->decode);
  free(engine->buffers);
  free(engine);
}

static yoke_status start_step(llama_engine *self, const route *way, size_t count) {
  if (self->position + count > way->pass.capacity)
    return llama_refuse("the cache holds %zu positions, not %zu", way->pass.capacity,
                        self->position + count);
  LLAMA_TRY(yoke_graph_submit(way->graph, NULL, &self->steps[self->started % LLAMA_MAX_STEPS].run));
  self->started++;
  self->position += count;
  return YOKE_OK;
}

yoke_status llama_engine_feed(llama_engine *engine, const uint32_t *tokens, size_t count,
                              size_t position, llama_sampling sampling) {
  const route *way = count > 1 ? &engine->prompt : &engine->decode;
  yoke_buffer *buffer = engine->buffers[LLAMA_STATE];
  engine->position = position;
  for (size_t done = 0; done < count; done += way->pass.batch) {
    uint32_t unwanted_token;
    const float *unwanted_logits;
    if (done)
      LLAMA_TRY(llama_engine_take(engine, &unwanted_token, &unwanted_logits));
    size_t part = LLAMA_MIN(count - done, way->pass.batch);
    void *state;
    LLAMA_TRY(yoke_host_acquire(buffer, yoke_all(), YOKE_DISCARD, &state));
    *(llama_state *)state =
        llama_pass_start(&way->pass, tokens + done, part, engine->position, sampling);
    LLAMA_TRY(yoke_host_release(buffer, yoke_all(), YOKE_DISCARD));
    LLAMA_TRY(start_step(engine, way, part));
  }
  return YOKE_OK;
}

yoke_status llama_engine_advance(llama_engine *engine) {
  return start_step(engine, &engine->decode, 1);
}

yoke_status llama_engine_take(llama_engine *engine, uint32_t *out_token, const float **out_logits) {
  step *slot = &engine->steps[engine->taken++ % LLAMA_MAX_STEPS];
  yoke_status status = yoke_run_wait(slot->run, YOKE_FOREVER);
  yoke_run_release(slot->run);
  slot->run = NULL;
  *out_logits = slot->logits;
  return status == YOKE_OK ? llama_pass_choice(&slot->state, out_token) : status;
}
