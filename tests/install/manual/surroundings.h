// What the manual's fragments take for granted. A harness is a page's name with `.c.in`, since it
// compiles only beside the blocks that `extract` writes. It prints nothing unless a check fails.
#ifndef TESTS_INSTALL_MANUAL_SURROUNDINGS_H
#define TESTS_INSTALL_MANUAL_SURROUNDINGS_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <yoke.h>

#define CHECK(condition)                                                                           \
  ((condition) ? (void)0                                                                           \
               : (printf("%s:%d: %s is false. Last error: %s\n", __FILE__, __LINE__, #condition,   \
                         yoke_last_error()),                                                       \
                  exit(1)))
#define OK(call) CHECK((call) == YOKE_OK)

static yoke_runtime *runtime;
static yoke_stream *stream;
static yoke_graph *graph;

static inline void open_runtime(void) {
  OK(yoke_runtime_create(NULL, &runtime));
  OK(yoke_stream_create(runtime, &stream));
  OK(yoke_graph_create(runtime, &graph));
}

static inline void new_graph(void) {
  yoke_graph_release(graph);
  OK(yoke_graph_create(runtime, &graph));
}

static inline int report(const char *message) {
  puts(message);
  return 1;
}

static inline yoke_kernel *kernel_of(const char *source, const char *name) {
  yoke_kernel *kernel;
  OK(yoke_kernel_create(runtime, source, name, "-I.", &kernel));
  return kernel;
}

// All pages share one source, so that it is built once.
#define SHARED_SOURCE "#include \"kernels.cl\""

// With zeros, if `bytes` is NULL.
static inline yoke_buffer *buffer_of(const void *bytes, size_t size) {
  yoke_buffer *buffer;
  OK(yoke_buffer_create(runtime, size, NULL, &buffer));
  if (bytes)
    OK(yoke_stream_write(stream, buffer, yoke_all(), bytes));
  return buffer;
}

#define AT(type, buffer, index) (*(type *)read_element(buffer, index, sizeof(type), &(type){0}))

static inline void *read_element(yoke_buffer *buffer, size_t index, size_t size, void *out) {
  OK(yoke_stream_read(stream, buffer, yoke_bytes(index * size, size), out));
  return out;
}

static inline void launch_on_stream(yoke_kernel *kernel, size_t size, const yoke_arg *args,
                                    size_t count) {
  yoke_launch launch = {.kernel = kernel, .range.global = {size}, .args = args, .arg_count = count};
  OK(yoke_stream_launch(stream, &launch));
}

#endif
