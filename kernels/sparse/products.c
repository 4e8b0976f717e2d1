#include "kernels/sparse/products.h"

#include <stdlib.h>

enum {
  DIGIT_BITS = 8,
  DIGITS = 1 << DIGIT_BITS
};

yoke_status yk_products_reserve(yk_products *list, size_t added) {
  if (list->count + added <= list->capacity)
    return YOKE_OK;
  const size_t capacity = YK_MAX(list->count + added, 2 * list->capacity);
  yk_product *items = reallocarray(list->items, capacity, sizeof *items);
  if (!items)
    return YK_OUT_OF_MEMORY();
  list->items = items;
  yk_product *spare = reallocarray(list->spare, capacity, sizeof *spare);
  if (!spare)
    return YK_OUT_OF_MEMORY();
  list->spare = spare;
  list->capacity = capacity;
  return YOKE_OK;
}

static void sort_by_digit(yk_products *list, int shift) {
  size_t starts[DIGITS + 1] = {0};
  yk_product *from = list->items, *to = list->spare;
  for (size_t i = 0; i < list->count; i++)
    starts[(from[i].key >> shift) % DIGITS + 1]++;
  for (size_t digit = 1; digit < DIGITS; digit++)
    starts[digit] += starts[digit - 1];
  for (size_t i = 0; i < list->count; i++)
    to[starts[(from[i].key >> shift) % DIGITS]++] = from[i];
  list->items = to;
  list->spare = from;
}

void yk_products_sort(yk_products *list) {
  uint64_t varying = 0;
  for (size_t i = 1; i < list->count; i++)
    varying |= list->items[i].key ^ list->items[0].key;
  while (varying) {
    const int shift = __builtin_ctzll(varying);
    sort_by_digit(list, shift);
    varying &= ~((uint64_t)(DIGITS - 1) << shift);
  }
}

void yk_products_free(yk_products *list) {
  free(list->items);
  free(list->spare);
}
