#include "bench/dense.h"

#include "bench/raw.h"
#include "bench/report.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

static const double MAX_NODES = 4e6;

yoke_status bench_dense_open(bench_session *session, size_t default_element_size,
                             bench_dense *out_dense) {
  size_t element_size = bench_or(session->options.element_size, default_element_size);
  bool single = element_size == sizeof(float);
  *out_dense = (bench_dense){.session = session,
                             .element_size = element_size,
                             .precision = single ? YOKE_F32 : YOKE_F64,
                             .capabilities = single ? 0 : YOKE_DEVICE_FP64};
  bench_set_text(session->report, "precision", single ? "f32" : "f64");
  if (bench_strongest_device(session, out_dense->capabilities) == SIZE_MAX)
    return yoke_fail(YOKE_ERROR_NO_DEVICE, "no device has double precision; try --precision f32");
  return yoke_blas_create(session->runtime, NULL, &out_dense->blas);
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

yoke_status bench_dense_write(const bench_dense *dense, yoke_buffer *buffer, const void *matrix) {
  void *data;
  BENCH_TRY(yoke_host_acquire(buffer, yoke_all(), YOKE_DISCARD, &data));
  memcpy(data, matrix, bench_dense_bytes(dense));
  return yoke_host_release(buffer, yoke_all(), YOKE_DISCARD);
}

void bench_match_openblas_threads(const bench_session *session) {
  int cores = 0;
  for (size_t i = 0; i < yoke_runtime_device_count(session->runtime); i++) {
    yoke_device_info info = bench_device(session, i);
    cores += info.capabilities & YOKE_DEVICE_CPU ? (int)info.compute_units : 0;
  }
  if (cores && cores < openblas_get_num_threads())
    openblas_set_num_threads(cores);
}
