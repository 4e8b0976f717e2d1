#include "bench/inputs/block_matrix.h"

#include "bench/harness/host.h"
#include "bench/inputs/inputs.h"
#include "examples/mtx/matrix_market.h"

#include <math.h>
#include <stdlib.h>

enum {
  DEFAULT_SIZE = 4096,
  BYTES_PER_ROW = 160,  // For the patterns and the check's vectors, with blocks of one row.
  BYTES_PER_ENTRY = 160 // For a file's entry and its mirror image, while they are sorted.
};
static const double DEFAULT_FILL = 0.1;

typedef struct builder {
  const bench_sparse *sparse;
  bench_block_matrix *result;
  uint32_t side; // In blocks.
  uint32_t *sizes;
  mtx_entry_list file;

  // Each block's row times `side`, plus its column. Once sorted, no two are equal.
  uint64_t *places;
  size_t count;
} builder;

yoke_status bench_require_elements(const bench_sparse *sparse, double elements) {
  return bench_require_memory(bench_copies(sparse->session, 0) * elements *
                              (double)sparse->element_size);
}

static yoke_status cut_rows(builder *self, size_t n) {
  const bench_sparse *sparse = self->sparse;
  BENCH_TRY(bench_require_memory(BYTES_PER_ROW * (double)n));
  size_t *firsts = self->result->firsts = calloc(n + 1, sizeof *firsts);
  self->sizes = calloc(n + 1, sizeof *self->sizes);
  if (!firsts || !self->sizes)
    return bench_out_of_memory();
  self->result->n = n;
  for (size_t i = 0; firsts[i] < n; i = ++self->side) {
    self->sizes[i] = (uint32_t)BENCH_MIN(sparse->sizes[i % sparse->size_count], n - firsts[i]);
    firsts[i + 1] = firsts[i] + self->sizes[i];
  }
  return YOKE_OK;
}

// The blocks are in `places`, in order.
static yoke_status create_matrix(builder *self) {
  size_t *starts = calloc((size_t)self->side + 1, sizeof *starts);
  uint32_t *columns = calloc(self->count + 1, sizeof *columns);
  yoke_status status = starts && columns ? YOKE_OK : bench_out_of_memory();
  double elements = 0;
  for (size_t row = 0, block = 0; row < self->side && status == YOKE_OK; starts[++row] = block) {
    for (; block < self->count && self->places[block] / self->side == row; block++) {
      columns[block] = (uint32_t)(self->places[block] % self->side);
      elements += self->sizes[row] * self->sizes[columns[block]];
    }
  }
  const yoke_sparse_pattern pattern = {sizeof pattern, self->sparse->precision,
                                       self->side,     self->side,
                                       self->sizes,    self->sizes,
                                       starts,         columns};
  if (status == YOKE_OK)
    status = bench_require_elements(self->sparse, elements);
  if (status == YOKE_OK)
    status = yoke_sparse_matrix_create(self->sparse->handle, &pattern, &self->result->matrix);
  free(starts);
  free(columns);
  return status;
}

// ---- At random ---------------------------------------------------------------------------------

// Draws the gaps between the blocks, so that the empty places cost nothing. `places` may be NULL.
static size_t draw_places(double side, double fill, uint64_t *places) {
  size_t count = 0;
  for (double place = -1;; count++) {
    place += 1 + floor(log((1 - bench_random(1, count)) / 2) / log1p(-fill));
    if (place >= side * side)
      return count;
    if (places)
      places[count] = (uint64_t)place;
  }
}

static yoke_status generate(builder *self, size_t n, double fill) {
  BENCH_TRY(cut_rows(self, n));
  const double side = self->side;
  BENCH_TRY(bench_require_elements(self->sparse, fill * ((double)n * (double)n + 8 * side * side)));
  self->count = draw_places(side, fill, NULL);
  self->places = calloc(self->count + 1, sizeof *self->places);
  if (!self->places)
    return bench_out_of_memory();
  draw_places(side, fill, self->places);
  BENCH_TRY(create_matrix(self));

  void *values;
  yoke_buffer *buffer = yoke_sparse_matrix_buffer(self->result->matrix);
  BENCH_TRY(yoke_host_acquire(buffer, yoke_all(), YOKE_READ_WRITE, &values));
  const size_t elements = yoke_sparse_matrix_offsets(self->result->matrix)[self->count];
  for (size_t i = 0; i < elements; i++)
    bench_store(values, self->sparse->element_size, i, bench_random(2, i));
  return yoke_host_release(buffer, yoke_all(), YOKE_READ_WRITE);
}

// ---- From a file -------------------------------------------------------------------------------

static size_t block_of(const builder *self, size_t index) {
  size_t low = 0;
  for (size_t high = self->side; high - low > 1;) {
    const size_t middle = (low + high) / 2;
    *(self->result->firsts[middle] <= index ? &low : &high) = middle;
  }
  return low;
}

static int compare_places(const void *first, const void *second) {
  const uint64_t left = *(const uint64_t *)first, right = *(const uint64_t *)second;
  return (left > right) - (left < right);
}

// With no `values` it lists the element's block, and with them it stores the element.
static void put_element(builder *self, size_t row, size_t column, double value, void *values) {
  const size_t down = block_of(self, row), across = block_of(self, column);
  const uint64_t place = down * self->side + across;
  if (!values) {
    self->places[self->count++] = place;
    return;
  }
  const uint64_t *found = bsearch(&place, self->places, self->count, sizeof place, compare_places);
  const size_t *firsts = self->result->firsts;
  const size_t offset = yoke_sparse_matrix_offsets(self->result->matrix)[found - self->places];
  bench_store(values, self->sparse->element_size,
              offset + row - firsts[down] + (column - firsts[across]) * self->sizes[down], value);
}

static void put_entries(builder *self, void *values) {
  for (size_t i = 0; i < self->file.count; i++) {
    const mtx_entry entry = self->file.entries[i];
    if (entry.value != 0)
      put_element(self, entry.row, entry.column, entry.value, values);
    if (entry.value != 0 && self->file.mirror && entry.row != entry.column)
      put_element(self, entry.column, entry.row, self->file.mirror * entry.value, values);
  }
}

static yoke_status load(builder *self, const char *path) {
  BENCH_TRY(mtx_read_entries(path, (size_t)(bench_host_bytes() / BYTES_PER_ENTRY), &self->file));
  if (self->file.rows != self->file.columns)
    return yoke_fail(YOKE_ERROR_INVALID, "%s is %zu x %zu, and A A needs a square matrix", path,
                     self->file.rows, self->file.columns);
  BENCH_TRY(cut_rows(self, self->file.rows));
  self->places = calloc(2 * self->file.count + 1, sizeof *self->places);
  if (!self->places)
    return bench_out_of_memory();
  put_entries(self, NULL);
  qsort(self->places, self->count, sizeof *self->places, compare_places);
  size_t distinct = 0;
  for (size_t i = 0; i < self->count; i++)
    if (i == 0 || self->places[i] != self->places[distinct - 1])
      self->places[distinct++] = self->places[i];
  self->count = distinct;
  BENCH_TRY(create_matrix(self));

  void *values;
  yoke_buffer *buffer = yoke_sparse_matrix_buffer(self->result->matrix);
  BENCH_TRY(yoke_host_acquire(buffer, yoke_all(), YOKE_READ_WRITE, &values));
  put_entries(self, values);
  return yoke_host_release(buffer, yoke_all(), YOKE_READ_WRITE);
}

yoke_status bench_block_matrix_create(const bench_sparse *sparse, bench_block_matrix *out_matrix) {
  const bench_options *options = &sparse->session->options;
  *out_matrix = (bench_block_matrix){0};
  if (options->matrix && (options->size || options->fill > 0))
    return yoke_fail(YOKE_ERROR_INVALID, "give --matrix, or --size and --fill, but not both");
  builder self = {.sparse = sparse, .result = out_matrix};
  const yoke_status status = options->matrix
                                 ? load(&self, options->matrix)
                                 : generate(&self, bench_or(options->size, DEFAULT_SIZE),
                                            options->fill > 0 ? options->fill : DEFAULT_FILL);
  free(self.sizes);
  free(self.places);
  free(self.file.entries);
  return status;
}

void bench_block_matrix_free(bench_block_matrix *matrix) {
  yoke_sparse_matrix_release(matrix->matrix);
  free(matrix->firsts);
}
