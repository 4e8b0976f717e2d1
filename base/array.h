// A growable array of any element type. Zeroed, it is empty.
#pragma once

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

// A size for memset or memcpy on the way of a launch. For a few hundred bytes whose number it
// knows, GCC writes a string instruction, which takes several times as long as libc's function.
static inline size_t yk_hidden_size(size_t size) {
  __asm__("" : "+r"(size));
  return size;
}

// For qsort and bsearch.
#define YK_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

// A variable with this attribute is passed to `destroy` as it goes out of scope, so that a function
// that owns it can return at any failure. Initialize it where it is declared.
#define YK_SCOPED(destroy) __attribute__((cleanup(destroy)))

// The same for a pointer that is to be freed, or for a struct that starts with one: an array, or a
// text.
#define YK_SCOPED_FREE YK_SCOPED(yk_free_items)
void yk_free_items(void *owner);

// A zeroed array of fixed length, for the caller to free. NULL only when out of memory, even if it
// is empty.
void *yk_allocate(size_t count, size_t element_size);

bool yk_array_grow(void *items_pointer, size_t *capacity, size_t wanted, size_t element_size);
