#include "examples/llama/pass.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// These follow the kernels' layouts.
enum {
  TILE = 32,
  PACKED_BLOCK_BYTES = 176,
  LAUNCHES_PER_LAYER = 5
};

static size_t add_array(llama_pass *pass, llama_text name, size_t bytes, const void *weights) {
  pass->arrays[pass->array_count] = (llama_array){llama_show(name), bytes, weights};
  return pass->array_count++;
}

static void add_activations(llama_pass *pass) {
  const llama_shape *shape = &pass->model->shape;
  size_t queries = shape->heads * shape->head, batch = pass->batch;
  const struct {
    const char *name;
    size_t bytes;
  } activations[LLAMA_ACTIVATIONS] = {
      [LLAMA_CANDIDATES] = {"candidates",
                            (shape->vocabulary + TILE - 1) / TILE * 2 * sizeof(float)},
      [LLAMA_LOGITS] = {"logits", shape->vocabulary * sizeof(float)},
      [LLAMA_RESIDUAL] = {"residual", batch * shape->width * sizeof(float)},
      [LLAMA_NORMED] = {"normed", batch * shape->width / TILE * PACKED_BLOCK_BYTES},
      [LLAMA_QUERIES] = {"queries", batch * queries * sizeof(float)},
      [LLAMA_ATTENDED] = {"attended", batch * queries / TILE * PACKED_BLOCK_BYTES},
      [LLAMA_SHARES] = {"shares of attention", llama_share_bytes(shape)},
      [LLAMA_ARRIVALS] = {"arrivals", shape->heads * sizeof(uint32_t)},
      [LLAMA_EXPANDED] = {"expanded", batch * shape->hidden / TILE * PACKED_BLOCK_BYTES},
  };
  for (size_t i = 0; i < LLAMA_ACTIVATIONS; i++)
    add_array(pass, llama_text_of(activations[i].name), activations[i].bytes, NULL);
}

static void add_tables(llama_pass *pass) {
  const llama_model *model = pass->model;
  float *next = pass->rotations;
  for (size_t position = 0; position < pass->capacity; position++)
    for (size_t pair = 0; pair < model->shape.head / 2; pair++) {
      *next++ = (float)cos((double)position * model->frequencies[pair]);
      *next++ = (float)sin((double)position * model->frequencies[pair]);
    }
  add_array(pass, llama_text_of("state"), sizeof(llama_state), NULL);
  add_array(pass, llama_text_of("rotations"), (size_t)(next - pass->rotations) * sizeof *next,
            pass->rotations);
  add_array(pass, model->embedding.name, llama_tensor_bytes(&model->embedding),
            model->embedding.data);
}

// Layers with the same tensor types share their kernels.
static size_t find_kernel(llama_pass *pass, const char *name, const llama_layer *layer,
                          llama_kernel_kind kind) {
  llama_kernel *kernel = &pass->kernels[pass->kernel_count];
  llama_kernel_describe(pass->model, layer, name, kind, pass->batch, kernel);
  size_t found = 0;
  while (strcmp(pass->kernels[found].name, name) != 0 ||
         strcmp(pass->kernels[found].options[0], kernel->options[0]) != 0)
    found++;
  pass->kernel_count += found == pass->kernel_count;
  return found;
}

static llama_launch *last_launch(llama_pass *pass) {
  return &pass->launches[pass->launch_count - 1];
}

// Each of the next two adds an operand to the latest launch.
static void use(llama_pass *pass, size_t array, yoke_mode mode) {
  llama_launch *launch = last_launch(pass);
  launch->operands[launch->operand_count++] = (struct llama_operand){array, mode};
}

static void use_weights(llama_pass *pass, const llama_tensor *tensor) {
  bool is_tied = tensor->data == pass->model->embedding.data;
  use(pass,
      is_tied ? LLAMA_TABLE
              : add_array(pass, tensor->name, llama_tensor_bytes(tensor), tensor->data),
      YOKE_READ);
  last_launch(pass)->work +=
      2.0 * (double)(tensor->width * tensor->rows * last_launch(pass)->tokens);
}

static llama_launch *begin(llama_pass *pass, const char *kernel, const llama_layer *layer,
                           llama_kernel_kind kind, size_t outputs) {
  pass->launches[pass->launch_count++] =
      (llama_launch){.kernel = find_kernel(pass, kernel, layer, kind),
                     .tokens = pass->batch,
                     .groups = (outputs + TILE - 1) / TILE};
  use(pass, LLAMA_STATE, YOKE_READ);
  return last_launch(pass);
}

static llama_kernel_kind products_of(const llama_layer *layer, llama_role first, llama_role last) {
  for (llama_role role = first; role <= last; role++)
    if (llama_encoding_of(layer->tensors[role].type).block_weights == 1)
      return LLAMA_PRODUCTS;
  return LLAMA_QUANTISED_PRODUCTS;
}

static void add_to_residual(llama_pass *pass, const char *kernel, const llama_layer *layer,
                            llama_array_number input, llama_role matrix, const llama_tensor *norm) {
  begin(pass, kernel, layer, products_of(layer, matrix, matrix), pass->model->shape.width);
  use(pass, input, YOKE_READ);
  use_weights(pass, &layer->tensors[matrix]);
  use_weights(pass, norm);
  use(pass, LLAMA_RESIDUAL, YOKE_READ_WRITE);
  use(pass, LLAMA_NORMED, YOKE_DISCARD);
}

static void add_layer(llama_pass *pass, const llama_layer *layer, const llama_tensor *next_norm) {
  const llama_shape *shape = &pass->model->shape;
  size_t cache = add_array(pass, llama_text_of("key-value cache"),
                           2 * shape->key_heads * pass->capacity * shape->head * 2, NULL);
  begin(pass, "project", layer, products_of(layer, LLAMA_QUERY, LLAMA_VALUE),
        (shape->heads + 2 * shape->key_heads) * shape->head);
  use(pass, LLAMA_NORMED, YOKE_READ);
  use_weights(pass, &layer->tensors[LLAMA_QUERY]);
  use_weights(pass, &layer->tensors[LLAMA_KEY]);
  use_weights(pass, &layer->tensors[LLAMA_VALUE]);
  use(pass, LLAMA_ROTATIONS, YOKE_READ);
  use(pass, LLAMA_QUERIES, YOKE_DISCARD);
  use(pass, cache, YOKE_READ_WRITE);

  llama_launch *attend =
      begin(pass, "attend", layer, LLAMA_ATTENTION, shape->heads * LLAMA_GROUPS_PER_HEAD * TILE);
  attend->work = 2.0 * (double)(pass->batch * shape->heads * shape->head * pass->capacity);
  use(pass, LLAMA_QUERIES, YOKE_READ);
  use(pass, cache, YOKE_READ);
  use(pass, LLAMA_ATTENDED, YOKE_DISCARD);
  use(pass, LLAMA_SHARES, YOKE_DISCARD);
  use(pass, LLAMA_ARRIVALS, YOKE_READ_WRITE);

  add_to_residual(pass, "combine", layer, LLAMA_ATTENDED, LLAMA_COMBINE,
                  &layer->tensors[LLAMA_HIDDEN_NORM]);

  begin(pass, "expand", layer, products_of(layer, LLAMA_GATE, LLAMA_UP), shape->hidden);
  use(pass, LLAMA_NORMED, YOKE_READ);
  use_weights(pass, &layer->tensors[LLAMA_GATE]);
  use_weights(pass, &layer->tensors[LLAMA_UP]);
  use(pass, LLAMA_EXPANDED, YOKE_DISCARD);

  add_to_residual(pass, "contract", layer, LLAMA_EXPANDED, LLAMA_DOWN, next_norm);
}

static void add_beginning(llama_pass *pass) {
  const llama_model *model = pass->model;
  begin(pass, "embed", model->layers, LLAMA_ENDS, model->shape.width);
  use(pass, LLAMA_TABLE, YOKE_READ);
  use_weights(pass, &model->layers->tensors[LLAMA_ATTENTION_NORM]);
  use(pass, LLAMA_RESIDUAL, YOKE_DISCARD);
  use(pass, LLAMA_NORMED, YOKE_DISCARD);
}

static void add_ending(llama_pass *pass) {
  const llama_model *model = pass->model;
  begin(pass, "score", model->layers, LLAMA_ENDS, model->shape.vocabulary)->tokens = 1;
  use(pass, LLAMA_NORMED, YOKE_READ);
  use_weights(pass, &model->output);
  use(pass, LLAMA_LOGITS, YOKE_DISCARD);
  use(pass, LLAMA_CANDIDATES, YOKE_DISCARD);

  llama_launch *choose = begin(pass, "choose", model->layers, LLAMA_ENDS, 1);
  choose->tokens = 1;
  choose->work = (double)model->shape.vocabulary / TILE;
  choose->operands[0].mode = YOKE_READ_WRITE;
  use(pass, LLAMA_CANDIDATES, YOKE_READ);
}

yoke_status llama_pass_describe(const llama_model *model, size_t batch, size_t capacity,
                                llama_pass *out_pass) {
  size_t layers = model->shape.layers, launches = 3 + LAUNCHES_PER_LAYER * layers;
  llama_pass *pass = out_pass;
  *pass = (llama_pass){
      .model = model,
      .batch = batch,
      .capacity = capacity,
      .rotations = calloc(capacity, model->shape.head * sizeof *pass->rotations),
      .arrays = calloc(LLAMA_TABLE + 3 + (LLAMA_ROLES + 1) * layers, sizeof *pass->arrays),
      .kernels = calloc(launches, sizeof *pass->kernels),
      .launches = calloc(launches, sizeof *pass->launches),
  };
  if (!pass->rotations || !pass->arrays || !pass->kernels || !pass->launches)
    return llama_out_of_memory();
  add_activations(pass);
  add_tables(pass);
  add_beginning(pass);
  for (size_t i = 0; i < layers; i++)
    add_layer(pass, &model->layers[i],
              i + 1 < layers ? &model->layers[i + 1].tensors[LLAMA_ATTENTION_NORM]
                             : &model->output_norm);
  add_ending(pass);
  return YOKE_OK;
}

void llama_pass_free(llama_pass *pass) {
  free(pass->rotations);
  free(pass->arrays);
  free(pass->kernels);
  free(pass->launches);
  *pass = (llama_pass){0};
}

llama_state llama_pass_start(const llama_pass *pass, const uint32_t *tokens, size_t count,
                             size_t position, llama_sampling sampling) {
  llama_state state = {.position = (uint32_t)position,
                       .count = (uint32_t)count,
                       .capacity = (uint32_t)pass->capacity,
                       .table_type = pass->model->embedding.type,
                       .temperature = sampling.temperature,
                       .seed = {(uint32_t)sampling.seed, (uint32_t)(sampling.seed >> 32)}};
  memcpy(state.tokens, tokens, count * sizeof *tokens);
  return state;
}

yoke_status llama_pass_choice(const llama_state *state, uint32_t *out_token) {
  *out_token = state->tokens[0];
  return state->is_spoiled
             ? llama_refuse("the logits are not finite, so the model's weights are damaged")
             : YOKE_OK;
}
