// Tiny GGUF files of random weights. The writer shares no code with the reader.
#ifndef YOKE_TESTS_LLAMA_SPECIMEN_H
#define YOKE_TESTS_LLAMA_SPECIMEN_H

#include "examples/llama/model.h"

// Tokens 0 to 255 are the bytes, the next are what the merges in specimen.c make, and then come
// these.
enum {
  SPECIMEN_MERGES = 14,
  SPECIMEN_UNMERGED = 256 + SPECIMEN_MERGES, // "xyz", which no merge makes.
  SPECIMEN_OPEN,                             // "<s>"
  SPECIMEN_CLOSE,                            // "</s>"
  SPECIMEN_TURN,                             // "<|eot_id|>"
  SPECIMEN_USER,                             // "<s>é", which is user-defined.
  SPECIMEN_VOCABULARY
};

typedef struct specimen_kind {
  llama_shape shape;
  llama_type layer_types[LLAMA_ROLES], embedding_type, output_type;
  bool is_tied, has_rope_factors;
  const char *pre_tokeniser;
  size_t part, parts; // Unless `parts` is 0, the tensors are dealt to that many files.
} specimen_kind;

// In F16 and F32 with tied weights and SmolLM's rules; in the plain quantised types with RoPE
// factors and Llama 3's rules; in the other types; and as small as a model can be.
extern const specimen_kind float_kind, quantised_kind, biased_kind, least_kind;

typedef struct specimen {
  uint8_t *bytes;
  size_t size, data_offset;
  llama_model truth; // The numbers that the file encodes, in F32.
} specimen;

// These abort on failure.
specimen specimen_make(const specimen_kind *kind);
void specimen_save(const specimen *self, const char *path);
void specimen_free(specimen *self);

// The byte after the first place where the file has this text.
uint8_t *specimen_after(const specimen *self, const char *text);

#endif
