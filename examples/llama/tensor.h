// Matrices of weights, in the encodings of a GGUF file.
#ifndef YOKE_EXAMPLES_LLAMA_TENSOR_H
#define YOKE_EXAMPLES_LLAMA_TENSOR_H

#include "examples/llama/text.h"

// opencl/common.cl describes the blocks.
typedef enum llama_type {
  LLAMA_F32 = 0,
  LLAMA_F16 = 1,
  LLAMA_Q4_0 = 2,
  LLAMA_Q4_1 = 3,
  LLAMA_Q5_0 = 6,
  LLAMA_Q5_1 = 7,
  LLAMA_Q8_0 = 8,
  LLAMA_Q4_K = 12,
  LLAMA_Q5_K = 13,
  LLAMA_Q6_K = 14,
  LLAMA_BF16 = 30
} llama_type;

typedef struct llama_encoding {
  const char *name;
  size_t block_weights, block_bytes; // 0 for a type that is not supported.
} llama_encoding;

// For any number that a file may hold.
llama_encoding llama_encoding_of(uint32_t type);

// A vector has one row. Further dimensions count as rows.
typedef struct llama_tensor {
  llama_text name;
  llama_type type;
  size_t width, rows;
  const uint8_t *data;
} llama_tensor;

size_t llama_tensor_bytes(const llama_tensor *tensor);

// Writes `width` floats.
void llama_tensor_row(const llama_tensor *tensor, size_t row, float *out_values);

#endif
