// cuBLAS's batched product as a peer for stacks. No two products of a batch may share a block of C,
// which leaves two ways:
// - `cublas` is one batch that writes every product to a block of its own. Adding those up is left
//   out of its time.
// - `cublas_rounds` does the whole job, with a batch for the first product of every block of C,
//   another for the second, and so on.
// Each is replayed from a CUDA graph, with its pointers already on the device.
#include "bench/inputs/inputs.h"
#include "bench/inputs/stack.h"
#include "bench/peers/cuda.h"
#include "bench/peers/peers.h"

#include <stdlib.h>
#include <string.h>

enum {
  NOT_TRANSPOSED = 0,      // cublasOperation_t
  CAPTURE_THIS_THREAD = 1, // cudaStreamCaptureMode
};

typedef struct cublas_stack {
  const bench_stack *problem;
  bool in_rounds;
  bench_cuda cuda;
  int (*multiply)(void *handle, int transpose_a, int transpose_b, int m, int n, int k,
                  const void *alpha, void *const *a, int leading_a, void *const *b, int leading_b,
                  const void *beta, void *const *c, int leading_c, int count);
  int (*set_stream)(void *handle, void *stream);
  int (*create_stream)(void **out_stream);
  int (*begin_capture)(void *stream, int mode);
  int (*end_capture)(void *stream, void **out_graph);
  int (*instantiate)(void **out_replay, void *graph, unsigned long long flags);
  int (*launch)(void *replay, void *stream);
  int (*destroy_stream)(void *), (*destroy_graph)(void *), (*destroy_replay)(void *);

  void *stream, *graph, *replay;
  void *a, *b, *c;
  void *pointers; // On the device: all of A's, then B's, then C's, each by round.
  size_t *sizes;  // Of the rounds, ending with 0.
  double seconds; // For each pass of the latest run.
} cublas_stack;

static yoke_status run_passes(void *state) {
  cublas_stack *self = state;
  const double start = bench_now();
  BENCH_TRY(bench_cuda_status(self->launch(self->replay, self->stream), "cudaGraphLaunch"));
  BENCH_TRY(bench_cuda_wait(&self->cuda));
  self->seconds = (bench_now() - start) / (double)self->problem->passes;
  return YOKE_OK;
}

static double pass_seconds(void *state) {
  return ((cublas_stack *)state)->seconds;
}

static size_t result_bytes(const cublas_stack *self) {
  const bench_blocks *c = &self->problem->c;
  return self->in_rounds ? c->bytes : c->bytes / c->count * self->problem->count;
}

static yoke_status check_products(const bench_stack *problem, const void *products) {
  const size_t size = problem->sparse.element_size, elements = problem->c.elements;
  void *c = malloc(problem->c.bytes);
  if (!c)
    return bench_out_of_memory();
  memcpy(c, problem->c.values, problem->c.bytes);
  for (size_t i = 0; i < problem->count; i++)
    for (size_t j = 0, at = problem->triples[i].c; j < elements; j++, at++)
      bench_store(c, size, at,
                  bench_load(c, size, at) + bench_load(products, size, i * elements + j));
  const yoke_status status = bench_stack_check(problem, "cublas", c, 1);
  free(c);
  return status;
}

static yoke_status check_runner(void *state) {
  cublas_stack *self = state;
  const bench_stack *problem = self->problem;
  if (self->in_rounds) {
    BENCH_TRY(bench_cuda_write(&self->cuda, self->c, problem->c.values, problem->c.bytes));
    BENCH_TRY(run_passes(self));
  }
  void *result;
  yoke_status status = bench_cuda_fetch(&self->cuda, self->c, result_bytes(self), &result);
  if (status == YOKE_OK)
    status = self->in_rounds ? bench_stack_check(problem, "cublas_rounds", result, problem->passes)
                             : check_products(problem, result);
  free(result);
  return status;
}

static void close_runner(void *state) {
  cublas_stack *self = state;
  if (self->replay)
    self->destroy_replay(self->replay);
  if (self->graph)
    self->destroy_graph(self->graph);
  bench_cuda_close(&self->cuda);
  if (self->stream)
    self->destroy_stream(self->stream);
  free(self->sizes);
  free(self);
}

static yoke_status find_functions(cublas_stack *self) {
  bench_cuda *cuda = &self->cuda;
  const bool is_double = self->problem->sparse.precision == YOKE_F64;
  BENCH_TRY(bench_cuda_find(cuda, is_double ? "cublasDgemmBatched" : "cublasSgemmBatched",
                            &self->multiply));
  BENCH_TRY(bench_cuda_find(cuda, "cublasSetStream_v2", &self->set_stream));
  BENCH_TRY(bench_cuda_find(cuda, "cudaStreamCreate", &self->create_stream));
  BENCH_TRY(bench_cuda_find(cuda, "cudaStreamBeginCapture", &self->begin_capture));
  BENCH_TRY(bench_cuda_find(cuda, "cudaStreamEndCapture", &self->end_capture));
  BENCH_TRY(bench_cuda_find(cuda, "cudaGraphInstantiateWithFlags", &self->instantiate));
  BENCH_TRY(bench_cuda_find(cuda, "cudaGraphLaunch", &self->launch));
  BENCH_TRY(bench_cuda_find(cuda, "cudaStreamDestroy", &self->destroy_stream));
  BENCH_TRY(bench_cuda_find(cuda, "cudaGraphDestroy", &self->destroy_graph));
  return bench_cuda_find(cuda, "cudaGraphExecDestroy", &self->destroy_replay);
}

// `rounds` has room for each block of C, and `pointers` for three for each product.
static void list_pointers(cublas_stack *self, size_t *rounds, char **pointers) {
  const bench_stack *problem = self->problem;
  const size_t count = problem->count, size = problem->sparse.element_size;
  for (size_t round = 0, listed = 0; listed < count; round++) {
    memset(rounds, 0, problem->c.count * sizeof *rounds);
    for (size_t i = 0; i < count; i++) {
      const yoke_triple triple = problem->triples[i];
      if (self->in_rounds && rounds[triple.c / problem->c.elements]++ != round)
        continue;
      const size_t target = self->in_rounds ? triple.c : i * problem->c.elements;
      pointers[listed] = (char *)self->a + triple.a * size;
      pointers[count + listed] = (char *)self->b + triple.b * size;
      pointers[2 * count + listed++] = (char *)self->c + target * size;
      self->sizes[round]++;
    }
  }
}

static yoke_status place_data(cublas_stack *self) {
  const bench_stack *problem = self->problem;
  bench_cuda *cuda = &self->cuda;
  BENCH_TRY(bench_cuda_place(cuda, problem->a.values, problem->a.bytes, &self->a));
  BENCH_TRY(bench_cuda_place(cuda, problem->b.values, problem->b.bytes, &self->b));
  BENCH_TRY(bench_cuda_place(cuda, self->in_rounds ? problem->c.values : NULL, result_bytes(self),
                             &self->c));
  self->sizes = calloc(problem->count + 1, sizeof *self->sizes);
  size_t *rounds = calloc(problem->c.count, sizeof *rounds);
  char **pointers = calloc(3 * problem->count, sizeof *pointers);
  yoke_status status = self->sizes && rounds && pointers ? YOKE_OK : bench_out_of_memory();
  if (status == YOKE_OK) {
    list_pointers(self, rounds, pointers);
    status =
        bench_cuda_place(cuda, pointers, 3 * problem->count * sizeof *pointers, &self->pointers);
  }
  free(rounds);
  free(pointers);
  return status;
}

static yoke_status enqueue_pass(cublas_stack *self) {
  const bench_stack *problem = self->problem;
  union {
    float f32;
    double f64;
  } alpha, beta;
  bench_store(&alpha, problem->sparse.element_size, 0, 1);
  bench_store(&beta, problem->sparse.element_size, 0, self->in_rounds);
  const int m = (int)problem->m, n = (int)problem->n, k = (int)problem->k;
  void **a = self->pointers;
  for (const size_t *size = self->sizes; *size; a += *size++)
    BENCH_TRY(bench_cuda_status(self->multiply(self->cuda.handle, NOT_TRANSPOSED, NOT_TRANSPOSED, m,
                                               n, k, &alpha, a, m, a + problem->count, k, &beta,
                                               a + 2 * problem->count, m, (int)*size),
                                "cuBLAS's batched GEMM"));
  return YOKE_OK;
}

static yoke_status record_passes(cublas_stack *self) {
  BENCH_TRY(bench_cuda_status(self->create_stream(&self->stream), "cudaStreamCreate"));
  BENCH_TRY(
      bench_cuda_status(self->set_stream(self->cuda.handle, self->stream), "cublasSetStream"));
  BENCH_TRY(enqueue_pass(self)); // cuBLAS loads its kernels on first use.
  BENCH_TRY(bench_cuda_status(self->begin_capture(self->stream, CAPTURE_THIS_THREAD),
                              "cudaStreamBeginCapture"));
  for (size_t pass = 0; pass < self->problem->passes; pass++)
    BENCH_TRY(enqueue_pass(self));
  BENCH_TRY(
      bench_cuda_status(self->end_capture(self->stream, &self->graph), "cudaStreamEndCapture"));
  return bench_cuda_status(self->instantiate(&self->replay, self->graph, 0),
                           "cudaGraphInstantiate");
}

static yoke_status open_runner(const bench_stack *problem, bool in_rounds,
                               bench_runner *out_runner) {
  cublas_stack *self = malloc(sizeof *self);
  *out_runner = (bench_runner){self, .run = run_passes, .check = check_runner,
                               .close = close_runner, .measure = pass_seconds};
  if (!self)
    return bench_out_of_memory();
  *self = (cublas_stack){.problem = problem, .in_rounds = in_rounds};
  BENCH_TRY(bench_cuda_open(problem->sparse.session, &self->cuda));
  BENCH_TRY(find_functions(self));
  BENCH_TRY(place_data(self));
  return record_passes(self);
}

yoke_status bench_open_cublas_batch(const void *problem, bench_setup setup,
                                    bench_runner *out_runner) {
  (void)setup;
  return open_runner(problem, false, out_runner);
}

yoke_status bench_open_cublas_rounds(const void *problem, bench_setup setup,
                                     bench_runner *out_runner) {
  (void)setup;
  return open_runner(problem, true, out_runner);
}
