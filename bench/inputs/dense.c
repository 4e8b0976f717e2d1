#include "bench/inputs/dense.h"

#include "bench/harness/raw.h"
#include "bench/harness/report.h"

#include <math.h>

static const double MAX_NODES = 4e6;

yoke_status bench_dense_open(bench_session *session, size_t default_element_size,
                             bench_dense *out_dense) {
  size_t element_size = bench_or(session->options.element_size, default_element_size);
  *out_dense = (bench_dense){.session = session,
                             .element_size = element_size,
                             .precision = bench_precision(element_size),
                             .capabilities = element_size == sizeof(double) ? YOKE_DEVICE_FP64 : 0};
  bench_set_text(session->report, "precision", bench_precision_name(element_size));
  if (bench_strongest_device(session, out_dense->capabilities) == SIZE_MAX)
    return yoke_fail(YOKE_ERROR_NO_DEVICE, "no device has double precision; try --precision f32");
  const yoke_blas_options options = {.family = session->options.portable ? YOKE_BLAS_GPU
                                                                         : YOKE_BLAS_AUTO};
  return yoke_blas_create(session->runtime, &options, &out_dense->blas);
}

yoke_status bench_dense_accept(const bench_dense *dense, bench_setup setup, double share) {
  if (setup.device != YOKE_ANY_DEVICE &&
      dense->capabilities & ~bench_device(dense->session, setup.device).capabilities)
    return yoke_fail(YOKE_ERROR_NO_DEVICE, "device %zu has no double precision", setup.device);
  double nodes = share * pow((double)bench_divide_up(dense->n, setup.tile), 3);
  if (nodes > MAX_NODES)
    return yoke_fail(YOKE_ERROR_INVALID,
                     "tiles of %zu make %.0f tasks, and the limit is %.0f; use a larger --tile",
                     setup.tile, nodes, MAX_NODES);
  return YOKE_OK;
}
