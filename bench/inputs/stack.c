#include "bench/inputs/stack.h"

#include "bench/harness/host.h"
#include "bench/harness/raw.h"
#include "bench/harness/report.h"
#include "bench/inputs/inputs.h"

#include <stdlib.h>

enum {
  DEFAULT_PRODUCTS = 30000,
  PRODUCTS_PER_TARGET = 16,
  OPERANDS_PER_TARGET = 10,
  GPU_PASSES = 32 // A GPU does the default stack in about the time that waking the host takes.
};

yoke_status bench_stack_check(const bench_stack *problem, const char *who, const void *c,
                              size_t passes) {
  const size_t m = problem->m, n = problem->n, rows = problem->c.count * m;
  bench_sum x[YOKE_MAX_BLOCK_SIZE], *given = calloc(2 * rows, sizeof *given);
  if (!given)
    return bench_out_of_memory();
  bench_sum *expected = given + rows;
  bench_probe(x, 0, n);
  for (size_t i = 0; i < rows; i++)
    expected[i] =
        (bench_sum){passes * problem->growth[i].value, passes * problem->growth[i].magnitude};
  for (size_t i = 0; i < rows; i += m) {
    bench_apply_block(&problem->sparse, problem->c.values, i * n, m, n, x, expected + i);
    bench_apply_block(&problem->sparse, c, i * n, m, n, x, given + i);
  }
  const yoke_status status = bench_compare_sums(&problem->sparse, who, given, expected, rows,
                                                passes * PRODUCTS_PER_TARGET * problem->k);
  free(given);
  return status;
}

static bench_blocks describe_blocks(const bench_stack *problem, size_t count, size_t rows,
                                    size_t columns) {
  return (bench_blocks){NULL, count, rows * columns,
                        count * rows * columns * problem->sparse.element_size};
}

static yoke_status choose_sizes(bench_stack *problem) {
  const bench_sparse *sparse = &problem->sparse;
  const bench_session *session = sparse->session;
  if (sparse->size_count != 1 && sparse->size_count != 3)
    return yoke_fail(YOKE_ERROR_INVALID, "a stack's --block is one size, or three as in M,N,K");
  const size_t m = problem->m = sparse->sizes[0];
  const size_t n = problem->n = sparse->sizes[1 % sparse->size_count];
  const size_t k = problem->k = sparse->sizes[2 % sparse->size_count];
  problem->count = bench_or(session->options.products, DEFAULT_PRODUCTS);
  problem->passes = bench_strongest_device(session, YOKE_DEVICE_GPU) == SIZE_MAX ? 1 : GPU_PASSES;
  const size_t targets = bench_divide_up(problem->count, PRODUCTS_PER_TARGET);
  problem->a = describe_blocks(problem, OPERANDS_PER_TARGET * targets, m, k);
  problem->b = describe_blocks(problem, OPERANDS_PER_TARGET * targets, k, n);
  problem->c = describe_blocks(problem, targets, m, n);
  bench_set_count(session->report, "products", problem->count);
  bench_set_count(session->report, "passes", problem->passes);
  // The lists of products, their tables and the reference take about this much for each.
  const double per_product = 160 + 16 * (double)problem->passes + 6 * (double)m;
  return bench_require_memory((1 + bench_copies(session, 1)) *
                                  (double)(problem->a.bytes + problem->b.bytes + problem->c.bytes) +
                              per_product * (double)problem->count);
}

static size_t random_block(const bench_blocks *blocks, uint64_t seed, size_t index) {
  const double fraction = (bench_random(seed, index) + 1) / 2;
  return (size_t)(fraction * (double)blocks->count) * blocks->elements;
}

static int compare_triples(const void *first, const void *second) {
  const size_t left = ((const yoke_triple *)first)->a, right = ((const yoke_triple *)second)->a;
  return (left > right) - (left < right);
}

static yoke_status generate(bench_stack *problem) {
  bench_blocks *const arrays[] = {&problem->a, &problem->b, &problem->c};
  for (size_t i = 0; i < BENCH_COUNT(arrays); i++)
    arrays[i]->values =
        bench_random_array(i, arrays[i]->count * arrays[i]->elements, problem->sparse.element_size);
  problem->triples = calloc(problem->count, sizeof *problem->triples);
  problem->growth = calloc(problem->c.count * problem->m, sizeof *problem->growth);
  if (!problem->a.values || !problem->b.values || !problem->c.values || !problem->triples ||
      !problem->growth)
    return bench_out_of_memory();
  bench_sum x[YOKE_MAX_BLOCK_SIZE];
  bench_probe(x, 0, problem->n);
  for (size_t i = 0; i < problem->count; i++) {
    const yoke_triple triple = problem->triples[i] =
        (yoke_triple){random_block(&problem->a, 3, i), random_block(&problem->b, 4, i),
                      random_block(&problem->c, 5, i)};
    bench_sum middle[YOKE_MAX_BLOCK_SIZE] = {0};
    bench_apply_block(&problem->sparse, problem->b.values, triple.b, problem->k, problem->n, x,
                      middle);
    bench_apply_block(&problem->sparse, problem->a.values, triple.a, problem->m, problem->k, middle,
                      problem->growth + triple.c / problem->n);
  }
  // yoke puts them in this order itself, and the peers' caches gain from it as much.
  qsort(problem->triples, problem->count, sizeof *problem->triples, compare_triples);
  return YOKE_OK;
}

yoke_status bench_stack_open(bench_session *session, bench_stack *problem) {
  BENCH_TRY(bench_sparse_open(session, &problem->sparse));
  BENCH_TRY(choose_sizes(problem));
  return generate(problem);
}

void bench_stack_close(bench_stack *problem) {
  free(problem->a.values);
  free(problem->b.values);
  free(problem->c.values);
  free(problem->triples);
  free(problem->growth);
  yoke_sparse_release(problem->sparse.handle);
}
