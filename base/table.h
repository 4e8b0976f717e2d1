// 128-bit content hashes, and a table keyed by them. Equal keys are taken for equal contents.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct yk_key {
  uint64_t low, high;
} yk_key;

enum {
  YK_KEY_TEXT_BYTES = 33
};

yk_key yk_key_of(const void *bytes, size_t size);

// The key of what `key` stands for, followed by more.
yk_key yk_key_add(yk_key key, const void *bytes, size_t size);
yk_key yk_key_add_text(yk_key key, const char *text);
void yk_key_format(yk_key key, char out_text[YK_KEY_TEXT_BYTES]);

typedef union yk_table_value {
  void *pointer;
  size_t index;
} yk_table_value;

// Zeroed, it is empty.
typedef struct yk_table {
  struct yk_table_entry *entries;
  size_t count, capacity;
} yk_table;

// NULL if absent. The result lasts until the table changes.
yk_table_value *yk_table_find(const yk_table *table, yk_key key);

// Adds or replaces. False when out of memory, which cannot happen straight after a removal.
bool yk_table_set(yk_table *table, yk_key key, yk_table_value value);
void yk_table_remove(yk_table *table, yk_key key);
void yk_table_clear(yk_table *table);

// For a table of pointers. NULL if absent.
void *yk_table_pointer(const yk_table *table, yk_key key);

// For a table that owns what its values point to: the key's record, zeroed if it is new. It stays
// where it is as the table grows. NULL when out of memory.
void *yk_table_record(yk_table *table, yk_key key, size_t size);

// Clears such a table. `destroy`, which may be NULL, gets each record before it is freed.
void yk_table_clear_records(yk_table *table, void (*destroy)(void *record));
