// Entries kept between processes. Whatever is wrong with an entry or the folder, the only effect is
// that the entry is missing.
//
// An entry is the file FOLDER/v1/KEY.KIND: a line with the hash of the rest, a line of JSON, and
// any bytes. A new format takes a new folder, so releases can share a cache.
#pragma once

#include "base/status.h"
#include "base/table.h"

#include <jansson.h>

typedef struct yk_cache_entry {
  json_t *facts;
  const unsigned char *bytes;
  size_t size;
  char *file; // Owns `bytes` in an entry that was loaded.
} yk_cache_entry;

// `folder` is NULL when the cache is off.
bool yk_cache_load(const char *folder, const char *kind, yk_key key, yk_cache_entry *out_entry);
yoke_status yk_cache_store(const char *folder, const char *kind, yk_key key,
                           const yk_cache_entry *entry);
void yk_cache_entry_destroy(yk_cache_entry *entry);
