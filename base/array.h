// A growable array of any element type. Zeroed, it is empty.
#ifndef YOKE_BASE_ARRAY_H
#define YOKE_BASE_ARRAY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define YK_ARRAY(type)                                                                             \
  struct {                                                                                         \
    type *items; /* NOLINT(bugprone-macro-parentheses): a type */                                  \
    size_t count, capacity;                                                                        \
  }

// Makes room for `wanted` elements in all. False, with the array unchanged, when out of memory.
#define YK_RESERVE(array, wanted)                                                                  \
  (((array).items && (wanted) <= (array).capacity) ||                                              \
   yk_array_grow(&(array).items, &(array).capacity, (wanted), sizeof *(array).items))

// Appends an element. False when out of memory.
#define YK_PUSH(array, ...)                                                                        \
  (YK_RESERVE(array, (array).count + 1) && ((array).items[(array).count++] = (__VA_ARGS__), true))

// Appends `added` elements from `source`. False when out of memory.
#define YK_APPEND(array, source, added)                                                            \
  (!(added) || (YK_RESERVE(array, (array).count + (added)) &&                                      \
                (memcpy((array).items + (array).count, source, (added) * sizeof *(array).items),   \
                 (array).count += (added), true)))

// `item` points to each element in turn.
#define YK_EACH(item, array)                                                                       \
  for (__typeof__((array).items + 0)(item) = (array).items;                                        \
       (array).count && (item) < (array).items + (array).count; (item)++)

#define YK_COUNT(fixed_array) (sizeof(fixed_array) / sizeof *(fixed_array))
#define YK_MIN(a, b) ((a) < (b) ? (a) : (b))
#define YK_MAX(a, b) ((a) > (b) ? (a) : (b))

bool yk_array_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t element_size);

#endif
