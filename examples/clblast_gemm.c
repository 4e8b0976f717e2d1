// Runs a library that knows one queue, CLBlast, on all devices: each panel of C = A B is a launch.
// Usage: clblast_gemm [N]
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <yoke_opencl.h>

#include <clblast_c.h>

enum {
  PANELS = 8
};

// Each device calls on its own thread, and CLBlast 1.5 can crash if two first calls overlap. A call
// only enqueues, so the devices still compute side by side.
static pthread_mutex_t clblast_mutex = PTHREAD_MUTEX_INITIALIZER;

// The arguments are A, a panel of B and a panel of C, column-major. The range is the panel's shape.
static yoke_status multiply_panel(void *user, const yoke_opencl_call *call) {
  (void)user;
  const yoke_opencl_arg *a = &call->args[0], *b = a + 1, *c = a + 2;
  size_t n = call->range->global[0], columns = call->range->global[1];
  cl_command_queue queue = call->queue;
  pthread_mutex_lock(&clblast_mutex);
  CLBlastStatusCode code = CLBlastSgemm(
      CLBlastLayoutColMajor, CLBlastTransposeNo, CLBlastTransposeNo, n, columns, n, 1, a->memory,
      (size_t)a->offset / sizeof(float), n, b->memory, (size_t)b->offset / sizeof(float), n, 0,
      c->memory, (size_t)c->offset / sizeof(float), n, &queue, NULL);
  pthread_mutex_unlock(&clblast_mutex);
  return code == CLBlastSuccess ? YOKE_OK : yoke_fail(YOKE_ERROR_HOST, "CLBlast gave %d", code);
}

static void print_shares(yoke_runtime *runtime) {
  yoke_profile *profile;
  yoke_device_totals totals = {0};
  yoke_runtime_profile(runtime, &profile);
  for (size_t i = 0; i < yoke_profile_device_count(profile); i++)
    if (yoke_profile_device(profile, i, &totals) == YOKE_OK)
      printf("device %zu (%s): %llu panels\n", i, totals.name, (unsigned long long)totals.nodes);
  yoke_profile_release(profile);
}

// `matrices` holds A, B and C.
static yoke_status multiply(float *matrices, size_t n) {
  size_t bytes = n * n * sizeof(float), panel = bytes / PANELS, columns = n / PANELS;
  yoke_runtime *runtime;
  yoke_kernel *gemm;
  yoke_buffer *buffers[3];
  yoke_stream *stream;
  yoke_runtime_create(NULL, &runtime);
  yoke_kernel_create_opencl(runtime, "sgemm", &(yoke_opencl_kernel){.function = multiply_panel},
                            &gemm);
  for (size_t i = 0; i < 3; i++)
    yoke_buffer_wrap(runtime, matrices + i * n * n, bytes, NULL, &buffers[i]);
  yoke_stream_create(runtime, &stream);
  for (size_t i = 0; i < PANELS; i++) {
    yoke_region part = yoke_bytes(i * panel, panel);
    // Not YOKE_DISCARD: a library may read C and scale it by 0, which a stray NaN would survive.
    yoke_arg args[] = {yoke_whole(buffers[0], YOKE_READ), yoke_part(buffers[1], part, YOKE_READ),
                       yoke_part(buffers[2], part, YOKE_READ_WRITE)};
    yoke_range range = {.global = {n, columns}, .work = 2.0 * (double)(n * n * columns)};
    yoke_stream_launch(
        stream, &(yoke_launch){.kernel = gemm, .range = range, .args = args, .arg_count = 3});
  }
  yoke_status status = yoke_stream_finish(stream);
  if (status == YOKE_OK)
    print_shares(runtime);
  else
    fprintf(stderr, "%s\n", yoke_last_error());

  CLBlastClearCache(); // It keeps programs of yoke's contexts.
  yoke_stream_release(stream);
  yoke_kernel_release(gemm);
  for (size_t i = 0; i < 3; i++)
    yoke_buffer_release(buffers[i]);
  yoke_runtime_release(runtime);
  return status;
}

// Small whole numbers multiply exactly. It checks one element of each column.
static size_t count_wrong(const float *a, const float *b, const float *c, size_t n) {
  size_t wrong = 0;
  for (size_t column = 0; column < n; column++) {
    size_t row = column * 7 % n;
    float sum = 0;
    for (size_t k = 0; k < n; k++)
      sum += a[k * n + row] * b[column * n + k];
    wrong += c[column * n + row] != sum;
  }
  return wrong;
}

int main(int count, char **arguments) {
  char *rest = "";
  size_t n = count > 1 ? strtoul(arguments[1], &rest, 10) : 1024;
  if (count > 2 || *rest || n == 0 || n > 1 << 16 || n % PANELS)
    return fprintf(stderr, "Usage: clblast_gemm [N], a multiple of %d\n", PANELS), 2;
  float *matrices = calloc(3 * n * n, sizeof(float));
  if (!matrices)
    return perror("clblast_gemm"), 1;
  for (size_t i = 0; i < 2 * n * n; i++)
    matrices[i] = (float)(rand() % 7 - 3);
  int has_failed = multiply(matrices, n) != YOKE_OK ||
                   count_wrong(matrices, matrices + n * n, matrices + 2 * n * n, n);
  puts(has_failed ? "The product is wrong." : "The product is right.");
  free(matrices);
  return has_failed;
}
