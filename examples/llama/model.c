#include "examples/llama/model.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
  MAX_LAYERS = 1024,
  MAX_WIDTH = 1 << 18,
  WIDTH_STEP = 64, // The kernels take two blocks of a row at a time,
  TILE = 32        // and this many rows.
};

static const char *const role_names[LLAMA_ROLES] = {
    [LLAMA_QUERY] = "attn_q",         [LLAMA_KEY] = "attn_k",
    [LLAMA_VALUE] = "attn_v",         [LLAMA_COMBINE] = "attn_output",
    [LLAMA_GATE] = "ffn_gate",        [LLAMA_UP] = "ffn_up",
    [LLAMA_DOWN] = "ffn_down",        [LLAMA_ATTENTION_NORM] = "attn_norm",
    [LLAMA_HIDDEN_NORM] = "ffn_norm",
};

static llama_tensor outline(const char *name, size_t width, size_t rows) {
  return (llama_tensor){llama_text_of(name), LLAMA_F32, width, rows, NULL};
}

yoke_status llama_model_outline(const llama_shape *shape, llama_model *out_model) {
  size_t width = shape->width, queries = shape->heads * shape->head;
  size_t keys = shape->key_heads * shape->head;
  *out_model = (llama_model){
      .shape = *shape,
      .embedding = outline("token_embd.weight", width, shape->vocabulary),
      .output_norm = outline("output_norm.weight", width, 1),
      .output = outline("output.weight", width, shape->vocabulary),
      .layers = calloc(shape->layers, sizeof *out_model->layers),
  };
  if (!out_model->layers)
    return llama_out_of_memory();
  const size_t sizes[LLAMA_ROLES][2] = {
      [LLAMA_QUERY] = {width, queries},      [LLAMA_KEY] = {width, keys},
      [LLAMA_VALUE] = {width, keys},         [LLAMA_COMBINE] = {queries, width},
      [LLAMA_GATE] = {width, shape->hidden}, [LLAMA_UP] = {width, shape->hidden},
      [LLAMA_DOWN] = {shape->hidden, width}, [LLAMA_ATTENTION_NORM] = {width, 1},
      [LLAMA_HIDDEN_NORM] = {width, 1},
  };
  for (size_t layer = 0; layer < shape->layers; layer++)
    for (size_t role = 0; role < LLAMA_ROLES; role++)
      out_model->layers[layer].tensors[role] =
          outline(role_names[role], sizes[role][0], sizes[role][1]);
  for (size_t pair = 0; pair < shape->head / 2; pair++)
    out_model->frequencies[pair] = pow(shape->rope_base, -2 * (double)pair / (double)shape->head);
  return YOKE_OK;
}

static yoke_status check_architecture(const gguf_file *file) {
  llama_text architecture, scaling = llama_text_of("none");
  size_t experts = 0;
  LLAMA_TRY(gguf_text(file, "general.architecture", &architecture));
  if (!llama_text_is(architecture, "llama"))
    return llama_refuse("the architecture '%s' is not supported, only 'llama'",
                        llama_show(architecture).string);
  LLAMA_TRY(gguf_optional_integer(file, "llama.expert_count", 0, SIZE_MAX, &experts));
  if (experts)
    return llama_refuse("a mixture of %zu experts is not supported", experts);
  if (gguf_has(file, "llama.rope.scaling.type"))
    LLAMA_TRY(gguf_text(file, "llama.rope.scaling.type", &scaling));
  else if (gguf_has(file, "llama.rope.scaling.factor") || gguf_has(file, "llama.rope.scale_linear"))
    scaling = llama_text_of("linear");
  if (!llama_text_is(scaling, "none"))
    return llama_refuse("RoPE scaling '%s' is not supported", llama_show(scaling).string);
  return YOKE_OK;
}

static yoke_status read_positive(const gguf_file *file, const char *key, double *out_value) {
  LLAMA_TRY(gguf_real(file, key, out_value));
  bool is_sane = *out_value >= 1e-30 && *out_value <= 1e30;
  return is_sane ? YOKE_OK
                 : llama_refuse("%s is %g, and must be from 1e-30 to 1e30", key, *out_value);
}

static yoke_status check_size(const char *what, size_t size, size_t step, size_t most) {
  if (size == 0 || size % step || size > most)
    return llama_refuse("%s is %zu, and must be a multiple of %zu up to %zu", what, size, step,
                        most);
  return YOKE_OK;
}

static yoke_status read_heads(const gguf_file *file, llama_shape *shape) {
  LLAMA_TRY(gguf_integer(file, "llama.attention.head_count", 1, MAX_WIDTH, &shape->heads));
  shape->key_heads = shape->heads;
  LLAMA_TRY(gguf_optional_integer(file, "llama.attention.head_count_kv", 1, shape->heads,
                                  &shape->key_heads));
  if (shape->heads % shape->key_heads)
    return llama_refuse("%zu heads cannot share %zu key heads", shape->heads, shape->key_heads);
  shape->head = shape->width / shape->heads;
  LLAMA_TRY(gguf_optional_integer(file, "llama.attention.key_length", 1, SIZE_MAX, &shape->head));
  LLAMA_TRY(check_size("the size of a head", shape->head, TILE, LLAMA_MAX_HEAD));
  size_t same = shape->head;
  LLAMA_TRY(gguf_optional_integer(file, "llama.attention.value_length", same, same, &same));
  LLAMA_TRY(gguf_optional_integer(file, "llama.rope.dimension_count", same, same, &same));
  return check_size("the size of all heads", shape->heads * shape->head, WIDTH_STEP, MAX_WIDTH);
}

static yoke_status read_shape(const gguf_file *file, llama_shape *shape) {
  LLAMA_TRY(gguf_integer(file, "llama.block_count", 1, MAX_LAYERS, &shape->layers));
  LLAMA_TRY(gguf_integer(file, "llama.context_length", 1, LLAMA_MAX_CONTEXT, &shape->context));
  LLAMA_TRY(gguf_integer(file, "llama.embedding_length", 1, MAX_WIDTH, &shape->width));
  LLAMA_TRY(check_size("llama.embedding_length", shape->width, WIDTH_STEP, MAX_WIDTH));
  LLAMA_TRY(gguf_integer(file, "llama.feed_forward_length", 1, MAX_WIDTH, &shape->hidden));
  LLAMA_TRY(check_size("llama.feed_forward_length", shape->hidden, WIDTH_STEP, MAX_WIDTH));
  LLAMA_TRY(read_heads(file, shape));
  LLAMA_TRY(read_positive(file, "llama.attention.layer_norm_rms_epsilon", &shape->epsilon));
  shape->rope_base = 10000;
  if (gguf_has(file, "llama.rope.freq_base"))
    LLAMA_TRY(read_positive(file, "llama.rope.freq_base", &shape->rope_base));

  uint32_t place = llama_index_find(&file->tensor_names, llama_text_of("token_embd.weight"));
  if (place == LLAMA_ABSENT)
    return llama_refuse("tensor token_embd.weight is missing");
  shape->vocabulary = file->tensors[place].rows;
  if (shape->vocabulary < TILE || shape->vocabulary > LLAMA_MAX_VOCABULARY)
    return llama_refuse("the vocabulary has %zu tokens, and must have from %d to %d",
                        shape->vocabulary, TILE, LLAMA_MAX_VOCABULARY);
  return YOKE_OK;
}

typedef struct loader {
  const gguf_file *file;
  bool *is_used; // For each of its tensors.
} loader;

static bool has_tensor(const loader *self, llama_text name) {
  return llama_index_find(&self->file->tensor_names, name) != LLAMA_ABSENT;
}

// Replaces an outline with the file's tensor of that name.
static yoke_status bind(const loader *self, llama_tensor *tensor) {
  llama_shown name = llama_show(tensor->name);
  uint32_t place = llama_index_find(&self->file->tensor_names, tensor->name);
  if (place == LLAMA_ABSENT)
    return llama_refuse("tensor %s is missing", name.string);
  const llama_tensor *found = &self->file->tensors[place];
  if (found->width != tensor->width || found->rows != tensor->rows)
    return llama_refuse("tensor %s is %zu x %zu, and the model's sizes call for %zu x %zu",
                        name.string, found->width, found->rows, tensor->width, tensor->rows);
  if (found->rows == 1 && found->type != LLAMA_F32)
    return llama_refuse("tensor %s has type %s, and a vector must be F32", name.string,
                        llama_encoding_of(found->type).name);
  self->is_used[place] = true;
  *tensor = *found;
  return YOKE_OK;
}

static yoke_status apply_rope_factors(const loader *self, llama_model *model) {
  llama_tensor tensor = outline("rope_freqs.weight", model->shape.head / 2, 1);
  if (!has_tensor(self, tensor.name))
    return YOKE_OK;
  LLAMA_TRY(bind(self, &tensor));
  float factors[LLAMA_MAX_HEAD / 2];
  llama_tensor_row(&tensor, 0, factors);
  for (size_t i = 0; i < tensor.width; i++) {
    if (!(factors[i] > 0))
      return llama_refuse("tensor rope_freqs.weight holds the factor %g", factors[i]);
    model->frequencies[i] /= factors[i];
  }
  return YOKE_OK;
}

static yoke_status bind_all(const loader *self, llama_model *model) {
  LLAMA_TRY(bind(self, &model->embedding));
  LLAMA_TRY(bind(self, &model->output_norm));
  if (has_tensor(self, model->output.name))
    LLAMA_TRY(bind(self, &model->output));
  else
    model->output = model->embedding;
  for (size_t layer = 0; layer < model->shape.layers; layer++)
    for (size_t role = 0; role < LLAMA_ROLES; role++) {
      char name[64];
      snprintf(name, sizeof name, "blk.%zu.%s.weight", layer, role_names[role]);
      llama_tensor tensor = model->layers[layer].tensors[role];
      tensor.name = llama_text_of(name);
      LLAMA_TRY(bind(self, &tensor));
      model->layers[layer].tensors[role] = tensor;
    }
  LLAMA_TRY(apply_rope_factors(self, model));
  // To pass over a bias, say, would give wrong text with no sign of it.
  for (size_t i = 0; i < self->file->tensor_names.count; i++)
    if (!self->is_used[i])
      return llama_refuse("tensor %s has no place in the supported architecture",
                          llama_show(self->file->tensors[i].name).string);
  return YOKE_OK;
}

yoke_status llama_model_load(const gguf_file *file, llama_model *out_model) {
  *out_model = (llama_model){0};
  llama_shape shape = {0};
  LLAMA_TRY(check_architecture(file));
  LLAMA_TRY(read_shape(file, &shape));
  LLAMA_TRY(llama_model_outline(&shape, out_model));
  loader self = {file, calloc(file->tensor_names.count, sizeof *self.is_used)};
  yoke_status status = self.is_used ? bind_all(&self, out_model) : llama_out_of_memory();
  free(self.is_used);
  return status;
}

void llama_model_free(llama_model *model) {
  free(model->layers);
  free(model->weights);
  *model = (llama_model){0};
}

size_t llama_model_bytes_per_token(const llama_model *model) {
  size_t bytes = llama_tensor_bytes(&model->output) + llama_tensor_bytes(&model->output_norm);
  for (size_t layer = 0; layer < model->shape.layers; layer++)
    for (size_t role = 0; role < LLAMA_ROLES; role++)
      bytes += llama_tensor_bytes(&model->layers[layer].tensors[role]);
  return bytes;
}
