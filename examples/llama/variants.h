// Which program each kind of device runs for a kernel, and how it is built.
#ifndef YOKE_EXAMPLES_LLAMA_VARIANTS_H
#define YOKE_EXAMPLES_LLAMA_VARIANTS_H

#include "examples/llama/model.h"

enum {
  LLAMA_MAX_BATCH = 128,
  LLAMA_GROUPS_PER_HEAD = 4, // In attention's range. Only some variants use more than one.
  LLAMA_VARIANTS = 4
};

typedef enum llama_kernel_kind {
  LLAMA_ENDS, // Before the first layer or after the last.
  LLAMA_PRODUCTS,
  LLAMA_QUANTISED_PRODUCTS, // None of its matrices has floats.
  LLAMA_ATTENTION
} llama_kernel_kind;

typedef struct llama_kernel {
  const char *name;
  char options[LLAMA_VARIANTS][512];
  yoke_variant variants[LLAMA_VARIANTS];
} llama_kernel;

// Of the array through which attention's work-groups join their shares.
size_t llama_share_bytes(const llama_shape *shape);

// For passes of up to `batch` tokens. The variants point into `out_kernel`.
void llama_kernel_describe(const llama_model *model, const llama_layer *layer, const char *name,
                           llama_kernel_kind kind, size_t batch, llama_kernel *out_kernel);

#endif
