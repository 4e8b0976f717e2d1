#include <stdio.h>
#include <yoke.h>

static const char source[] = "kernel void saxpy(float a, global const float *x, global float *y) {"
                             "  y[get_global_id(0)] += a * x[get_global_id(0)];"
                             "}";

int main(void) {
  float a = 2, x[] = {1, 2, 3, 4}, y[] = {10, 20, 30, 40};
  yoke_runtime *runtime;
  yoke_kernel *saxpy;
  yoke_buffer *xs, *ys;
  yoke_stream *stream;
  yoke_runtime_create(NULL, &runtime);
  yoke_kernel_create(runtime, source, "saxpy", NULL, &saxpy);
  yoke_buffer_wrap(runtime, x, sizeof x, NULL, &xs);
  yoke_buffer_wrap(runtime, y, sizeof y, NULL, &ys);
  yoke_stream_create(runtime, &stream);

  yoke_arg args[] = {yoke_value(&a, sizeof a), yoke_whole(xs, YOKE_READ),
                     yoke_whole(ys, YOKE_READ_WRITE)};
  yoke_launch launch = {.kernel = saxpy, .range.global = {4}, .args = args, .arg_count = 3};
  yoke_stream_launch(stream, &launch);
  if (yoke_stream_finish(stream) != YOKE_OK) // Any earlier failure ends up here.
    return fprintf(stderr, "%s\n", yoke_last_error()), 1;

  yoke_stream_release(stream);
  yoke_kernel_release(saxpy);
  yoke_buffer_release(xs);
  yoke_buffer_release(ys); // Writes the result back to y.
  yoke_runtime_release(runtime);
  printf("%g %g %g %g\n", y[0], y[1], y[2], y[3]);
}
