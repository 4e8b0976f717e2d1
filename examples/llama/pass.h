// One pass of a batch of tokens through a model, as a list of launches over numbered arrays. It
// belongs to no runtime, so that a benchmark can give the same launches to OpenCL itself.
#ifndef YOKE_EXAMPLES_LLAMA_PASS_H
#define YOKE_EXAMPLES_LLAMA_PASS_H

#include "examples/llama/variants.h"

enum {
  LLAMA_MAX_STEPS = 2, // Passes in flight.
  LLAMA_MAX_OPERANDS = 8
};

typedef struct llama_sampling {
  float temperature; // 0 takes the likeliest token.
  uint64_t seed;
} llama_sampling;

// The kernels' pass_state, which opencl/common.cl describes.
typedef struct llama_state {
  uint32_t position, count, capacity, table_type;
  float temperature;
  uint32_t seed[2], is_spoiled, tokens[LLAMA_MAX_BATCH];
} llama_state;

// The first arrays of a pass are its own. The rest are the same for any batch.
typedef enum llama_array_number {
  LLAMA_RESIDUAL,
  LLAMA_NORMED,
  LLAMA_QUERIES,
  LLAMA_ATTENDED,
  LLAMA_SHARES,
  LLAMA_ARRIVALS,
  LLAMA_EXPANDED,
  LLAMA_CANDIDATES,
  LLAMA_LOGITS,
  LLAMA_ACTIVATIONS,
  LLAMA_STATE = LLAMA_ACTIVATIONS,
  LLAMA_ROTATIONS,
  LLAMA_TABLE // The token embedding.
} llama_array_number;

typedef struct llama_array {
  llama_shown name;
  size_t bytes;
  const void *weights; // NULL for an array that starts as zeros.
} llama_array;

// The global size is one work-group by `tokens` by `groups`, each over the variant's block.
typedef struct llama_launch {
  size_t kernel;
  size_t tokens, groups;
  double work;
  size_t operand_count;
  struct llama_operand {
    size_t array;
    yoke_mode mode;
  } operands[LLAMA_MAX_OPERANDS];
} llama_launch;

typedef struct llama_pass {
  const llama_model *model;
  size_t batch;    // The most tokens at once.
  size_t capacity; // The positions in the caches.
  float *rotations;
  llama_array *arrays;
  llama_kernel *kernels;
  llama_launch *launches;
  size_t array_count, kernel_count, launch_count;
} llama_pass;

// Free the pass even when this fails.
yoke_status llama_pass_describe(const llama_model *model, size_t batch, size_t capacity,
                                llama_pass *out_pass);
void llama_pass_free(llama_pass *pass);

// The state for feeding a batch of tokens from `position` on.
llama_state llama_pass_start(const llama_pass *pass, const uint32_t *tokens, size_t count,
                             size_t position, llama_sampling sampling);

// The token that a pass chose. It fails if a logit was not finite.
yoke_status llama_pass_choice(const llama_state *state, uint32_t *out_token);

#endif
