// Stacks of small matrix products, and products of block-sparse matrices, as nodes of a graph.
//
//   yoke_sparse_create(runtime, NULL, &sparse);
//   yoke_sparse_matrix_create(sparse, &pattern, &a);
//   /* Write a's blocks between yoke_host_acquire and yoke_host_release. */
//   yoke_sparse_product square = {.a = a, .b = a, .threshold = 1e-9};
//   yoke_sparse_matrix_create_product(sparse, &square, &c);
//   yoke_graph_create(runtime, &graph);
//   yoke_sparse_multiply(sparse, graph, 1, &square, 0, c);
//   if (yoke_graph_run(graph) != YOKE_OK)
//     puts(yoke_last_error());
//
// The conventions of yoke.h hold. Beyond them:
// - A block is dense and column-major, with no gap between its columns. Indices count from 0.
// - The precision is YOKE_F32 or YOKE_F64, and the same for all of a call's blocks.
// - An operation may add any number of nodes. Bad input adds none, and the graph keeps the error.
#ifndef YOKE_SPARSE_H
#define YOKE_SPARSE_H

#include "yoke_blas.h"

#ifdef __cplusplus
extern "C" {
#endif

// The most rows or columns in a block.
#define YOKE_MAX_BLOCK_SIZE 80

// The most products of blocks in one call, counting those that a threshold drops.
#define YOKE_MAX_PRODUCTS UINT32_MAX

// ---- The handle --------------------------------------------------------------------------------

// The kernels for one runtime, each built when a run first needs it. It keeps the runtime alive,
// and may be released while graphs still hold its nodes.
typedef struct yoke_sparse yoke_sparse;

typedef struct yoke_sparse_options {
  size_t struct_size;
  yoke_blas_family family;
  int reserved; // 0.
} yoke_sparse_options;

// `options` may be NULL.
YOKE_API yoke_status yoke_sparse_create(yoke_runtime *runtime, const yoke_sparse_options *options,
                                        yoke_sparse **out_sparse);
YOKE_API void yoke_sparse_retain(yoke_sparse *sparse);
YOKE_API void yoke_sparse_release(yoke_sparse *sparse);

// ---- Stacks ------------------------------------------------------------------------------------

// The index of the first element of each of a product's blocks in its buffer.
typedef struct yoke_triple {
  size_t a;
  size_t b;
  size_t c;
} yoke_triple;

typedef struct yoke_stack {
  size_t struct_size;
  yoke_precision precision;
  uint32_t m; // A's blocks are m × k, B's are k × n and C's are m × n.
  uint32_t n;
  uint32_t k;
  yoke_buffer *a;
  yoke_buffer *b; // It may be `a`.
  yoke_buffer *c; // It is neither of those.
  // In any order. Any number of them may name one block of C, but two blocks of C do not overlap.
  const yoke_triple *triples;
  size_t count;
} yoke_stack;

// C[c] += A[a] B[b] for each triple.
YOKE_API yoke_status yoke_sparse_stack(yoke_sparse *sparse, yoke_graph *graph,
                                       const yoke_stack *stack);

// ---- Matrices ----------------------------------------------------------------------------------

// A fixed set of blocks, and a buffer of their values.
typedef struct yoke_sparse_matrix yoke_sparse_matrix;

// Which blocks a matrix has, as blocked compressed sparse rows. Block row i has the blocks numbered
// from `row_starts[i]` up to `row_starts[i + 1]`.
typedef struct yoke_sparse_pattern {
  size_t struct_size;
  yoke_precision precision;
  uint32_t block_rows;
  uint32_t block_columns;
  const uint32_t *row_sizes;    // For each block row, from 1 to YOKE_MAX_BLOCK_SIZE.
  const uint32_t *column_sizes; // Likewise.
  const size_t *row_starts;     // `block_rows` + 1 of them, starting with 0.
  const uint32_t *columns;      // Each block's block column. They rise within a block row.
} yoke_sparse_pattern;

// The product A B.
typedef struct yoke_sparse_product {
  size_t struct_size;
  const yoke_sparse_matrix *a;
  const yoke_sparse_matrix *b; // It may be `a`.
  // Two blocks are not multiplied if the product of their Frobenius norms is below this. When it is
  // above 0, a call reads A and B as yoke_host_acquire does: the run that writes them must have
  // been submitted, and replays drop the same products.
  double threshold;
} yoke_sparse_product;

// A matrix whose blocks hold zeros.
YOKE_API yoke_status yoke_sparse_matrix_create(yoke_sparse *sparse,
                                               const yoke_sparse_pattern *pattern,
                                               yoke_sparse_matrix **out_matrix);

// The same, with the blocks that the product has.
YOKE_API yoke_status yoke_sparse_matrix_create_product(yoke_sparse *sparse,
                                                       const yoke_sparse_product *product,
                                                       yoke_sparse_matrix **out_matrix);
YOKE_API void yoke_sparse_matrix_retain(yoke_sparse_matrix *matrix);
YOKE_API void yoke_sparse_matrix_release(yoke_sparse_matrix *matrix);

// The pattern's arrays last as long as the matrix.
YOKE_API yoke_status yoke_sparse_matrix_pattern(const yoke_sparse_matrix *matrix,
                                                yoke_sparse_pattern *out_pattern);

// What the next two give lasts as long as the matrix, and is NULL for a NULL matrix.
YOKE_API yoke_buffer *yoke_sparse_matrix_buffer(const yoke_sparse_matrix *matrix);

// For each block, the index of its first element in the buffer, and then the number of elements.
// The blocks follow each other.
YOKE_API const size_t *yoke_sparse_matrix_offsets(const yoke_sparse_matrix *matrix);

// C = alpha A B + beta C, in the blocks that C has. C is neither A nor B. With `beta` 0, C's values
// do not matter; with `alpha` 0, A's and B's do not.
YOKE_API yoke_status yoke_sparse_multiply(yoke_sparse *sparse, yoke_graph *graph, double alpha,
                                          const yoke_sparse_product *product, double beta,
                                          yoke_sparse_matrix *c);

// ---- Passing sizes -----------------------------------------------------------------------------

// See the end of yoke.h.
#ifndef YOKE_UNSIZED
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
YOKE_SIZED(yoke_sparse_create,
           (yoke_runtime * runtime, const yoke_sparse_options *options, yoke_sparse **out_sparse),
           (runtime, options, out_sparse), YOKE_SIZED_INPUT(yoke_sparse_options, options))
YOKE_SIZED(yoke_sparse_stack, (yoke_sparse * sparse, yoke_graph *graph, const yoke_stack *stack),
           (sparse, graph, stack), YOKE_SIZED_INPUT(yoke_stack, stack))
YOKE_SIZED(yoke_sparse_matrix_create,
           (yoke_sparse * sparse, const yoke_sparse_pattern *pattern,
            yoke_sparse_matrix **out_matrix),
           (sparse, pattern, out_matrix), YOKE_SIZED_INPUT(yoke_sparse_pattern, pattern))
YOKE_SIZED(yoke_sparse_matrix_create_product,
           (yoke_sparse * sparse, const yoke_sparse_product *product,
            yoke_sparse_matrix **out_matrix),
           (sparse, product, out_matrix), YOKE_SIZED_INPUT(yoke_sparse_product, product))
YOKE_SIZED(yoke_sparse_matrix_pattern,
           (const yoke_sparse_matrix *matrix, yoke_sparse_pattern *out_pattern),
           (matrix, out_pattern), YOKE_SIZED_OUTPUT(out_pattern))
YOKE_SIZED(yoke_sparse_multiply,
           (yoke_sparse * sparse, yoke_graph *graph, double alpha,
            const yoke_sparse_product *product, double beta, yoke_sparse_matrix *c),
           (sparse, graph, alpha, product, beta, c), YOKE_SIZED_INPUT(yoke_sparse_product, product))

#define yoke_sparse_create yoke_sparse_create_sized
#define yoke_sparse_stack yoke_sparse_stack_sized
#define yoke_sparse_matrix_create yoke_sparse_matrix_create_sized
#define yoke_sparse_matrix_create_product yoke_sparse_matrix_create_product_sized
#define yoke_sparse_matrix_pattern yoke_sparse_matrix_pattern_sized
#define yoke_sparse_multiply yoke_sparse_multiply_sized
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif
#endif
