#include "examples/mtx/csr.h"

#include "examples/mtx/support.h"

#include <math.h>
#include <stdlib.h>

// With their mirror images, they can be counted in 32 bits.
static const size_t MAX_ENTRIES = INT32_MAX;

static yoke_status take_diagonal(const char *name, const mtx_entry_list *list, mtx_csr *matrix) {
  if (list->count < list->rows) // So the sizes alone cannot claim memory.
    return yoke_fail(YOKE_ERROR_INVALID,
                     "%s is not positive definite: it has %zu rows and only %zu entries", name,
                     list->rows, list->count);
  if (!(matrix->diagonal = calloc(list->rows, sizeof *matrix->diagonal)))
    return out_of_memory();
  for (const mtx_entry *entry = list->entries; entry < list->entries + list->count; entry++)
    if (entry->row == entry->column)
      matrix->diagonal[entry->row] = entry->value;
  for (size_t i = 0; i < list->rows; i++)
    if (matrix->diagonal[i] <= 0)
      return yoke_fail(YOKE_ERROR_INVALID,
                       "%s is not positive definite: diagonal entry %zu is %.15g", name, i + 1,
                       matrix->diagonal[i]);
  return YOKE_OK;
}

static int compare_places(const void *left, const void *right) {
  const mtx_entry *a = left, *b = right;
  if (a->row != b->row)
    return a->row < b->row ? -1 : 1;
  return (a->column > b->column) - (a->column < b->column);
}

// Differences in the last digits, as assembly in another order leaves them, are not asymmetry.
static yoke_status check_symmetry(const char *name, const mtx_entry_list *list,
                                  const double *diagonal) {
  for (const mtx_entry *entry = list->entries; entry < list->entries + list->count; entry++) {
    const uint32_t i = entry->row, j = entry->column;
    const mtx_entry *mirror = bsearch(&(mtx_entry){.row = j, .column = i}, list->entries,
                                      list->count, sizeof *entry, compare_places);
    const double other = mirror ? mirror->value : 0;
    if (fabs(entry->value - other) > 1e-13 * sqrt(diagonal[i]) * sqrt(diagonal[j]))
      return yoke_fail(YOKE_ERROR_INVALID,
                       "%s is not symmetric: (%u, %u) is %.15g and (%u, %u) is %.15g", name, i + 1,
                       j + 1, entry->value, j + 1, i + 1, other);
  }
  return YOKE_OK;
}

static void prepend(mtx_csr *matrix, uint32_t row, uint32_t column, double value) {
  const uint32_t place = --matrix->starts[row];
  matrix->columns[place] = column;
  matrix->values[place] = value;
}

// Each row's start begins at its end, and moves down as the row is filled.
static yoke_status take_entries(const mtx_entry_list *list, mtx_csr *matrix) {
  uint32_t *starts = matrix->starts = calloc(list->rows + 1, sizeof *starts);
  if (!starts)
    return out_of_memory();
  for (const mtx_entry *entry = list->entries; entry < list->entries + list->count; entry++) {
    starts[entry->row]++;
    starts[entry->column] += list->mirror && entry->row != entry->column;
  }
  for (size_t i = 0; i < list->rows; i++)
    starts[i + 1] += starts[i];
  matrix->columns = calloc(starts[list->rows] + 1, sizeof *matrix->columns);
  matrix->values = calloc(starts[list->rows] + 1, sizeof *matrix->values);
  if (!matrix->columns || !matrix->values)
    return out_of_memory();
  for (size_t i = list->count; i-- > 0;) {
    const mtx_entry entry = list->entries[i];
    prepend(matrix, entry.row, entry.column, entry.value);
    if (list->mirror && entry.row != entry.column)
      prepend(matrix, entry.column, entry.row, entry.value);
  }
  return YOKE_OK;
}

yoke_status mtx_compress(const char *name, const mtx_entry_list *list, mtx_csr *out_matrix) {
  *out_matrix = (mtx_csr){.n = (uint32_t)list->rows};
  if (list->rows != list->columns)
    return yoke_fail(YOKE_ERROR_INVALID, "%s is not square, and so not symmetric: it is %zu x %zu",
                     name, list->rows, list->columns);
  if (list->count > MAX_ENTRIES)
    return yoke_fail(YOKE_ERROR_INVALID, "%s has more than %zu entries", name, MAX_ENTRIES);
  TRY(take_diagonal(name, list, out_matrix));
  if (!list->mirror)
    TRY(check_symmetry(name, list, out_matrix->diagonal));
  return take_entries(list, out_matrix);
}

yoke_status mtx_read_csr(const char *path, size_t max_entries, mtx_csr *out_matrix) {
  *out_matrix = (mtx_csr){0};
  mtx_entry_list list;
  TRY(mtx_read_entries(path, max_entries, &list));
  const yoke_status status = mtx_compress(path, &list, out_matrix);
  free(list.entries);
  return status;
}

void mtx_free_csr(mtx_csr *matrix) {
  free(matrix->starts);
  free(matrix->columns);
  free(matrix->values);
  free(matrix->diagonal);
}
