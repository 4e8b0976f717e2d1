#include "base/array.h"

#include <string.h>

bool yk_array_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t element_size) {
  size_t grown = YK_MAX(YK_MAX(wanted, 2 * *capacity), 2), bytes;
  if (__builtin_mul_overflow(grown, element_size, &bytes))
    return false;
  void *items;
  memcpy(&items, items_pointer, sizeof items);
  items = realloc(items, bytes);
  if (!items)
    return false;
  memcpy(items_pointer, &items, sizeof items);
  *capacity = grown;
  return true;
}

void *yk_allocate(size_t count, size_t element_size) {
  return calloc(YK_MAX(count, 1), element_size);
}

void yk_free_items(void *owner) {
  void *items;
  memcpy(&items, owner, sizeof items);
  free(items);
}
