// The default tile sizes.
#include "kernels/blas.h"

#include <math.h>

// Tiles are whole multiples of this where they can be, which every kernel's blocks divide.
enum {
  TILE_UNIT = 256
};

static size_t round_tile(double wanted) {
  size_t unit = TILE_UNIT;
  while (unit > 1 && (double)unit > wanted)
    unit /= 2;
  return yk_larger((size_t)wanted / unit, 1) * unit;
}

// One device is fastest on the whole problem at once. Several get the size that gives
// each enough tiles, unless that is too small to keep one busy. Where a matrix of `elements` does
// not fit a device, a tile leaves room for its neighbours, so that copies overlap the work.
static size_t choose_tile(const yoke_blas *blas, yoke_precision precision, size_t longest,
                          double elements, double side_per_device) {
  const size_t bytes = yoke_precision_bytes(precision);
  if (!blas || bytes == 0)
    return 0;
  const yk_leaders *leaders = &yk_blas_suite(blas, precision)->leaders;
  size_t tile = yk_larger(longest, 1);
  if (leaders->count > 1) {
    const double shared =
        fmin(side_per_device / sqrt((double)leaders->count), YOKE_MAX_MATRIX_SIZE);
    tile = yk_smaller(tile, round_tile(fmax(shared, leaders->are_gpus ? 1024 : 128)));
  }
  const double room = (double)leaders->span_bytes / (double)bytes;
  if (elements > room)
    tile = yk_smaller(tile, round_tile(sqrt(room / 4)));
  return tile;
}

// About eight tiles of C for each device.
size_t yoke_blas_gemm_tile(const yoke_blas *blas, yoke_precision precision, size_t m, size_t n,
                           size_t k) {
  const double entries = (double)m * (double)n;
  return choose_tile(blas, precision, yk_larger(yk_larger(m, n), k),
                     fmax(entries, (double)yk_larger(m, n) * (double)k), sqrt(entries) / 2.8);
}

// The chain along the diagonal is serial, so a factorization needs more tiles than a product.
size_t yoke_blas_cholesky_tile(const yoke_blas *blas, yoke_precision precision, size_t n) {
  return choose_tile(blas, precision, n, (double)n * (double)n, (double)n / 5);
}
