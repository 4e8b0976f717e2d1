// A llama model's logits, computed on the host in the plainest way.
#ifndef YOKE_BENCH_INPUTS_LLAMA_REFERENCE_H
#define YOKE_BENCH_INPUTS_LLAMA_REFERENCE_H

#include "examples/llama/model.h"

// Writes the logits that follow each of the tokens, one row after another.
yoke_status bench_llama_reference(const llama_model *model, const uint32_t *tokens, size_t count,
                                  float *out_logits);

#endif
