// The peer `clblast`. CLBlast drives one queue, so the strongest device and each one like it get a
// share of C's columns and a thread.
#include "bench/harness/host.h"
#include "bench/harness/raw.h"
#include "bench/inputs/gemm.h"
#include "bench/peers/peers.h"

#include <clblast_c.h>
#include <stdlib.h>
#include <string.h>

typedef struct share {
  size_t first_column, columns, b_offset;
  bench_queue queue;
  cl_mem a, b, c, scratch;
} share;

typedef struct clblast_runner {
  const bench_gemm *problem;
  size_t count;
  share shares[YOKE_MAX_DEVICES];
} clblast_runner;

static CLBlastTranspose operation(bool transposes) {
  return transposes ? CLBlastTransposeYes : CLBlastTransposeNo;
}

static yoke_status multiply_share(void *state, size_t index) {
  const bench_gemm *problem = ((clblast_runner *)state)->problem;
  const bench_gemm_shape shape = problem->shape;
  share *own = &((clblast_runner *)state)->shares[index];
#define MULTIPLY(function)                                                                         \
  function(CLBlastLayoutColMajor, operation(shape.transposes_a), operation(shape.transposes_b),    \
           shape.m, own->columns, shape.k, 1, own->a, 0, bench_gemm_a_rows(shape), own->b,         \
           own->b_offset, bench_gemm_b_rows(shape), 0, own->c, 0, shape.m, &own->queue.queue,      \
           NULL, own->scratch)
  CLBlastStatusCode code = problem->dense.precision == YOKE_F32
                               ? MULTIPLY(CLBlastSgemmWithTempBuffer)
                               : MULTIPLY(CLBlastDgemmWithTempBuffer);
  BENCH_TRY(bench_opencl(code, "CLBlast's GEMM"));
  return bench_opencl(clFinish(own->queue.queue), "clFinish");
}

static yoke_status multiply(void *state) {
  return bench_parallel_for(multiply_share, state, ((clblast_runner *)state)->count);
}

static yoke_status check_product(void *state) {
  clblast_runner *self = state;
  size_t column_bytes = self->problem->shape.m * self->problem->dense.element_size;
  char *c = malloc(bench_gemm_bytes_of(self->problem).c);
  yoke_status status = c ? YOKE_OK : bench_out_of_memory();
  for (share *own = self->shares; own < self->shares + self->count && status == YOKE_OK; own++)
    status = bench_queue_read(&own->queue, c + own->first_column * column_bytes, own->c,
                              own->columns * column_bytes);
  if (status == YOKE_OK)
    status = bench_gemm_check(self->problem, "clblast", c);
  free(c);
  return status;
}

static void close_runner(void *state) {
  clblast_runner *self = state;
  CLBlastClearCache();
  for (share *own = self->shares; own < self->shares + self->count; own++) {
    bench_release_memory(own->a);
    bench_release_memory(own->b);
    bench_release_memory(own->c);
    bench_release_memory(own->scratch);
    bench_queue_close(&own->queue);
  }
  free(self);
}

static yoke_status open_share(const bench_gemm *problem, size_t device, share *own) {
  const bench_dense *dense = &problem->dense;
  const bench_gemm_shape shape = problem->shape;
  const bench_gemm_bytes bytes = bench_gemm_bytes_of(problem);
  // Its columns of B are a range of memory unless they are stored as rows.
  const size_t column_bytes = shape.k * dense->element_size,
               c_bytes = own->columns * shape.m * dense->element_size;
  const char *b =
      (const char *)problem->b + (shape.transposes_b ? 0 : own->first_column * column_bytes);
  own->b_offset = shape.transposes_b ? own->first_column : 0;
  BENCH_TRY(bench_queue_open(dense->session, device, &own->queue));
  BENCH_TRY(bench_queue_allocate(&own->queue, bytes.a, problem->a, &own->a));
  BENCH_TRY(bench_queue_allocate(
      &own->queue, shape.transposes_b ? bytes.b : own->columns * column_bytes, b, &own->b));
  BENCH_TRY(bench_queue_allocate(&own->queue, c_bytes, NULL, &own->c));
  // CLBlast may multiply C by its beta of 0, so C must be finite.
  BENCH_TRY(bench_opencl(clEnqueueFillBuffer(own->queue.queue, own->c, &(float){0}, sizeof(float),
                                             0, c_bytes, 0, NULL, NULL),
                         "clEnqueueFillBuffer"));
  size_t scratch_bytes = 0;
  CLBlastStatusCode code =
      (dense->precision == YOKE_F32 ? CLBlastSGemmTempBufferSize : CLBlastDGemmTempBufferSize)(
          CLBlastLayoutColMajor, operation(shape.transposes_a), operation(shape.transposes_b),
          shape.m, own->columns, shape.k, 0, bench_gemm_a_rows(shape), own->b_offset,
          bench_gemm_b_rows(shape), 0, shape.m, &own->queue.queue, &scratch_bytes);
  BENCH_TRY(bench_opencl(code, "CLBlast's GemmTempBufferSize"));
  return scratch_bytes ? bench_queue_allocate(&own->queue, scratch_bytes, NULL, &own->scratch)
                       : YOKE_OK;
}

yoke_status bench_open_clblast_gemm(const void *problem, bench_setup setup,
                                    bench_runner *out_runner) {
  (void)setup;
  clblast_runner *self = calloc(1, sizeof *self);
  *out_runner =
      (bench_runner){.state = self, .run = multiply, .check = check_product, .close = close_runner};
  if (!self)
    return bench_out_of_memory();
  self->problem = problem;
  const bench_dense *dense = &self->problem->dense;
  const bench_session *session = dense->session;
  if (dense->precision == YOKE_F16)
    return yoke_fail(YOKE_ERROR_NO_DEVICE, "CLBlast has no f16 product that sums in f32");
  const char *name =
      bench_device(session, bench_strongest_device(session, dense->capabilities)).name;
  size_t units[YOKE_MAX_DEVICES] = {0}, units_left = 0, column = 0;
  for (size_t i = 0; i < yoke_runtime_device_count(session->runtime); i++) {
    yoke_device_info info = bench_device(session, i);
    units[i] = strcmp(info.name, name) ? 0 : info.compute_units;
    units_left += units[i];
  }
  for (size_t i = 0; units_left; units_left -= units[i++]) {
    size_t columns = (self->problem->shape.n - column) * units[i] / units_left;
    if (columns) {
      self->shares[self->count] = (share){.first_column = column, .columns = columns};
      BENCH_TRY(open_share(problem, i, &self->shares[self->count++]));
      // PoCL aborts if a kernel's first launch of some width overlaps another of its launches.
      BENCH_TRY(multiply_share(self, self->count - 1));
    }
    column += columns;
  }
  return YOKE_OK;
}
