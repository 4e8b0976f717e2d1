#include "examples/llama/variants.h"

#include <stdio.h>

extern const char llama_cpu_source[], llama_cpu_batch_source[], llama_gpu_source[],
    llama_ptx_source[], llama_ptx_attend_source[], llama_ptx_batch_source[];

enum {
  MOST_QUERIES = 8,  // That a work-group of ptx_attend.cl takes.
  SHARE_PADDING = 5, // The floats after the sums in each of its shares.
  LEAST_BATCH = 32   // That repays the build of a prompt's own products.
};

typedef struct program {
  const char *source;
  size_t threads, unrolling;
  size_t product_tokens, attention_tokens; // That a work-group takes.
} program;

typedef enum target {
  TENSOR_CORES, // An older card cannot build these, and takes the next.
  NVIDIA,
  CPU,
  ANY
} target;

// A CPU without double precision is a graphics driver, which makes its vectors out of work-items.
// PoCL would print a count of its warnings that wide vectors change the calling convention.
static const struct {
  uint32_t capabilities;
  const char *options;
  program usual;
} targets[LLAMA_VARIANTS] = {
    [TENSOR_CORES] = {YOKE_DEVICE_PTX, "-DPTX", {llama_ptx_source, 512, 4, 1, 1}},
    [NVIDIA] = {YOKE_DEVICE_PTX, "-DPTX", {llama_ptx_source, 512, 4, 1, 1}},
    [CPU] = {YOKE_DEVICE_CPU | YOKE_DEVICE_FP64,
             "-cl-std=CL1.2 -w",
             {llama_cpu_source, 1, 1, 1, 1}},
    [ANY] = {0, "", {llama_gpu_source, 256, 1, 1, 1}},
};

static program program_for(target own, llama_kernel_kind kind, size_t batch) {
  const bool is_batched = kind != LLAMA_ENDS && batch >= LEAST_BATCH;
  if (own == TENSOR_CORES && kind == LLAMA_ATTENTION)
    return (program){llama_ptx_attend_source, 512, 1, 1, batch > 1 ? MOST_QUERIES : 1};
  if (own == TENSOR_CORES && is_batched && kind == LLAMA_QUANTISED_PRODUCTS)
    return (program){llama_ptx_batch_source, 512, 1, LLAMA_MAX_BATCH, 1};
  if (own == TENSOR_CORES && kind != LLAMA_ENDS && batch == 1) // A layer has few tiles.
    return (program){llama_ptx_source, 1024, 2, 1, 1};
  if (own == CPU && is_batched)
    return (program){llama_cpu_batch_source, 1, 1, LLAMA_MAX_BATCH, 16};
  return targets[own].usual;
}

// A driver that is built for many processors does not tell its kernels of these instructions.
static const char *host_options(uint32_t capabilities) {
#ifdef __x86_64__
  if (capabilities & YOKE_DEVICE_CPU && __builtin_cpu_supports("avx512vnni"))
    return " -DVNNI";
#endif
  (void)capabilities;
  return "";
}

// Every kernel of a layer gets all of its types, so that most models need one program.
static void write_options(const llama_model *model, const llama_layer *layer, target own,
                          program chosen, llama_kernel *kernel) {
  const llama_shape *shape = &model->shape;
  const llama_tensor *tensors = layer->tensors;
  snprintf(kernel->options[own], sizeof kernel->options[own],
           "-DWIDTH=%zu -DHIDDEN=%zu -DHEADS=%zu -DKEY_HEADS=%zu -DHEAD=%zu -DVOCABULARY=%zu "
           "-DEPSILON=%.8ef -DQUERY_TYPE=%d -DKEY_TYPE=%d -DVALUE_TYPE=%d -DCOMBINE_TYPE=%d "
           "-DGATE_TYPE=%d -DUP_TYPE=%d -DDOWN_TYPE=%d -DOUTPUT_TYPE=%d -DMAX_BATCH=%d "
           "-DGROUPS_PER_HEAD=%d -DPRODUCT_TOKENS=%zu -DATTENTION_TOKENS=%zu -DTHREADS=%zu "
           "-DUNROLL=%zu -DSHARE_PADDING=%d %s%s",
           shape->width, shape->hidden, shape->heads, shape->key_heads, shape->head,
           shape->vocabulary, shape->epsilon, tensors[LLAMA_QUERY].type, tensors[LLAMA_KEY].type,
           tensors[LLAMA_VALUE].type, tensors[LLAMA_COMBINE].type, tensors[LLAMA_GATE].type,
           tensors[LLAMA_UP].type, tensors[LLAMA_DOWN].type, model->output.type, LLAMA_MAX_BATCH,
           LLAMA_GROUPS_PER_HEAD, chosen.product_tokens, chosen.attention_tokens, chosen.threads,
           chosen.unrolling, SHARE_PADDING, targets[own].options,
           host_options(targets[own].capabilities));
}

void llama_kernel_describe(const llama_model *model, const llama_layer *layer, const char *name,
                           llama_kernel_kind kind, size_t batch, llama_kernel *out_kernel) {
  out_kernel->name = name;
  for (target own = 0; own <= ANY; own++) {
    const program chosen = program_for(own, kind, batch);
    const bool attends = kind == LLAMA_ATTENTION, shares_heads = own == TENSOR_CORES && batch == 1;
    write_options(model, layer, own, chosen, out_kernel);
    out_kernel->variants[own] =
        (yoke_variant){.source = chosen.source,
                       .build_options = out_kernel->options[own],
                       .capabilities = targets[own].capabilities,
                       .block = {1, attends ? chosen.attention_tokens : chosen.product_tokens,
                                 attends && !shares_heads ? LLAMA_GROUPS_PER_HEAD : 1},
                       .local = {chosen.threads, 1, 1}};
  }
}

size_t llama_share_bytes(const llama_shape *shape) {
  const size_t queries = LLAMA_MIN(shape->heads / shape->key_heads, (size_t)MOST_QUERIES);
  return shape->heads * LLAMA_GROUPS_PER_HEAD * queries * (shape->head + SHARE_PADDING) *
         sizeof(float);
}
