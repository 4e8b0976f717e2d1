#include "examples/llama/synthetic.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum {
  ALIGNMENT = 4096,
  MAX_HELPERS = 15
};

static const struct {
  const char *name;
  llama_shape shape;
} presets[] = {
    {"llama3-8b", {32, 4096, 14336, 32, 8, 128, 128256, 131072, 1e-5, 500000}},
    {"smollm2-135m", {30, 576, 1536, 9, 3, 64, 49152, 8192, 1e-5, 100000}},
    {"tiny", {8, 256, 512, 4, 2, 64, 1000, 8192, 1e-5, 10000}},
};

static size_t tensor_count(const llama_model *model) {
  return 3 + model->shape.layers * LLAMA_ROLES;
}

static llama_tensor *tensor_at(llama_model *model, size_t index) {
  llama_tensor *outer[] = {&model->output, &model->embedding, &model->output_norm};
  return index < 3 ? outer[index]
                   : &model->layers[(index - 3) / LLAMA_ROLES].tensors[(index - 3) % LLAMA_ROLES];
}

// Random bytes, and scales of either sign that keep a product about as large as its input.
static void fill_blocks(const llama_tensor *tensor, uint64_t seed) {
  uint8_t *data = (uint8_t *)tensor->data;
  size_t bytes = llama_tensor_bytes(tensor), step = llama_encoding_of(tensor->type).block_bytes;
  for (size_t i = 0; i < bytes; i += sizeof(uint64_t))
    *(uint64_t *)(data + i) = llama_random(&seed);
  double spread = tensor->type == LLAMA_Q4_0 ? 4.6 : tensor->type == LLAMA_Q8_0 ? 74 : 1370;
  int exponent = 14 - ilogb(spread * sqrt((double)tensor->width));
  for (size_t i = tensor->type == LLAMA_Q6_K ? step - 1 : 1; i < bytes; i += step)
    data[i] = (uint8_t)((data[i] & 0x83) | (exponent > 0 ? exponent << 2 : 0));
}

static void fill_norm(const llama_tensor *tensor, uint64_t seed) {
  for (size_t i = 0; i < tensor->width; i++)
    ((float *)tensor->data)[i] = 0.5F + (float)(llama_random(&seed) >> 40) * 0x1p-24F;
}

typedef struct filling {
  llama_model *model;
  atomic_size_t next;
} filling;

static void fill_tensors(void *state) {
  filling *self = state;
  for (size_t i; (i = self->next++) < tensor_count(self->model);) {
    const llama_tensor *tensor = tensor_at(self->model, i);
    (tensor->type == LLAMA_F32 ? fill_norm : fill_blocks)(tensor, (uint64_t)i << 40);
  }
}

static size_t padded_bytes(const llama_tensor *tensor) {
  return (llama_tensor_bytes(tensor) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

static yoke_status allocate_weights(llama_model *model) {
  for (size_t i = 0; i < tensor_count(model); i++)
    tensor_at(model, i)->type = tensor_at(model, i)->rows == 1 ? LLAMA_F32 : LLAMA_Q4_0;
  model->output.type = model->shape.width % 256 ? LLAMA_Q8_0 : LLAMA_Q6_K;
  size_t bytes = 0;
  for (size_t i = 0; i < tensor_count(model); i++)
    bytes += padded_bytes(tensor_at(model, i));
  uint8_t *next = model->weights = aligned_alloc(ALIGNMENT, bytes);
  if (!next)
    return llama_out_of_memory();
  for (size_t i = 0; i < tensor_count(model); i++) {
    tensor_at(model, i)->data = next;
    next += padded_bytes(tensor_at(model, i));
  }
  return YOKE_OK;
}

yoke_status llama_model_synthesise(const char *name, llama_model *out_model) {
  *out_model = (llama_model){0};
  size_t preset = 0;
  while (preset < LLAMA_COUNT(presets) && strcmp(presets[preset].name, name) != 0)
    preset++;
  if (preset == LLAMA_COUNT(presets))
    return llama_refuse("there is no synthetic model '%s'; try " LLAMA_SYNTHETIC_NAMES, name);
  LLAMA_TRY(llama_model_outline(&presets[preset].shape, out_model));
  LLAMA_TRY(allocate_weights(out_model));

  filling work = {out_model, 0};
  uv_thread_t helpers[MAX_HELPERS];
  size_t started = 0, wanted = LLAMA_MIN(uv_available_parallelism() - 1, (size_t)MAX_HELPERS);
  while (started < wanted && uv_thread_create(&helpers[started], fill_tensors, &work) == 0)
    started++;
  fill_tensors(&work);
  while (started)
    uv_thread_join(&helpers[--started]);
  return YOKE_OK;
}
