// What the dense workloads share.
#ifndef YOKE_BENCH_INPUTS_DENSE_H
#define YOKE_BENCH_INPUTS_DENSE_H

#include "bench/harness/comparison.h"

#include <yoke_blas.h>

// Square, column-major matrices of one precision.
typedef struct bench_dense {
  bench_session *session;
  yoke_blas *blas;
  size_t n, element_size;
  yoke_precision precision;
  uint32_t capabilities; // What the precision asks of a device.
} bench_dense;

static inline yoke_precision bench_precision(size_t element_size) {
  return element_size == 2 ? YOKE_F16 : element_size == 4 ? YOKE_F32 : YOKE_F64;
}

static inline const char *bench_precision_name(size_t element_size) {
  return element_size == 2 ? "f16" : element_size == 4 ? "f32" : "f64";
}

// Takes the precision from the options, and leaves `n` to the caller. Release `blas` in any case.
yoke_status bench_dense_open(bench_session *session, size_t default_element_size,
                             bench_dense *out_dense);

static inline size_t bench_dense_bytes(const bench_dense *dense) {
  return dense->n * dense->n * dense->element_size;
}

// Refuses a device without the precision, and tiles so small that they make too many nodes, given
// that the graph has `share` × (n / tile)³.
yoke_status bench_dense_accept(const bench_dense *dense, bench_setup setup, double share);

#endif
