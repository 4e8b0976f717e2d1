// Dense linear algebra for yoke. Most operations add nodes to a graph.
//
//   yoke_blas_create(runtime, NULL, &blas);
//   yoke_buffer_wrap(runtime, a, n * n * sizeof(double), NULL, &buffer);
//   yoke_graph_create(runtime, &graph);
//   yoke_blas_tiled_cholesky(blas, graph, YOKE_LOWER, yoke_matrix_of(buffer, YOKE_F64, n, n), 0);
//   if (yoke_graph_run(graph) != YOKE_OK)
//     puts(yoke_last_error());
//
// The conventions of yoke.h hold. Beyond them:
// - Matrices are column-major, of any size, empty ones included. Those of one call have one
//   precision, and the one that it writes shares no element with the others.
// - An operation may add any number of nodes. When it fails, the graph keeps the error.
// - `alpha` and `beta` are rounded to f32, unless the matrices are f64.
#ifndef YOKE_BLAS_H
#define YOKE_BLAS_H

#include "yoke.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- Matrices ----------------------------------------------------------------------------------

typedef enum yoke_precision {
  YOKE_F32 = 1,
  YOKE_F64 = 2,
  YOKE_F16 = 3 // Stored as yoke_f16, computed in f32 and rounded once.
} yoke_precision;

// The bits of an IEEE 754 binary16 number.
typedef uint16_t yoke_f16;
// The nearest binary16 number.
YOKE_API yoke_f16 yoke_f16_from(double value);
// Its exact value.
YOKE_API double yoke_f16_value(yoke_f16 half);

// The size of an element, or 0 for what is not a precision.
YOKE_API size_t yoke_precision_bytes(yoke_precision precision);

// The most rows or columns, and the largest leading dimension.
#define YOKE_MAX_MATRIX_SIZE (1u << 30)

// A view, which does not retain its buffer. Entry (i, j) is element `offset + i + j * leading`.
typedef struct yoke_matrix {
  yoke_buffer *buffer;
  yoke_precision precision;
  size_t offset;
  size_t rows;
  size_t columns;
  size_t leading; // At least `rows`.
} yoke_matrix;

// The matrix whose columns follow each other from the buffer's start.
static inline yoke_matrix yoke_matrix_of(yoke_buffer *buffer, yoke_precision precision, size_t rows,
                                         size_t columns) {
  yoke_matrix matrix = {buffer, precision, 0, rows, columns, rows};
  return matrix;
}

// The part that starts at (`row`, `column`), cut off at the matrix's edges.
YOKE_API yoke_matrix yoke_matrix_part(yoke_matrix matrix, size_t row, size_t column, size_t rows,
                                      size_t columns);

// Exactly the matrix's elements, for yoke_host_acquire and for nodes of your own. An empty matrix
// has no region: do not ask for it.
YOKE_API yoke_region yoke_matrix_region(yoke_matrix matrix);

typedef enum yoke_transpose {
  YOKE_NO_TRANSPOSE,
  YOKE_TRANSPOSE
} yoke_transpose;

typedef enum yoke_triangle {
  YOKE_LOWER,
  YOKE_UPPER
} yoke_triangle;

typedef enum yoke_side {
  YOKE_LEFT,
  YOKE_RIGHT
} yoke_side;

typedef enum yoke_diagonal {
  YOKE_NON_UNIT,
  YOKE_UNIT // The diagonal is taken as ones, whatever it holds.
} yoke_diagonal;

// ---- The handle --------------------------------------------------------------------------------

// The kernels for one runtime, each built when a run first needs it. It keeps the runtime alive,
// and may be released while graphs still hold its nodes.
typedef struct yoke_blas yoke_blas;

typedef enum yoke_blas_family {
  YOKE_BLAS_AUTO, // The fastest variant for each device.
  YOKE_BLAS_CPU,  // Explicit vectors, only on CPUs with fused multiply-add.
  YOKE_BLAS_GPU,  // Register blocks and local memory in portable OpenCL C, on every device.
  YOKE_BLAS_PTX   // Tuned for NVIDIA's GPUs, and only on those.
} yoke_blas_family;

typedef struct yoke_blas_options {
  size_t struct_size;
  yoke_blas_family family;
  int reserved; // 0.
} yoke_blas_options;

// `options` may be NULL.
YOKE_API yoke_status yoke_blas_create(yoke_runtime *runtime, const yoke_blas_options *options,
                                      yoke_blas **out_blas);
YOKE_API void yoke_blas_retain(yoke_blas *blas);
YOKE_API void yoke_blas_release(yoke_blas *blas);

// ---- Operations on tiles -----------------------------------------------------------------------

// C = alpha op(A) op(B) + beta C. With `beta` 0, C is not read; with `alpha` 0, A and B are not.
YOKE_API yoke_status yoke_blas_gemm(yoke_blas *blas, yoke_graph *graph, yoke_transpose transpose_a,
                                    yoke_transpose transpose_b, double alpha, yoke_matrix a,
                                    yoke_matrix b, double beta, yoke_matrix c);

// The same, on C's diagonal and on one side of it. The rest keeps its values. C need not be square:
// the diagonal starts at its first entry.
YOKE_API yoke_status yoke_blas_gemmt(yoke_blas *blas, yoke_graph *graph, yoke_triangle triangle,
                                     yoke_transpose transpose_a, yoke_transpose transpose_b,
                                     double alpha, yoke_matrix a, yoke_matrix b, double beta,
                                     yoke_matrix c);

// C = alpha op(A) op(A)' + beta C in one triangle of C. The other keeps its values.
YOKE_API yoke_status yoke_blas_syrk(yoke_blas *blas, yoke_graph *graph, yoke_triangle triangle,
                                    yoke_transpose transpose, double alpha, yoke_matrix a,
                                    double beta, yoke_matrix c);

// Overwrites B with the X of op(A) X = alpha B (left) or X op(A) = alpha B (right). Only the given
// triangle of A matters.
YOKE_API yoke_status yoke_blas_trsm(yoke_blas *blas, yoke_graph *graph, yoke_side side,
                                    yoke_triangle triangle, yoke_transpose transpose,
                                    yoke_diagonal diagonal, double alpha, yoke_matrix a,
                                    yoke_matrix b);

// Overwrites one triangle of the symmetric A with the L of A = L L' or the U of A = U' U. The other
// triangle does not matter and keeps its values. If A is not positive definite, the run fails with
// YOKE_ERROR_HOST, the message says "not positive definite" and "pivot N", counting from 1 as
// LAPACK does, and the triangle holds no meaningful values. Later nodes do not wait for that check.
YOKE_API yoke_status yoke_blas_potrf(yoke_blas *blas, yoke_graph *graph, yoke_triangle triangle,
                                     yoke_matrix a);

// ---- Whole matrices ----------------------------------------------------------------------------

// These cut the work into tiles of `tile` rows and columns, which the runtime spreads over its
// devices. A factorization for one device has taller ones, and one for devices that share the
// host's memory ends with smaller ones. A `tile` of 0 takes what the functions below them give.

// As yoke_blas_gemm.
YOKE_API yoke_status yoke_blas_tiled_gemm(yoke_blas *blas, yoke_graph *graph,
                                          yoke_transpose transpose_a, yoke_transpose transpose_b,
                                          double alpha, yoke_matrix a, yoke_matrix b, double beta,
                                          yoke_matrix c, size_t tile);

// As yoke_blas_potrf.
YOKE_API yoke_status yoke_blas_tiled_cholesky(yoke_blas *blas, yoke_graph *graph,
                                              yoke_triangle triangle, yoke_matrix a, size_t tile);

// The same two on a stream, where each tile's work starts as it is added.
YOKE_API yoke_status yoke_blas_stream_gemm(yoke_blas *blas, yoke_stream *stream,
                                           yoke_transpose transpose_a, yoke_transpose transpose_b,
                                           double alpha, yoke_matrix a, yoke_matrix b, double beta,
                                           yoke_matrix c, size_t tile);
// As yoke_blas_tiled_cholesky, on a stream.
YOKE_API yoke_status yoke_blas_stream_cholesky(yoke_blas *blas, yoke_stream *stream,
                                               yoke_triangle triangle, yoke_matrix a, size_t tile);

// The tile size that suits the runtime's devices and their memory, for an m × n product of depth k.
// 0 for a NULL handle or what is not a precision.
YOKE_API size_t yoke_blas_gemm_tile(const yoke_blas *blas, yoke_precision precision, size_t m,
                                    size_t n, size_t k);
// As yoke_blas_gemm_tile, for a factorization of n rows.
YOKE_API size_t yoke_blas_cholesky_tile(const yoke_blas *blas, yoke_precision precision, size_t n);

// ---- Arrays ------------------------------------------------------------------------------------

// These take the application's own arrays, as BLAS and LAPACK do, spread the work over the devices
// and return with the result in place. Nothing stays on a device. No buffer may wrap the arrays.

// As yoke_blas_gemm, where op(A) is m × k, op(B) is k × n and C is m × n.
YOKE_API yoke_status yoke_blas_array_gemm(yoke_blas *blas, yoke_precision precision,
                                          yoke_transpose transpose_a, yoke_transpose transpose_b,
                                          size_t m, size_t n, size_t k, double alpha, const void *a,
                                          size_t leading_a, const void *b, size_t leading_b,
                                          double beta, void *c, size_t leading_c);

// As yoke_blas_potrf, for an n × n A.
YOKE_API yoke_status yoke_blas_array_cholesky(yoke_blas *blas, yoke_precision precision,
                                              yoke_triangle triangle, size_t n, void *a,
                                              size_t leading);

// ---- Tuning ------------------------------------------------------------------------------------

// The outcome for one set of parameters. Its strings last for the call.
typedef struct yoke_blas_trial {
  size_t struct_size;
  size_t number; // From 1 to `count`. The built-in parameters come first.
  size_t count;
  size_t size; // The rows of the matrices.
  const char *parameters;
  const char *failure; // Why they do not build, do not fit or are wrong; NULL if they work.
  double gflops;
  int is_best; // So far.
  int reserved;
} yoke_blas_trial;

// Called after each trial, on the thread that tunes.
typedef void yoke_blas_progress(void *user, const yoke_blas_trial *trial);

typedef struct yoke_blas_tuning {
  size_t struct_size;
  size_t device;
  yoke_precision precision;
  size_t size;   // The rows of the matrices. 0 chooses for the device.
  size_t trials; // The most to make. 0 means all.
  yoke_blas_progress *progress;
  void *user;
} yoke_blas_tuning;

// Times and checks the product with each set of parameters that the handle's family has for the
// device, and stores the best in the runtime's cache, which must be on. Handles created afterwards,
// in any process, use it on every such device. It takes seconds to minutes, and the device should
// be otherwise idle.
YOKE_API yoke_status yoke_blas_tune(yoke_blas *blas, const yoke_blas_tuning *tuning);

// Describes, for people, the parameters of the product on a device. It builds that if need be. NULL
// if the device cannot run it. The text lasts for ever.
YOKE_API const char *yoke_blas_parameters(yoke_blas *blas, size_t device, yoke_precision precision);

// ---- Passing sizes -----------------------------------------------------------------------------

// See the end of yoke.h.
#ifndef YOKE_UNSIZED
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
YOKE_SIZED(yoke_blas_create,
           (yoke_runtime * runtime, const yoke_blas_options *options, yoke_blas **out_blas),
           (runtime, options, out_blas), YOKE_SIZED_INPUT(yoke_blas_options, options))
YOKE_SIZED(yoke_blas_tune, (yoke_blas * blas, const yoke_blas_tuning *tuning), (blas, tuning),
           YOKE_SIZED_INPUT(yoke_blas_tuning, tuning))

#define yoke_blas_create yoke_blas_create_sized
#define yoke_blas_tune yoke_blas_tune_sized
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif
#endif
