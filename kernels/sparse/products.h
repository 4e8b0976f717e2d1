// Lists of products of blocks, on their way to the devices.
#pragma once

#include "kernels/sparse/handle.h"

typedef struct yk_product {
  uint64_t key;    // What the next sort goes by.
  size_t a, b;     // The first elements of its operands.
  uint32_t target; // Which block of C it adds to, as the list's owner numbers them.
  uint8_t k;       // 0 for a stand-in, which only has its target scaled.
  uint8_t kernel;  // An index into its batch's kernels.
} yk_product;

// Zeroed, it is empty.
typedef struct yk_products {
  yk_product *items, *spare;
  size_t count, capacity;
} yk_products;

// Makes room for `added` more.
yoke_status yk_products_reserve(yk_products *list, size_t added);

// Sorts by key, in linear time. Those with equal keys keep their order.
void yk_products_sort(yk_products *list);
void yk_products_free(yk_products *list);
