// A min-heap. Zeroed, it is empty; free `items` when done.
#pragma once

#include "base/array.h"

#include <stdint.h>

typedef struct yk_heap_entry {
  uint64_t key;
  void *item;
} yk_heap_entry;

typedef YK_ARRAY(yk_heap_entry) yk_heap;

// False when out of memory.
bool yk_heap_push(yk_heap *heap, uint64_t key, void *item);

// Removes the item with the least key. The heap must not be empty.
void *yk_heap_pop(yk_heap *heap);

// Removes the entry at this index.
void yk_heap_take(yk_heap *heap, size_t index);
