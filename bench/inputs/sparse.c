#include "bench/inputs/sparse.h"

#include "bench/harness/raw.h"
#include "bench/harness/report.h"
#include "bench/inputs/inputs.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

static yoke_status read_sizes(bench_sparse *sparse, const char *text) {
  char *end;
  for (const char *next = text; sparse->size_count < BENCH_COUNT(sparse->sizes); next = end + 1) {
    const unsigned long size = strtoul(next, &end, 10);
    if (!isdigit((unsigned char)*next) || size < 1 || size > YOKE_MAX_BLOCK_SIZE)
      break;
    sparse->sizes[sparse->size_count++] = (uint32_t)size;
    if (!*end)
      return YOKE_OK;
    if (*end != ',')
      break;
  }
  return yoke_fail(YOKE_ERROR_INVALID,
                   "--block takes a size from 1 to %d, or up to %zu with commas between, not '%s'",
                   YOKE_MAX_BLOCK_SIZE, BENCH_COUNT(sparse->sizes), text);
}

yoke_status bench_sparse_open(bench_session *session, bench_sparse *out_sparse) {
  const size_t element_size = bench_or(session->options.element_size, sizeof(double));
  const bool is_double = element_size == sizeof(double);
  *out_sparse = (bench_sparse){.session = session,
                               .precision = is_double ? YOKE_F64 : YOKE_F32,
                               .element_size = element_size};
  if (element_size < sizeof(float))
    return yoke_fail(YOKE_ERROR_INVALID, "this workload's --precision is f32 or f64");
  BENCH_TRY(read_sizes(out_sparse, session->options.block ? session->options.block : "23"));
  bench_set_text(session->report, "precision", is_double ? "f64" : "f32");
  if (is_double && bench_strongest_device(session, YOKE_DEVICE_FP64) == SIZE_MAX)
    return yoke_fail(YOKE_ERROR_NO_DEVICE, "no device has double precision; try --precision f32");
  return yoke_sparse_create(session->runtime, NULL, &out_sparse->handle);
}

yoke_status bench_sparse_graph(const bench_sparse *sparse, bench_setup setup,
                               yoke_graph **out_graph) {
  if (setup.device != YOKE_ANY_DEVICE && sparse->precision == YOKE_F64 &&
      !(bench_device(sparse->session, setup.device).capabilities & YOKE_DEVICE_FP64))
    return yoke_fail(YOKE_ERROR_NO_DEVICE, "device %zu has no double precision", setup.device);
  return yoke_graph_create(sparse->session->runtime, out_graph);
}

// No entry is small, so that every column counts.
void bench_probe(bench_sum *vector, size_t first, size_t count) {
  for (size_t i = 0; i < count; i++) {
    const double random = bench_random(99, first + i), value = random + copysign(1, random);
    vector[i] = (bench_sum){value, fabs(value)};
  }
}

void bench_apply_block(const bench_sparse *sparse, const void *values, size_t offset, size_t rows,
                       size_t columns, const bench_sum *x, bench_sum *y) {
  for (size_t row = 0; row < rows; row++) {
    bench_sum sum = y[row];
    for (size_t column = 0; column < columns; column++) {
      const double entry = bench_load(values, sparse->element_size, offset + row + column * rows);
      sum.value += entry * x[column].value;
      sum.magnitude += fabs(entry) * x[column].magnitude;
    }
    y[row] = sum;
  }
}

yoke_status bench_compare_sums(const bench_sparse *sparse, const char *who, const bench_sum *given,
                               const bench_sum *expected, size_t count, size_t depth) {
  const double tolerance = (32 + sqrt((double)depth)) * bench_epsilon(sparse->element_size);
  const long double underflow =
      (long double)depth * depth * (sparse->precision == YOKE_F64 ? DBL_MIN : FLT_MIN);
  for (size_t i = 0; i < count; i++) {
    const long double limit = tolerance * expected[i].magnitude + underflow;
    if (!(fabsl(given[i].value - expected[i].value) <= limit))
      return bench_wrong("%s has %.17Lg in row %zu of C x, which should be within %.2Lg of %.17Lg",
                         who, given[i].value, i, limit, expected[i].value);
  }
  return YOKE_OK;
}
