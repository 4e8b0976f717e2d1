#include "bench/inputs/llama_reference.h"

#include "bench/harness/host.h"

#include <math.h>
#include <stdlib.h>
#include <uv.h>

// Each array has a row for each token.
typedef struct workspace {
  const llama_model *model;
  size_t count;
  float *residual, *input, *queries, *keys, *values, *gate, *output;
} workspace;

typedef struct matrix_vector {
  const llama_tensor *matrix;
  const float *input;
  float *output;
  size_t count, threads;
} matrix_vector;

// `count` is a multiple of four.
static double dot(const float *left, const float *right, size_t count) {
  double sums[4] = {0};
  for (size_t i = 0; i < count; i += 4)
    for (size_t j = 0; j < 4; j++)
      sums[j] += (double)left[i + j] * right[i + j];
  return sums[0] + sums[1] + sums[2] + sums[3];
}

static yoke_status multiply_thread(void *state, size_t thread) {
  const matrix_vector *self = state;
  size_t width = self->matrix->width, rows = self->matrix->rows;
  float *weights = malloc(width * sizeof *weights);
  if (!weights)
    return bench_out_of_memory();
  for (size_t row = rows * thread / self->threads; row < rows * (thread + 1) / self->threads;
       row++) {
    llama_tensor_row(self->matrix, row, weights);
    for (size_t token = 0; token < self->count; token++)
      self->output[token * rows + row] = (float)dot(weights, self->input + token * width, width);
  }
  free(weights);
  return YOKE_OK;
}

static yoke_status multiply(const workspace *self, const llama_tensor *matrix, float *output) {
  matrix_vector job = {matrix, self->input, output, self->count,
                       BENCH_MIN(uv_available_parallelism(), YOKE_MAX_DEVICES)};
  return bench_parallel_for(multiply_thread, &job, job.threads);
}

static void normalise(const workspace *self, const llama_tensor *norm) {
  for (size_t token = 0; token < self->count; token++) {
    const float *x = self->residual + token * norm->width;
    float *y = self->input + token * norm->width;
    double mean = dot(x, x, norm->width) / (double)norm->width;
    llama_tensor_row(norm, 0, y);
    for (size_t i = 0; i < norm->width; i++)
      y[i] *= (float)(x[i] / sqrt(mean + self->model->shape.epsilon));
  }
}

static void rotate(const workspace *self, float *vectors, size_t width) {
  for (size_t token = 0; token < self->count; token++)
    for (size_t i = 0; i < width; i += 2) {
      double angle = (double)token * self->model->frequencies[i % self->model->shape.head / 2];
      float *pair = vectors + token * width + i;
      double x = pair[0], y = pair[1];
      pair[0] = (float)(x * cos(angle) - y * sin(angle));
      pair[1] = (float)(x * sin(angle) + y * cos(angle));
    }
}

// Scores of random weights are far too small to overflow a double's exponential.
static void attend(const workspace *self, size_t token, size_t head) {
  const llama_shape *shape = &self->model->shape;
  size_t size = shape->head, own = (token * shape->heads + head) * size;
  double sums[LLAMA_MAX_HEAD] = {0}, total = 0;
  for (size_t other = 0; other <= token; other++) {
    size_t place = (other * shape->key_heads + head * shape->key_heads / shape->heads) * size;
    double weight = exp(dot(self->queries + own, self->keys + place, size) / sqrt((double)size));
    total += weight;
    for (size_t i = 0; i < size; i++)
      sums[i] += weight * self->values[place + i];
  }
  for (size_t i = 0; i < size; i++)
    self->input[own + i] = (float)(sums[i] / total);
}

static yoke_status add_product(const workspace *self, const llama_tensor *matrix) {
  BENCH_TRY(multiply(self, matrix, self->output));
  for (size_t i = 0; i < self->count * matrix->rows; i++)
    self->residual[i] += self->output[i];
  return YOKE_OK;
}

static yoke_status run_layer(const workspace *self, const llama_tensor *tensors) {
  normalise(self, &tensors[LLAMA_ATTENTION_NORM]);
  BENCH_TRY(multiply(self, &tensors[LLAMA_QUERY], self->queries));
  BENCH_TRY(multiply(self, &tensors[LLAMA_KEY], self->keys));
  BENCH_TRY(multiply(self, &tensors[LLAMA_VALUE], self->values));
  rotate(self, self->queries, tensors[LLAMA_QUERY].rows);
  rotate(self, self->keys, tensors[LLAMA_KEY].rows);
  for (size_t token = 0; token < self->count; token++)
    for (size_t head = 0; head < self->model->shape.heads; head++)
      attend(self, token, head);
  BENCH_TRY(add_product(self, &tensors[LLAMA_COMBINE]));

  normalise(self, &tensors[LLAMA_HIDDEN_NORM]);
  BENCH_TRY(multiply(self, &tensors[LLAMA_GATE], self->gate));
  BENCH_TRY(multiply(self, &tensors[LLAMA_UP], self->output));
  for (size_t i = 0; i < self->count * self->model->shape.hidden; i++)
    self->input[i] = self->gate[i] / (1 + expf(-self->gate[i])) * self->output[i];
  return add_product(self, &tensors[LLAMA_DOWN]);
}

yoke_status bench_llama_reference(const llama_model *model, const uint32_t *tokens, size_t count,
                                  float *out_logits) {
  const llama_shape *shape = &model->shape;
  workspace self = {.model = model, .count = count};
  float **arrays[] = {&self.residual, &self.input, &self.queries, &self.keys,
                      &self.values,   &self.gate,  &self.output};
  size_t each = count * (shape->width + shape->hidden + shape->heads * shape->head);
  float *memory = calloc(BENCH_COUNT(arrays) * each, sizeof *memory);
  if (!memory)
    return bench_out_of_memory();
  for (size_t i = 0; i < BENCH_COUNT(arrays); i++)
    *arrays[i] = memory + i * each;
  for (size_t i = 0; i < count; i++)
    llama_tensor_row(&model->embedding, tokens[i], self.residual + i * shape->width);
  yoke_status status = YOKE_OK;
  for (size_t i = 0; i < shape->layers && status == YOKE_OK; i++)
    status = run_layer(&self, model->layers[i].tensors);
  if (status == YOKE_OK) {
    normalise(&self, &model->output_norm);
    status = multiply(&self, &model->output, out_logits);
  }
  free(memory);
  return status;
}
