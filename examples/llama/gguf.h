// The metadata and tensors of a GGUF file of version 3. Nothing is copied out of the file.
#ifndef YOKE_EXAMPLES_LLAMA_GGUF_H
#define YOKE_EXAMPLES_LLAMA_GGUF_H

#include "examples/llama/tensor.h"

// A scalar is held as a list of one.
typedef struct gguf_value {
  uint32_t type;
  bool is_array;
  size_t count;
  const uint8_t *data;
} gguf_value;

typedef struct gguf_file {
  llama_index keys, tensor_names; // Their numbers are places in the next two.
  gguf_value *values;
  llama_tensor *tensors;
  void *mapping;
  size_t mapped_bytes;
  struct gguf_file *later_parts; // See parts.h.
  size_t later_count;
} gguf_file;

// After either, every value and tensor lies inside the file, and no two tensors overlap. Close the
// file even when they fail. The `bytes` must outlast it.
yoke_status gguf_open(const char *path, gguf_file *out_file);
yoke_status gguf_parse(const uint8_t *bytes, size_t size, gguf_file *out_file);
void gguf_close(gguf_file *file);

bool gguf_has(const gguf_file *file, const char *key);

// These fail on a key that is missing or of another type. Booleans count as integers.
yoke_status gguf_text(const gguf_file *file, const char *key, llama_text *out_text);
yoke_status gguf_real(const gguf_file *file, const char *key, double *out_value);
yoke_status gguf_integer(const gguf_file *file, const char *key, size_t least, size_t most,
                         size_t *out_value);

// Leaves `*value` as it is when the key is missing.
yoke_status gguf_optional_integer(const gguf_file *file, const char *key, size_t least, size_t most,
                                  size_t *value);

// An array of at most `most` strings, for the caller to free.
yoke_status gguf_texts(const gguf_file *file, const char *key, size_t most, llama_text **out_texts,
                       size_t *out_count);

// An array of integers, and one of its elements.
yoke_status gguf_integers(const gguf_file *file, const char *key, gguf_value *out_array);
int64_t gguf_element(const gguf_value *array, size_t index);

#endif
