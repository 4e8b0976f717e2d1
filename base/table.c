#include "base/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

typedef struct yk_table_entry {
  yk_key key; // Zero marks a free entry.
  yk_table_value value;
} yk_table_entry;

yk_key yk_key_of(const void *bytes, size_t size) {
  XXH128_hash_t hash = XXH3_128bits(bytes, size);
  return (yk_key){hash.low64, hash.high64 | 1};
}

yk_key yk_key_add(yk_key key, const void *bytes, size_t size) {
  yk_key pair[] = {key, yk_key_of(bytes, size)};
  return yk_key_of(pair, sizeof pair);
}

yk_key yk_key_add_text(yk_key key, const char *text) {
  return yk_key_add(key, text, strlen(text));
}

void yk_key_format(yk_key key, char out_text[YK_KEY_TEXT_BYTES]) {
  snprintf(out_text, YK_KEY_TEXT_BYTES, "%016" PRIx64 "%016" PRIx64, key.high, key.low);
}

// The entry that has the key, or the free one where it would go.
static yk_table_entry *probe(const yk_table *table, yk_key key) {
  for (size_t at = key.low;; at++) {
    yk_table_entry *entry = &table->entries[at & (table->capacity - 1)];
    if (!entry->key.high || (entry->key.low == key.low && entry->key.high == key.high))
      return entry;
  }
}

static bool grow(yk_table *table) {
  yk_table grown = {NULL, table->count, table->capacity ? 2 * table->capacity : 16};
  grown.entries = calloc(grown.capacity, sizeof *grown.entries);
  if (!grown.entries)
    return false;
  for (size_t i = 0; i < table->capacity; i++)
    if (table->entries[i].key.high)
      *probe(&grown, table->entries[i].key) = table->entries[i];
  free(table->entries);
  *table = grown;
  return true;
}

yk_table_value *yk_table_find(const yk_table *table, yk_key key) {
  yk_table_entry *entry = table->count ? probe(table, key) : NULL;
  return entry && entry->key.high ? &entry->value : NULL;
}

bool yk_table_set(yk_table *table, yk_key key, yk_table_value value) {
  if (4 * table->count >= 3 * table->capacity && !grow(table))
    return false;
  yk_table_entry *entry = probe(table, key);
  table->count += !entry->key.high;
  *entry = (yk_table_entry){key, value};
  return true;
}

void yk_table_remove(yk_table *table, yk_key key) {
  if (!yk_table_find(table, key))
    return;
  size_t at = (size_t)(probe(table, key) - table->entries), mask = table->capacity - 1;
  table->entries[at].key = (yk_key){0};
  table->count--;
  // The entries that follow may have been pushed past the one that is now free.
  for (at = (at + 1) & mask; table->entries[at].key.high; at = (at + 1) & mask) {
    yk_table_entry moved = table->entries[at];
    table->entries[at].key = (yk_key){0};
    *probe(table, moved.key) = moved;
  }
}

void yk_table_clear(yk_table *table) {
  free(table->entries);
  *table = (yk_table){0};
}

void *yk_table_pointer(const yk_table *table, yk_key key) {
  const yk_table_value *found = yk_table_find(table, key);
  return found ? found->pointer : NULL;
}

void *yk_table_record(yk_table *table, yk_key key, size_t size) {
  void *record = yk_table_pointer(table, key);
  if (record || ((record = calloc(1, size)) && yk_table_set(table, key, (yk_table_value){record})))
    return record;
  free(record);
  return NULL;
}

void yk_table_clear_records(yk_table *table, void (*destroy)(void *record)) {
  for (size_t i = 0; i < table->capacity; i++) {
    if (!table->entries[i].key.high)
      continue;
    if (destroy)
      destroy(table->entries[i].value.pointer);
    free(table->entries[i].value.pointer);
  }
  yk_table_clear(table);
}
