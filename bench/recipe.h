// The launches that yoke's kernel library would add to a graph, taken down so that a peer can
// enqueue exactly the same kernels itself.
//
// The linker sends this program's calls of yoke_kernel_create_variants and yoke_graph_launch here
// (see BUILD). They pass through unless a cookbook is open, and one may be open at a time.
#ifndef YOKE_BENCH_RECIPE_H
#define YOKE_BENCH_RECIPE_H

#include "bench/raw.h"

enum {
  BENCH_RECIPE_OPERANDS = 3,
  BENCH_MAX_RECIPES = 8
};

typedef struct bench_cookbook bench_cookbook;

// Only kernels created from now on can be taken down.
yoke_status bench_cookbook_open(bench_cookbook **out_cookbook);

// The launches from now on make up this recipe, and go into no graph. A buffer that is not one of
// the operands is taken for scratch space that nobody reads.
void bench_cookbook_begin(bench_cookbook *cookbook, size_t recipe,
                          yoke_buffer *const operands[BENCH_RECIPE_OPERANDS]);

// Builds, for `queue`, the variants that the runtime's `device` uses. Their kernels must still
// exist.
yoke_status bench_cookbook_build(bench_cookbook *cookbook, size_t device, const bench_queue *queue);

// Stops listening. The recipes stay.
void bench_cookbook_seal(bench_cookbook *cookbook);

// Each device may be used by one thread at a time.
cl_int bench_cookbook_enqueue(const bench_cookbook *cookbook, size_t recipe, size_t device,
                              cl_command_queue queue, const cl_mem *operands);

// Accepts NULL.
void bench_cookbook_free(bench_cookbook *cookbook);

#endif
