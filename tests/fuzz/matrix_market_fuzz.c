// Any bytes give a finite matrix or a printable message with a line, and the same in both forms.
#include "examples/mtx/matrix_market.h"
#include "tests/fuzz/input.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
  MAX_ELEMENTS = 1 << 12,
  MAX_ENTRIES = 1 << 30 // Far above the memory cap: a promise alone must not be allocated.
};

static bool was_read(yoke_status status) {
  if (status == YOKE_OK)
    return true;
  FUZZ_REQUIRE(status == YOKE_ERROR_INVALID && strstr(yoke_last_error(), ": line "));
  for (const char *letter = yoke_last_error(); *letter; letter++)
    FUZZ_REQUIRE(*letter >= ' ' && *letter <= '~');
  return false;
}

static void take_away(mtx_dense *dense, size_t row, size_t column, double value) {
  double *element = &dense->values[row + column * dense->rows];
  FUZZ_REQUIRE(*element == value);
  *element = 0;
}

static void compare(mtx_dense *dense, const mtx_entry_list *list) {
  FUZZ_REQUIRE(dense->rows == list->rows && dense->columns == list->columns);
  for (size_t i = 0; i < list->count; i++) {
    const mtx_entry entry = list->entries[i];
    take_away(dense, entry.row, entry.column, entry.value);
    if (list->mirror && entry.row != entry.column)
      take_away(dense, entry.column, entry.row, list->mirror * entry.value);
  }
  for (size_t i = 0; i < dense->rows * dense->columns; i++)
    FUZZ_REQUIRE(dense->values[i] == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *path = fuzz_file(data, size);
  mtx_dense dense;
  mtx_entry_list list;
  const bool has_dense = was_read(mtx_read_dense(path, MAX_ELEMENTS, &dense));
  const bool has_list = was_read(mtx_read_entries(path, MAX_ENTRIES, &list));
  FUZZ_REQUIRE(has_dense == (has_list && list.rows * list.columns <= MAX_ELEMENTS));
  for (size_t i = 0; i < list.count; i++)
    FUZZ_REQUIRE(list.entries[i].row < list.rows && list.entries[i].column < list.columns &&
                 isfinite(list.entries[i].value));
  if (has_dense)
    compare(&dense, &list);
  free(dense.values);
  free(list.entries);
  return 0;
}
