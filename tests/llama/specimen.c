#include "tests/llama/specimen.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define REQUIRE(condition) ((condition) ? (void)0 : abort())

const specimen_kind float_kind = {
    .shape = {2, 64, 128, 2, 1, 64, SPECIMEN_VOCABULARY, 100, 1e-2, 500},
    .layer_types = {LLAMA_F16, LLAMA_F32, LLAMA_F16, LLAMA_F16, LLAMA_F32, LLAMA_F16, LLAMA_F16},
    .embedding_type = LLAMA_F16,
    .is_tied = true,
    .pre_tokeniser = "smollm",
};

const specimen_kind quantised_kind = {
    .shape = {4, 256, 320, 4, 2, 96, SPECIMEN_VOCABULARY, 100, 1e-5, 100},
    .layer_types = {LLAMA_Q4_0, LLAMA_Q8_0, LLAMA_Q6_K, LLAMA_Q4_0, LLAMA_Q6_K, LLAMA_Q4_0,
                    LLAMA_Q8_0},
    .embedding_type = LLAMA_Q4_0,
    .output_type = LLAMA_Q6_K,
    .has_rope_factors = true,
    .pre_tokeniser = "llama-bpe",
};

const specimen_kind biased_kind = {
    .shape = {2, 256, 512, 4, 2, 64, SPECIMEN_VOCABULARY, 100, 1e-5, 100},
    .layer_types = {LLAMA_Q4_1, LLAMA_Q5_0, LLAMA_Q5_1, LLAMA_BF16, LLAMA_Q4_K, LLAMA_Q5_0,
                    LLAMA_Q5_K},
    .embedding_type = LLAMA_Q4_K,
    .is_tied = true,
    .pre_tokeniser = "smollm",
};

const specimen_kind least_kind = {
    .shape = {1, 64, 64, 2, 1, 32, SPECIMEN_VOCABULARY, 100, 1e-5, 100},
    .layer_types = {LLAMA_Q4_0, LLAMA_Q4_0, LLAMA_Q4_0, LLAMA_Q4_0, LLAMA_Q4_0, LLAMA_Q4_0,
                    LLAMA_Q4_0},
    .embedding_type = LLAMA_Q4_0,
    .is_tied = true,
    .has_rope_factors = true,
    .pre_tokeniser = "llama-bpe",
};

// Ġ stands for a space, Ċ for a newline, and Ã© for the two bytes of é.
static const char *const merges[SPECIMEN_MERGES] = {"b c", "a b",  "a a", "Ġ a", "Ġ Ġ",
                                                    "1 2", "12 3", "3 4", "' s", "' S",
                                                    "Ċ Ċ", ". Ċ",  "Ã ©", "( a"};

typedef struct writer {
  FILE *keys, *tensors, *data;
  uint64_t key_count, tensor_count, random, dealt;
  const specimen_kind *kind;
} writer;

static void put(FILE *file, uint64_t number, size_t bytes) {
  for (size_t i = 0; i < bytes; i++)
    fputc((int)(number >> 8 * i & 255), file);
}

static void put_text(FILE *file, const char *text) {
  put(file, strlen(text), 8);
  fputs(text, file);
}

static void pad(FILE *file) {
  while (ftell(file) % 32)
    fputc(0, file);
}

// ---- Metadata ----------------------------------------------------------------------------------

enum {
  UINT32 = 4,
  INT32,
  FLOAT32,
  STRING = 8,
  ARRAY
};

static FILE *begin_key(writer *self, const char *name, uint32_t type) {
  self->key_count++;
  put_text(self->keys, name);
  put(self->keys, type, 4);
  return self->keys;
}

static void put_count(writer *self, const char *name, size_t value) {
  put(begin_key(self, name, UINT32), value, 4);
}

static void put_real(writer *self, const char *name, double value) {
  fwrite(&(float){(float)value}, 4, 1, begin_key(self, name, FLOAT32));
}

static void begin_array(writer *self, const char *name, uint32_t type, size_t count) {
  put(begin_key(self, name, ARRAY), type, 4);
  put(self->keys, count, 8);
}

static void put_byte_tokens(FILE *file) {
  for (int byte = 0; byte < 256; byte++) {
    int character = byte <= 32                   ? 256 + byte
                    : byte >= 127 && byte <= 160 ? 162 + byte
                    : byte == 173                ? 323
                                                 : byte;
    put(file, character < 128 ? 1 : 2, 8);
    if (character >= 128)
      fputc(192 + character / 64, file);
    fputc(character < 128 ? character : 128 + character % 64, file);
  }
}

static void put_tokeniser(writer *self, const specimen_kind *kind) {
  static const char *const last_tokens[] = {"xyz", "<s>", "</s>", "<|eot_id|>", "<s>é"};
  put_text(begin_key(self, "tokenizer.ggml.model", STRING), "gpt2");
  put_text(begin_key(self, "tokenizer.ggml.pre", STRING), kind->pre_tokeniser);
  put_count(self, "tokenizer.ggml.bos_token_id", SPECIMEN_OPEN);
  put_count(self, "tokenizer.ggml.eos_token_id", SPECIMEN_CLOSE);
  begin_array(self, "tokenizer.ggml.merges", STRING, SPECIMEN_MERGES);
  for (size_t i = 0; i < SPECIMEN_MERGES; i++)
    put_text(self->keys, merges[i]);
  begin_array(self, "tokenizer.ggml.tokens", STRING, SPECIMEN_VOCABULARY);
  put_byte_tokens(self->keys);
  for (size_t i = 0; i < SPECIMEN_MERGES; i++) {
    int left = (int)strcspn(merges[i], " ");
    put(self->keys, strlen(merges[i]) - 1, 8);
    fprintf(self->keys, "%.*s%s", left, merges[i], merges[i] + left + 1);
  }
  for (size_t i = 0; i < LLAMA_COUNT(last_tokens); i++)
    put_text(self->keys, last_tokens[i]);
  begin_array(self, "tokenizer.ggml.token_type", INT32, SPECIMEN_VOCABULARY);
  for (size_t i = 0; i < SPECIMEN_VOCABULARY; i++)
    put(self->keys, i == SPECIMEN_USER ? 4 : i >= SPECIMEN_OPEN ? 3 : 1, 4);
}

static void put_shape(writer *self, const llama_shape *shape) {
  put_text(begin_key(self, "general.architecture", STRING), "llama");
  put_count(self, "general.alignment", 32);
  put_count(self, "split.count", self->kind->parts);
  put_count(self, "split.no", self->kind->part);
  put_count(self, "llama.expert_count", 0);
  put_count(self, "llama.block_count", shape->layers);
  put_count(self, "llama.context_length", shape->context);
  put_count(self, "llama.embedding_length", shape->width);
  put_count(self, "llama.feed_forward_length", shape->hidden);
  put_count(self, "llama.attention.head_count", shape->heads);
  put_count(self, "llama.attention.head_count_kv", shape->key_heads);
  put_count(self, "llama.attention.key_length", shape->head);
  put_count(self, "llama.rope.dimension_count", shape->head);
  put_real(self, "llama.attention.layer_norm_rms_epsilon", shape->epsilon);
  put_real(self, "llama.rope.freq_base", shape->rope_base);
  put_text(begin_key(self, "llama.rope.scaling.type", STRING), "none");
  // An array of one array of one integer, which a reader must step over.
  begin_array(self, "test.nested", ARRAY, 1);
  put(self->keys, INT32, 4);
  put(self->keys, 1, 8);
  put(self->keys, 7, 4);
}

// ---- Tensors -----------------------------------------------------------------------------------

static int draw(writer *self, int least, int most) {
  return least + (int)(llama_random(&self->random) % (uint64_t)(most - least + 1));
}

// Writes a half of either sign and about this size, which may be subnormal, and gives its value.
static float put_half(writer *self, double size) {
  int exponent = ilogb(size) + 15, fraction = draw(self, 0, 1023), sign = draw(self, 0, 1);
  if (exponent < 1)
    fraction = (1024 + fraction) >> (1 - exponent);
  put(self->data, (uint64_t)(sign << 15 | (exponent < 1 ? 0 : exponent << 10) | fraction), 2);
  return (sign ? -1.0F : 1.0F) * (exponent < 1 ? ldexpf((float)fraction, -24)
                                               : ldexpf((float)(1024 + fraction), exponent - 25));
}

static void put_q6_k(writer *self, double size, float *values) {
  uint8_t low[128] = {0}, high[64] = {0};
  int8_t scales[16];
  for (size_t i = 0; i < 16; i++)
    scales[i] = (int8_t)draw(self, -128, 127);
  for (int side = 0, i = 0; side < 2; side++)
    for (int quarter = 0; quarter < 4; quarter++)
      for (int place = 0; place < 32; place++, i++) {
        int stored = draw(self, 0, 63), scale = (int)scales[i / 16];
        low[64 * side + 32 * (quarter % 2) + place] |= stored % 16 << (quarter < 2 ? 0 : 4);
        high[32 * side + place] |= stored / 16 << 2 * quarter;
        values[i] = (float)((stored - 32) * scale);
      }
  fwrite(low, 1, sizeof low, self->data);
  fwrite(high, 1, sizeof high, self->data);
  fwrite(scales, 1, sizeof scales, self->data);
  float scale = put_half(self, size / 1370);
  for (size_t i = 0; i < 256; i++)
    values[i] *= scale;
}

// The biases are about what centres the weights, as in real files.
static float put_half_like(writer *self, double size, float sign) {
  long start = ftell(self->data);
  float value;
  while ((value = put_half(self, size)) * sign < 0)
    fseek(self->data, start, SEEK_SET);
  return value;
}

static void put_k(writer *self, int most, double size, float *values) {
  uint8_t factors[12] = {0}, fifths[32] = {0}, nibbles[128] = {0};
  float scale = put_half(self, size / (20 * most)), least = put_half_like(self, size / 40, scale);
  for (int part = 0; part < 8; part++) {
    int times = draw(self, 0, 63), less = draw(self, 0, 63);
    factors[part % 4] |= part < 4 ? times : times / 16 * 64;
    factors[4 + part % 4] |= part < 4 ? less : less / 16 * 64;
    factors[8 + part % 4] = part < 4 ? 0 : times % 16 + less % 16 * 16;
    for (int i = 0; i < 32; i++) {
      int stored = draw(self, 0, most);
      nibbles[part / 2 * 32 + i] |= stored % 16 << (part % 2 ? 4 : 0);
      fifths[i] |= stored / 16 << part;
      *values++ = scale * (float)times * (float)stored - least * (float)less;
    }
  }
  fwrite(factors, 1, sizeof factors, self->data);
  fwrite(fifths, most > 15, sizeof fifths, self->data);
  fwrite(nibbles, 1, sizeof nibbles, self->data);
}

static void put_biased(writer *self, llama_type type, double size, float *values) {
  int most = type == LLAMA_Q4_1 ? 15 : 31, stored[32];
  float scale = put_half(self, size * 2 / most),
        bias = type == LLAMA_Q5_0 ? -16 * scale : put_half_like(self, size, -scale);
  uint64_t fifths = 0;
  for (int i = 0; i < 32; i++) {
    fifths |= (uint64_t)((stored[i] = draw(self, 0, most)) / 16) << i;
    values[i] = scale * (float)stored[i] + bias;
  }
  put(self->data, fifths, most > 15 ? 4 : 0);
  for (int i = 0; i < 16; i++)
    fputc(stored[i] % 16 + stored[i + 16] % 16 * 16, self->data);
}

// Writes a block of weights of about this size, and gives their number.
static size_t put_block(writer *self, llama_type type, double size, float *values) {
  if (type == LLAMA_F32) {
    *values = (float)(size * draw(self, -1700, 1700) / 1000);
    return fwrite(values, 4, 1, self->data);
  }
  if (type == LLAMA_BF16) {
    *values = ldexpf((float)draw(self, -255, 255), ilogb(size) - 7);
    return fwrite((const char *)values + 2, 2, 1, self->data);
  }
  if (type == LLAMA_Q4_K || type == LLAMA_Q5_K) {
    put_k(self, type == LLAMA_Q4_K ? 15 : 31, size, values);
    return 256;
  }
  if (type == LLAMA_Q4_1 || type == LLAMA_Q5_0 || type == LLAMA_Q5_1) {
    put_biased(self, type, size, values);
    return 32;
  }
  if (type == LLAMA_Q6_K) {
    put_q6_k(self, size, values);
    return 256;
  }
  float scale = *values = put_half(self, size / (type == LLAMA_Q8_0   ? 74
                                                 : type == LLAMA_Q4_0 ? 4.6
                                                                      : 1));
  for (size_t i = 0; i < 32 && type == LLAMA_Q8_0; i++) {
    int stored = draw(self, -128, 127);
    fputc(stored, self->data);
    values[i] = scale * (float)stored;
  }
  for (size_t i = 0; i < 16 && type == LLAMA_Q4_0; i++) {
    int first = draw(self, -8, 7), second = draw(self, -8, 7);
    fputc(first + 8 + 16 * (second + 8), self->data);
    values[i] = scale * (float)first;
    values[i + 16] = scale * (float)second;
  }
  return type == LLAMA_F16 ? 1 : 32;
}

static void begin_tensor(writer *self, const char *name, llama_type type, size_t width,
                         size_t rows) {
  pad(self->data);
  if (self->kind->parts && self->dealt++ % self->kind->parts != self->kind->part)
    return;
  self->tensor_count++;
  put_text(self->tensors, name);
  put(self->tensors, rows > 1 ? 2 : 1, 4);
  put(self->tensors, width, 8);
  put(self->tensors, rows, rows > 1 ? 8 : 0);
  put(self->tensors, type, 4);
  put(self->tensors, (uint64_t)ftell(self->data), 8);
}

static llama_tensor put_tensor(writer *self, const char *name, llama_type type, size_t width,
                               size_t rows) {
  begin_tensor(self, name, type, width, rows);
  float *values = calloc(width * rows, sizeof *values);
  REQUIRE(values);
  for (size_t i = 0; i < width * rows;)
    i += put_block(self, type, rows > 1 ? 1 / sqrt((double)width) : 1, values + i);
  return (llama_tensor){{0}, LLAMA_F32, width, rows, (const uint8_t *)values};
}

static void put_layer(writer *self, const specimen_kind *kind, size_t index, llama_layer *truth) {
  const llama_shape *shape = &kind->shape;
  size_t width = shape->width, keys = shape->key_heads * shape->head;
  const struct {
    llama_role role;
    const char *name;
    size_t width, rows;
  } parts[] = {{LLAMA_ATTENTION_NORM, "attn_norm", width, 1},
               {LLAMA_QUERY, "attn_q", width, shape->heads * shape->head},
               {LLAMA_KEY, "attn_k", width, keys},
               {LLAMA_VALUE, "attn_v", width, keys},
               {LLAMA_COMBINE, "attn_output", shape->heads * shape->head, width},
               {LLAMA_HIDDEN_NORM, "ffn_norm", width, 1},
               {LLAMA_GATE, "ffn_gate", width, shape->hidden},
               {LLAMA_UP, "ffn_up", width, shape->hidden},
               {LLAMA_DOWN, "ffn_down", shape->hidden, width}};
  for (size_t i = 0; i < LLAMA_COUNT(parts); i++) {
    char name[64];
    snprintf(name, sizeof name, "blk.%zu.%s.weight", index, parts[i].name);
    truth->tensors[parts[i].role] =
        put_tensor(self, name, kind->layer_types[parts[i].role], parts[i].width, parts[i].rows);
  }
}

static void put_weights(writer *self, const specimen_kind *kind, llama_model *truth) {
  const llama_shape *shape = &kind->shape;
  *truth = (llama_model){.shape = *shape, .layers = calloc(shape->layers, sizeof *truth->layers)};
  REQUIRE(truth->layers);
  if (kind->has_rope_factors)
    begin_tensor(self, "rope_freqs.weight", LLAMA_F32, shape->head / 2, 1);
  for (size_t i = 0; i < shape->head / 2; i++) {
    float factor = kind->has_rope_factors ? (float)draw(self, 1, 8) : 1;
    fwrite(&factor, 4, kind->has_rope_factors, self->data);
    truth->frequencies[i] =
        exp(-log(shape->rope_base) * 2 * (double)i / (double)shape->head) / factor;
  }
  truth->output = truth->embedding =
      put_tensor(self, "token_embd.weight", kind->embedding_type, shape->width, shape->vocabulary);
  if (!kind->is_tied)
    truth->output =
        put_tensor(self, "output.weight", kind->output_type, shape->width, shape->vocabulary);
  for (size_t i = 0; i < shape->layers; i++)
    put_layer(self, kind, i, &truth->layers[i]);
  truth->output_norm = put_tensor(self, "output_norm.weight", LLAMA_F32, shape->width, 1);
}

// ---- Files -------------------------------------------------------------------------------------

specimen specimen_make(const specimen_kind *kind) {
  char *parts[3], *whole;
  size_t sizes[3];
  specimen made = {0};
  writer self = {.kind = kind,
                 .keys = open_memstream(&parts[0], &sizes[0]),
                 .tensors = open_memstream(&parts[1], &sizes[1]),
                 .data = open_memstream(&parts[2], &sizes[2])};
  FILE *file = open_memstream(&whole, &made.size);
  REQUIRE(self.keys && self.tensors && self.data && file);
  put_shape(&self, &kind->shape);
  put_tokeniser(&self, kind);
  put_weights(&self, kind, &made.truth);
  if (kind->parts)
    put_count(&self, "split.tensors.count", self.dealt);
  REQUIRE(fclose(self.keys) == 0 && fclose(self.tensors) == 0 && fclose(self.data) == 0);

  fputs("GGUF", file);
  put(file, 3, 4);
  put(file, self.tensor_count, 8);
  put(file, self.key_count, 8);
  for (size_t i = 0; i < 3; i++) {
    if (i == 2)
      pad(file);
    made.data_offset = (size_t)ftell(file);
    fwrite(parts[i], 1, sizes[i], file);
    free(parts[i]);
  }
  REQUIRE(fclose(file) == 0);
  made.bytes = (uint8_t *)whole;
  return made;
}

void specimen_save(const specimen *self, const char *path) {
  FILE *file = fopen(path, "wb");
  REQUIRE(file && fwrite(self->bytes, 1, self->size, file) == self->size && fclose(file) == 0);
}

void specimen_free(specimen *self) {
  llama_model *truth = &self->truth;
  for (size_t layer = 0; layer < truth->shape.layers; layer++)
    for (size_t role = 0; role < LLAMA_ROLES; role++)
      free((void *)truth->layers[layer].tensors[role].data);
  if (truth->output.data != truth->embedding.data)
    free((void *)truth->output.data);
  free((void *)truth->embedding.data);
  free((void *)truth->output_norm.data);
  free(truth->layers);
  free(self->bytes);
}

uint8_t *specimen_after(const specimen *self, const char *text) {
  uint8_t *found = memmem(self->bytes, self->size, text, strlen(text));
  REQUIRE(found);
  return found + strlen(text);
}
