// The calls on the application's own arrays, which wrap them, run a graph and unwrap them.
#include "base/list.h"
#include "base/process.h"
#include "kernels/operations.h"
#include "kernels/tiles.h"

#include <pthread.h>
#include <stdio.h>

enum {
  MOST_ARRAYS = 3
};

typedef struct array {
  char name;
  const void *data;
  yoke_matrix matrix; // Once wrapped, it holds a reference to its buffer.
} array;

static uintptr_t start_of(const array *self) {
  return (uintptr_t)self->data;
}

static uintptr_t end_of(const array *self) {
  return start_of(self) +
         yk_matrix_span(self->matrix) * yoke_precision_bytes(self->matrix.precision);
}

static yoke_status check_array(const array *self, const char *function) {
  const yoke_status status = yk_matrix_check_shape(self->matrix, function, self->name);
  if (status != YOKE_OK || yk_matrix_is_empty(self->matrix))
    return status;
  if (!self->data)
    return yoke_fail(YOKE_ERROR_INVALID, "%s: %c is NULL", function, self->name);
  if (start_of(self) % yoke_precision_bytes(self->matrix.precision) != 0)
    return yoke_fail(YOKE_ERROR_INVALID, "%s: %c is not aligned for its elements", function,
                     self->name);
  return YOKE_OK;
}

static bool needs_wrapping(const array *self) {
  return !self->matrix.buffer && !yk_matrix_is_empty(self->matrix);
}

// A byte may be wrapped only once, so the array that starts first shares its buffer with all that
// reach into it, such as other parts of one matrix.
static yoke_status wrap_lowest(yoke_runtime *runtime, array *arrays, size_t count) {
  const array *lowest = NULL;
  for (const array *each = arrays; each < arrays + count; each++)
    if (needs_wrapping(each) && (!lowest || start_of(each) < start_of(lowest)))
      lowest = each;
  if (!lowest)
    return YOKE_OK;
  uintptr_t end = end_of(lowest);
  for (size_t pass = 1; pass < count; pass++)
    for (const array *each = arrays; each < arrays + count; each++)
      if (needs_wrapping(each) && start_of(each) < end)
        end = yk_larger(end, end_of(each));
  yoke_buffer *buffer;
  const yoke_buffer_options options = {.struct_size = sizeof options,
                                       .name = (char[]){lowest->name, '\0'}};
  const yoke_status status =
      yoke_buffer_wrap(runtime, (void *)lowest->data, end - start_of(lowest), &options, &buffer);
  for (array *each = arrays; each < arrays + count; each++) {
    if (!needs_wrapping(each) || start_of(each) >= end)
      continue;
    each->matrix.offset =
        (start_of(each) - start_of(lowest)) / yoke_precision_bytes(each->matrix.precision);
    yoke_buffer_retain(each->matrix.buffer = buffer);
  }
  yoke_buffer_release(buffer);
  return status;
}

typedef struct array_call {
  yk_item item;
  array arrays[MOST_ARRAYS];
  size_t count;
  uintptr_t written_start, written_end; // Of the buffer that has the result, the last array.
  bool has_turn;
  yoke_graph *graph;
} array_call;

// Calls on different threads may work on interleaved parts of one matrix. Their buffers would
// overlap, so they take turns.
static pthread_mutex_t calls_mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t call_ended = PTHREAD_COND_INITIALIZER;
static yk_list calls;

static bool meets_result(const array *self, const array_call *other) {
  return !yk_matrix_is_empty(self->matrix) && start_of(self) < other->written_end &&
         end_of(self) > other->written_start;
}

static bool must_wait(const array_call *self) {
  YK_LIST_EACH (other, calls, array_call, item)
    for (size_t i = 0; i < MOST_ARRAYS; i++)
      if (meets_result(&self->arrays[i], other) || meets_result(&other->arrays[i], self))
        return true;
  return false;
}

static void await_turn(array_call *self) {
  self->written_start = start_of(&self->arrays[self->count - 1]);
  self->written_end = end_of(&self->arrays[self->count - 1]);
  for (size_t pass = 1; pass < self->count; pass++)
    for (const array *each = self->arrays; each < self->arrays + self->count; each++)
      if (meets_result(each, self)) {
        self->written_start = yk_smaller(self->written_start, start_of(each));
        self->written_end = yk_larger(self->written_end, end_of(each));
      }
  pthread_mutex_lock(&calls_mutex);
  while (must_wait(self))
    pthread_cond_wait(&call_ended, &calls_mutex);
  self->has_turn = true;
  yk_list_append(&calls, &self->item);
  pthread_mutex_unlock(&calls_mutex);
}

static void end_turn(array_call *self) {
  pthread_mutex_lock(&calls_mutex);
  yk_list_remove(&calls, &self->item);
  pthread_cond_broadcast(&call_ended);
  pthread_mutex_unlock(&calls_mutex);
}

static yoke_status begin(const char *name, const yoke_blas *blas, array_call *self) {
  if (!blas)
    return yoke_fail(YOKE_ERROR_INVALID, "%s: the yoke_blas is NULL (%s)", name, yoke_last_error());
  YK_TRY(yk_process_check());
  for (size_t i = 0; i < self->count; i++)
    YK_TRY(check_array(&self->arrays[i], name));
  await_turn(self);
  for (size_t i = 0; i < self->count; i++)
    YK_TRY(wrap_lowest(blas->runtime, self->arrays, self->count));
  return yoke_graph_create(blas->runtime, &self->graph);
}

// Lets a part of the result return to the host as soon as it is final.
static yoke_status bring_home(yoke_graph *graph, yoke_matrix part) {
  const yoke_arg arg = yoke_part(part.buffer, yoke_matrix_region(part), YOKE_READ);
  return yk_matrix_is_empty(part) ? YOKE_OK : yoke_graph_host(graph, NULL, NULL, &arg, 1, NULL);
}

// Runs the graph unless there is a failure already, and returns the first.
static yoke_status finish(yoke_status status, array_call *self) {
  if (status == YOKE_OK)
    status = yoke_graph_run(self->graph);
  yoke_graph_release(self->graph);
  for (size_t i = 0; i < self->count; i++) {
    char message[1024];
    snprintf(message, sizeof message, "%s", yoke_last_error());
    const yoke_status written = yoke_buffer_release(self->arrays[i].matrix.buffer);
    if (written != YOKE_OK)
      status = status == YOKE_OK ? written : yoke_fail(status, "%s", message);
  }
  if (self->has_turn)
    end_turn(self);
  return status;
}

static array array_of(char name, const void *data, yoke_precision precision, bool transposed,
                      size_t rows, size_t columns, size_t leading) {
  return (array){
      name,
      data,
      {NULL, precision, 0, transposed ? columns : rows, transposed ? rows : columns, leading}};
}

yoke_status yoke_blas_array_gemm(yoke_blas *blas, yoke_precision precision,
                                 yoke_transpose transpose_a, yoke_transpose transpose_b, size_t m,
                                 size_t n, size_t k, double alpha, const void *a, size_t leading_a,
                                 const void *b, size_t leading_b, double beta, void *c,
                                 size_t leading_c) {
  array_call self = {.arrays = {array_of('A', a, precision, transpose_a, m, k, leading_a),
                                array_of('B', b, precision, transpose_b, k, n, leading_b),
                                array_of('C', c, precision, false, m, n, leading_c)},
                     .count = MOST_ARRAYS};
  const array *arrays = self.arrays;
  yoke_status status = begin(__func__, blas, &self);
  const size_t tile = status == YOKE_OK ? yk_tiles_for_arrays(blas, precision, m, n, k) : 0;
  if (status == YOKE_OK)
    status =
        yk_blas_multiply(__func__, blas, yk_to_graph(self.graph), transpose_a, transpose_b, alpha,
                         arrays[0].matrix, arrays[1].matrix, beta, arrays[2].matrix, tile);
  for (size_t start = 0; start < n && status == YOKE_OK; start += tile)
    status = bring_home(self.graph, yoke_matrix_part(arrays[2].matrix, 0, start, m, tile));
  return finish(status, &self);
}

yoke_status yoke_blas_array_cholesky(yoke_blas *blas, yoke_precision precision,
                                     yoke_triangle triangle, size_t n, void *a, size_t leading) {
  array_call self = {.arrays = {array_of('A', a, precision, false, n, n, leading)}, .count = 1};
  yoke_status status = begin(__func__, blas, &self);
  const size_t tile = yoke_blas_cholesky_tile(blas, precision, n);
  if (status == YOKE_OK)
    status = yk_blas_factor(__func__, blas, yk_to_graph(self.graph), triangle, self.arrays->matrix,
                            tile);
  const yk_view lower = yk_view_of(self.arrays->matrix, triangle == YOKE_UPPER);
  for (size_t start = 0; start < n && status == YOKE_OK; start += tile)
    status = bring_home(self.graph, yk_view_part(lower, start, start, YK_REST, tile).stored);
  return finish(status, &self);
}
