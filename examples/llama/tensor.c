#include "examples/llama/tensor.h"

#include <string.h>
#include <yoke_blas.h>

static const llama_encoding encodings[] = {
    [LLAMA_F32] = {"F32", 1, 4},
    [LLAMA_F16] = {"F16", 1, 2},
    [LLAMA_Q4_0] = {"Q4_0", 32, 18},
    [LLAMA_Q4_1] = {"Q4_1", 32, 20},
    [LLAMA_Q5_0] = {"Q5_0", 32, 22},
    [LLAMA_Q5_1] = {"Q5_1", 32, 24},
    [LLAMA_Q8_0] = {"Q8_0", 32, 34},
    [LLAMA_Q4_K] = {"Q4_K", 256, 144},
    [LLAMA_Q5_K] = {"Q5_K", 256, 176},
    [LLAMA_Q6_K] = {"Q6_K", 256, 210},
    [LLAMA_BF16] = {"BF16", 1, 2},
    // The common ones among the rest, for messages.
    [10] = {.name = "Q2_K"},
    [11] = {.name = "Q3_K"},
    [20] = {.name = "IQ4_NL"},
    [23] = {.name = "IQ4_XS"},
};

llama_encoding llama_encoding_of(uint32_t type) {
  bool is_known = type < LLAMA_COUNT(encodings) && encodings[type].name;
  return is_known ? encodings[type] : (llama_encoding){.name = "unknown"};
}

static size_t row_bytes(const llama_tensor *tensor) {
  const llama_encoding *encoding = &encodings[tensor->type];
  return tensor->width / encoding->block_weights * encoding->block_bytes;
}

size_t llama_tensor_bytes(const llama_tensor *tensor) {
  return tensor->rows * row_bytes(tensor);
}

static float read_half(const uint8_t *bytes) {
  return (float)yoke_f16_value((yoke_f16)(bytes[0] | bytes[1] << 8));
}

static void decode_q6_k(const uint8_t *block, float *out) {
  float scale = read_half(block + 208);
  for (size_t i = 0; i < 256; i++) {
    size_t side = i / 128, within = i % 128;
    int low = block[64 * side + within % 64] >> within / 64 * 4 & 15;
    int high = block[128 + 32 * side + within % 32] >> within / 32 * 2 & 3;
    out[i] = scale * (float)((int8_t)block[192 + i / 16] * (high * 16 + low - 32));
  }
}

static void decode_k(bool has_fifths, const uint8_t *block, float *out) {
  const uint8_t *factors = block + 4, *fifths = block + 16,
                *nibbles = fifths + (has_fifths ? 32 : 0);
  for (size_t part = 0; part < 8; part++) {
    int both[2];
    for (size_t i = 0; i < 2; i++) {
      int first = factors[4 * i + part % 4];
      both[i] = part < 4 ? first & 63 : first >> 6 << 4 | (factors[4 + part] >> 4 * i & 15);
    }
    float scale = read_half(block) * (float)both[0], least = read_half(block + 2) * (float)both[1];
    for (size_t i = 0; i < 32; i++) {
      int steps = (nibbles[part / 2 * 32 + i] >> part % 2 * 4 & 15) |
                  (has_fifths && fifths[i] >> part & 1) << 4;
      *out++ = scale * (float)steps - least;
    }
  }
}

static void decode_nibbles(llama_type type, const uint8_t *block, float *out) {
  const uint8_t *nibbles = block + encodings[type].block_bytes - 16;
  bool has_fifths = type == LLAMA_Q5_0 || type == LLAMA_Q5_1;
  float scale = read_half(block), bias = type == LLAMA_Q4_0   ? -8 * scale
                                         : type == LLAMA_Q5_0 ? -16 * scale
                                                              : read_half(block + 2);
  for (int i = 0; i < 32; i++) {
    int steps =
        (nibbles[i % 16] >> i / 16 * 4 & 15) | (has_fifths && nibbles[i / 8 - 4] >> i % 8 & 1) << 4;
    out[i] = scale * (float)steps + bias;
  }
}

static void decode_block(llama_type type, const uint8_t *block, float *out) {
  float scale = read_half(block);
  switch (type) {
  case LLAMA_F32:
    memcpy(out, block, sizeof *out);
    break;
  case LLAMA_F16:
    *out = scale;
    break;
  case LLAMA_BF16:
    memcpy(out, (const uint8_t[]){0, 0, block[0], block[1]}, sizeof *out);
    break;
  case LLAMA_Q4_0:
  case LLAMA_Q4_1:
  case LLAMA_Q5_0:
  case LLAMA_Q5_1:
    decode_nibbles(type, block, out);
    break;
  case LLAMA_Q4_K:
  case LLAMA_Q5_K:
    decode_k(type == LLAMA_Q5_K, block, out);
    break;
  case LLAMA_Q8_0:
    for (size_t i = 0; i < 32; i++)
      out[i] = scale * (float)(int8_t)block[2 + i];
    break;
  case LLAMA_Q6_K:
    decode_q6_k(block, out);
    break;
  }
}

void llama_tensor_row(const llama_tensor *tensor, size_t row, float *out_values) {
  const llama_encoding *encoding = &encodings[tensor->type];
  const uint8_t *block = tensor->data + row * row_bytes(tensor);
  for (size_t i = 0; i < tensor->width; i += encoding->block_weights) {
    decode_block(tensor->type, block, out_values + i);
    block += encoding->block_bytes;
  }
}
