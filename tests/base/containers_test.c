#include "base/heap.h"
#include "base/table.h"
#include "tests/support/support.h"

enum {
  ITEMS = 1000
};

Test(heap, gives_the_least_key_first) {
  static char items[ITEMS];
  yk_heap heap = {0};
  for (size_t i = 0; i < ITEMS; i++)
    cr_assert(yk_heap_push(&heap, i * 37 % ITEMS, &items[i * 37 % ITEMS]));
  for (size_t i = 0; i < ITEMS; i++)
    cr_assert_eq(yk_heap_pop(&heap), &items[i]);
  free(heap.items);
}

Test(heap, stays_in_order_when_entries_are_taken_from_within) {
  static char items[ITEMS];
  yk_heap heap = {0};
  for (size_t i = 0; i < ITEMS; i++)
    cr_assert(yk_heap_push(&heap, i * 37 % ITEMS, &items[i * 37 % ITEMS]));
  for (size_t i = 0; i < ITEMS / 2; i++) {
    size_t index = i * 53 % heap.count;
    *(char *)heap.items[index].item = true;
    yk_heap_take(&heap, index);
  }
  for (size_t i = 0; i < ITEMS; i++)
    cr_assert(items[i] || yk_heap_pop(&heap) == &items[i]);
  cr_assert_eq(heap.count, 0);
  free(heap.items);
}

Test(table, keeps_the_others_when_keys_are_removed) {
  yk_table table = {0};
  for (size_t i = 0; i < ITEMS; i++)
    cr_assert(yk_table_set(&table, yk_key_of(&i, sizeof i), (yk_table_value){.index = i}));
  for (size_t i = 0; i < ITEMS; i += 3)
    yk_table_remove(&table, yk_key_of(&i, sizeof i));
  for (size_t i = 0; i < ITEMS; i++) {
    const yk_table_value *found = yk_table_find(&table, yk_key_of(&i, sizeof i));
    cr_assert(i % 3 ? found && found->index == i : !found);
  }
  yk_table_clear(&table);
}
