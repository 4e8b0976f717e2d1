#include "kernels/tiles.h"

#include <math.h>

enum {
  TILE_UNIT = 256,      // Tiles are multiples of this where they can be. All blocks divide it.
  TILES_IN_MEMORY = 64, // Where the matrices do not fit.
  ARRAY_TILE = 4096     // Smaller products lose more on a GPU than overlapped copies gain.
};

bool yk_tiles_fit_together(const yk_kernel_set *kernel_set, yoke_matrix matrix) {
  return yk_matrix_is_empty(matrix) ||
         yk_matrix_span(matrix) * yoke_precision_bytes(matrix.precision) <=
             kernel_set->fastest.span_bytes;
}

// A group of s × s tiles reads 2 s tiles for s² products, so the largest is best. It leaves room
// for two such steps and a quarter of the memory to spare, so that copies overlap the work.
size_t yk_tiles_group(const yk_kernel_set *kernel_set, yoke_precision precision, size_t tile,
                      size_t depth) {
  const double room =
      0.75 * (double)kernel_set->fastest.memory_bytes / (double)yoke_precision_bytes(precision);
  const double rows = sqrt(room + 4 * (double)depth * (double)depth) - 2 * (double)depth;
  return yk_larger((size_t)fmin(rows, YOKE_MAX_MATRIX_SIZE) / tile, 1) * tile;
}

static size_t round_tile(double wanted) {
  size_t unit = TILE_UNIT;
  while (unit > 1 && (double)unit > wanted)
    unit /= 2;
  return yk_larger((size_t)fmin(wanted, YOKE_MAX_MATRIX_SIZE) / unit, 1) * unit;
}

// Not so small that it leaves a device idle.
static size_t busy_tile(const yk_fastest_devices *fastest, double wanted) {
  return round_tile(fmax(wanted, fastest->are_gpus ? 1024 : 128));
}

// The most elements of a tile, where the largest matrix has `elements`.
static double tile_limit(const yk_fastest_devices *fastest, yoke_precision precision,
                         double elements) {
  const double bytes = (double)yoke_precision_bytes(precision);
  if (elements * bytes <= (double)fastest->span_bytes)
    return INFINITY;
  return fmin((double)fastest->span_bytes / 4, (double)fastest->memory_bytes / TILES_IN_MEMORY) /
         bytes;
}

static const yk_fastest_devices *fastest_of(const yoke_blas *blas, yoke_precision precision) {
  return blas && yoke_precision_bytes(precision) ? &yk_blas_kernel_set(blas, precision)->fastest
                                                 : NULL;
}

// One device is fastest on the whole product at once. Several get about eight tiles of C each.
size_t yoke_blas_gemm_tile(const yoke_blas *blas, yoke_precision precision, size_t m, size_t n,
                           size_t k) {
  const yk_fastest_devices *fastest = fastest_of(blas, precision);
  if (!fastest)
    return 0;
  const double entries = (double)m * (double)n;
  size_t tile = yk_larger(yk_larger(m, n), yk_larger(k, 1));
  if (fastest->count > 1)
    tile = yk_smaller(tile, busy_tile(fastest, sqrt(entries / (double)fastest->count) / 2.8));
  const double limit =
      tile_limit(fastest, precision, fmax(entries, (double)yk_larger(m, n) * (double)k));
  // The depth of f16 is not cut, so its factors are long, and only a few fit.
  if (precision == YOKE_F16 && isfinite(limit))
    tile = yk_smaller(tile, round_tile(4 * limit / (double)yk_larger(k, 1)));
  return yk_smaller(tile, round_tile(sqrt(limit)));
}

size_t yk_tiles_for_arrays(const yoke_blas *blas, yoke_precision precision, size_t m, size_t n,
                           size_t k) {
  const size_t tile = yoke_blas_gemm_tile(blas, precision, m, n, k);
  const double quarter = (double)yk_larger(yk_larger(m, n), k) / 4;
  return fastest_of(blas, precision)->need_copies
             ? yk_smaller(tile, round_tile(fmax(quarter, ARRAY_TILE)))
             : tile;
}

size_t yk_tiles_shrink(const yk_fastest_devices *fastest, size_t tile, size_t all_rows,
                       size_t rows) {
  const double too_few = ceil(1.5 * sqrt((double)fastest->count)) * (double)tile;
  const bool can_halve = tile % 2 == 0 && tile / 2 >= busy_tile(fastest, TILE_UNIT);
  return can_halve && (double)rows <= too_few && (double)all_rows > too_few ? tile / 2 : tile;
}

// The chain along the diagonal is serial, so a factorization needs more tiles than a product. One
// device needs them only to overlap its copies. Tiles that need no copies can start larger, since
// they shrink.
size_t yoke_blas_cholesky_tile(const yoke_blas *blas, yoke_precision precision, size_t n) {
  if (precision == YOKE_F16)
    precision = YOKE_F32; // In which it is factored.
  const yk_fastest_devices *fastest = fastest_of(blas, precision);
  if (!fastest)
    return 0;
  size_t tile = yk_larger(n, 1);
  const double across = (fastest->need_copies ? 5 : 4) * sqrt((double)fastest->count);
  if (fastest->count > 1)
    tile = yk_smaller(tile, busy_tile(fastest, (double)n / across));
  else if (fastest->need_copies)
    tile = yk_smaller(tile, busy_tile(fastest, (double)n / 8));
  return yk_smaller(tile, round_tile(sqrt(tile_limit(fastest, precision, (double)n * (double)n))));
}
