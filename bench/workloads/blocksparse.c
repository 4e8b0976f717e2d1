// Workload `blocksparse`: C = A A, with A already on the devices.
#include "bench/harness/host.h"
#include "bench/harness/report.h"
#include "bench/inputs/block_matrix.h"
#include "bench/inputs/inputs.h"

#include <math.h>
#include <stdlib.h>

enum {
  BYTES_PER_PRODUCT = 28 // In the library's tables, at most.
};

typedef struct square {
  bench_sparse sparse;
  bench_block_matrix a;
  double threshold;
  bench_sum *x, *expected; // A random vector, and A A x without the products that are dropped.
  size_t products;
  double work;
} square;

// ---- The reference -----------------------------------------------------------------------------

static long double sum_of_squares(const square *problem, const void *values, size_t start,
                                  size_t end) {
  long double sum = 0;
  for (size_t i = start; i < end; i++) {
    const long double value = bench_load(values, problem->sparse.element_size, i);
    sum += value * value;
  }
  return sum;
}

// What the reference keeps for each block of A.
typedef struct summary {
  double norm;
  size_t image; // Where the block times its part of x starts, in an array of such images.
} summary;

static yoke_sparse_pattern pattern_of(const yoke_sparse_matrix *matrix) {
  yoke_sparse_pattern pattern = {0};
  yoke_sparse_matrix_pattern(matrix, &pattern);
  return pattern;
}

static void summarize(const square *problem, const void *values, summary *blocks,
                      bench_sum *images) {
  const yoke_sparse_pattern a = pattern_of(problem->a.matrix);
  const size_t *offsets = yoke_sparse_matrix_offsets(problem->a.matrix);
  for (size_t row = 0, i = 0, image = 0; row < a.block_rows; row++) {
    for (; i < a.row_starts[row + 1]; i++, image += a.row_sizes[row]) {
      const long double squares = sum_of_squares(problem, values, offsets[i], offsets[i + 1]);
      blocks[i] = (summary){(double)sqrtl(squares), image};
      bench_apply_block(&problem->sparse, values, offsets[i], a.row_sizes[row],
                        a.column_sizes[a.columns[i]], problem->x + problem->a.firsts[a.columns[i]],
                        images + image);
    }
  }
}

// Adds the products whose left block is `left`.
static void add_products(square *problem, const void *values, const summary *blocks,
                         const bench_sum *images, size_t row, size_t left) {
  const yoke_sparse_pattern a = pattern_of(problem->a.matrix);
  const size_t inner = a.columns[left], m = a.row_sizes[row], k = a.row_sizes[inner];
  bench_sum middle[YOKE_MAX_BLOCK_SIZE] = {0};
  for (size_t right = a.row_starts[inner]; right < a.row_starts[inner + 1]; right++) {
    if (blocks[left].norm * blocks[right].norm < problem->threshold)
      continue;
    for (size_t i = 0; i < k; i++) {
      middle[i].value += images[blocks[right].image + i].value;
      middle[i].magnitude += images[blocks[right].image + i].magnitude;
    }
    problem->products++;
    problem->work += (double)(2 * m * k * a.column_sizes[a.columns[right]]);
  }
  bench_apply_block(&problem->sparse, values, yoke_sparse_matrix_offsets(problem->a.matrix)[left],
                    m, k, middle, problem->expected + problem->a.firsts[row]);
}

static yoke_status compute_reference(square *problem, const void *values) {
  const yoke_sparse_pattern a = pattern_of(problem->a.matrix);
  size_t image_rows = 0, pairs = 0;
  for (size_t row = 0, i = 0; row < a.block_rows; row++) {
    for (; i < a.row_starts[row + 1]; i++) {
      image_rows += a.row_sizes[row];
      pairs += a.row_starts[a.columns[i] + 1] - a.row_starts[a.columns[i]];
    }
  }
  BENCH_TRY(bench_require_memory((double)(BYTES_PER_PRODUCT * pairs) +
                                 (double)(image_rows * sizeof(bench_sum))));
  problem->x = calloc(problem->a.n, sizeof *problem->x);
  problem->expected = calloc(problem->a.n, sizeof *problem->expected);
  summary *blocks = calloc(a.row_starts[a.block_rows] + 1, sizeof *blocks);
  bench_sum *images = calloc(image_rows + 1, sizeof *images);
  const bool has_room = problem->x && problem->expected && blocks && images;
  if (has_room) {
    bench_probe(problem->x, 0, problem->a.n);
    summarize(problem, values, blocks, images);
    for (size_t row = 0, left = 0; row < a.block_rows; row++)
      for (; left < a.row_starts[row + 1]; left++)
        add_products(problem, values, blocks, images, row, left);
  }
  free(blocks);
  free(images);
  return has_room ? YOKE_OK : bench_out_of_memory();
}

static yoke_status prepare_reference(square *problem) {
  void *values;
  yoke_buffer *buffer = yoke_sparse_matrix_buffer(problem->a.matrix);
  BENCH_TRY(yoke_host_acquire(buffer, yoke_all(), YOKE_READ, &values));
  const yoke_status status = compute_reference(problem, values);
  yoke_host_release(buffer, yoke_all(), YOKE_READ);
  const double largest = problem->sparse.precision == YOKE_F64 ? DBL_MAX : FLT_MAX;
  for (size_t i = 0; i < problem->a.n && status == YOKE_OK; i++)
    if (!(problem->expected[i].magnitude <= largest))
      return yoke_fail(YOKE_ERROR_INVALID, "row %zu of A A is too large for this precision", i + 1);
  return status;
}

// ---- yoke's runner ------------------------------------------------------------------------------

typedef struct sparse_runner {
  const square *problem;
  bool reported;
  yoke_sparse_matrix *c;
  yoke_graph *graph;
} sparse_runner;

static yoke_status multiply(void *state) {
  return yoke_graph_run(((sparse_runner *)state)->graph);
}

static size_t element_count(const yoke_sparse_matrix *matrix) {
  const yoke_sparse_pattern pattern = pattern_of(matrix);
  return yoke_sparse_matrix_offsets(matrix)[pattern.row_starts[pattern.block_rows]];
}

static yoke_status check_values(const sparse_runner *self, const void *values) {
  const square *problem = self->problem;
  const yoke_sparse_pattern c = pattern_of(self->c);
  const size_t *offsets = yoke_sparse_matrix_offsets(self->c), *firsts = problem->a.firsts;
  bench_sum *given = calloc(problem->a.n, sizeof *given);
  if (!given)
    return bench_out_of_memory();
  for (size_t row = 0, i = 0; row < c.block_rows; row++)
    for (; i < c.row_starts[row + 1]; i++)
      bench_apply_block(&problem->sparse, values, offsets[i], c.row_sizes[row],
                        c.column_sizes[c.columns[i]], problem->x + firsts[c.columns[i]],
                        given + firsts[row]);
  if (self->reported)
    bench_set_number(problem->sparse.session->report, "frobenius",
                     (double)sqrtl(sum_of_squares(problem, values, 0, element_count(self->c))));
  const yoke_status status = bench_compare_sums(&problem->sparse, "yoke", given, problem->expected,
                                                problem->a.n, problem->a.n);
  free(given);
  return status;
}

static yoke_status check_runner(void *state) {
  void *values;
  yoke_buffer *buffer = yoke_sparse_matrix_buffer(((sparse_runner *)state)->c);
  BENCH_TRY(yoke_host_acquire(buffer, yoke_all(), YOKE_READ, &values));
  const yoke_status status = check_values(state, values);
  yoke_host_release(buffer, yoke_all(), YOKE_READ);
  return status;
}

static void close_runner(void *state) {
  sparse_runner *self = state;
  yoke_graph_release(self->graph);
  yoke_sparse_matrix_release(self->c);
  free(self);
}

static yoke_status open_runner(const void *given, bench_setup setup, bench_runner *out_runner) {
  sparse_runner *self = calloc(1, sizeof *self);
  *out_runner = (bench_runner){self, .run = multiply, .check = check_runner, .close = close_runner};
  if (!self)
    return bench_out_of_memory();
  const square *problem = self->problem = given;
  const bench_sparse *sparse = &problem->sparse;
  const yoke_sparse_matrix *a = problem->a.matrix;
  self->reported = setup.reported;
  BENCH_TRY(bench_sparse_graph(sparse, setup, &self->graph));
  const double start = bench_now();
  const yoke_sparse_product product = {.a = a, .b = a, .threshold = problem->threshold};
  BENCH_TRY(yoke_sparse_matrix_create_product(sparse->handle, &product, &self->c));
  BENCH_TRY(bench_require_elements(sparse, (double)(element_count(a) + element_count(self->c))));
  BENCH_TRY(yoke_sparse_multiply(sparse->handle, self->graph, 1, &product, 0, self->c));
  if (setup.reported)
    bench_set_number(sparse->session->report, "record_seconds", bench_now() - start);
  return bench_pin(self->graph, setup);
}

static yoke_status run_comparison(bench_session *session, square *problem) {
  BENCH_TRY(bench_sparse_open(session, &problem->sparse));
  BENCH_TRY(bench_block_matrix_create(&problem->sparse, &problem->a));
  BENCH_TRY(prepare_reference(problem));
  bench_set_count(session->report, "size", problem->a.n);
  bench_set_count(session->report, "products", problem->products);
  const bench_comparison comparison = {
      .problem = problem, .open = open_runner, .rate_name = "gflops", .work = problem->work};
  return bench_compare(session, &comparison);
}

static yoke_status run_blocksparse(bench_session *session) {
  square problem = {.threshold = session->options.threshold};
  const yoke_status status = run_comparison(session, &problem);
  free(problem.x);
  free(problem.expected);
  bench_block_matrix_free(&problem.a);
  yoke_sparse_release(problem.sparse.handle);
  return status;
}

const bench_workload bench_blocksparse_workload = {
    .name = "blocksparse",
    .summary = "Squares a block-sparse matrix that is already on the devices.",
    .kind = BENCH_SCALING,
    .flags = {{"matrix", "a square matrix in Matrix Market format"},
              {"size", "or the rows of a random one (4096)"},
              {"fill", "and the share of its blocks that it has (0.1)"},
              {"block", "the rows of a block, or sizes to take in turn, as in 5,13,23 (23)"},
              {"threshold", "drop two blocks' product if their norms multiply to less (0)"},
              {"precision", "(f64)"}},
    .run = run_blocksparse,
};
