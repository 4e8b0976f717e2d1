#include "base/cache.h"

#include "base/array.h"
#include "base/file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_ENTRY_BYTES ((size_t)1 << 30)

// An entry as it stands in its file.
typedef struct contents {
  yk_key key;
  const char *facts;
  size_t facts_size;
  const yk_cache_entry *entry; // For the bytes.
} contents;

static bool entry_path(const char *folder, const char *kind, yk_key key, char out_path[PATH_MAX]) {
  char name[YK_KEY_TEXT_BYTES];
  yk_key_format(key, name);
  return folder && snprintf(out_path, PATH_MAX, "%s/v1/%s.%s", folder, name, kind) < PATH_MAX;
}

// The key is part of it, so that an entry under another's name is not believed.
static void checksum(const contents *body, char out_text[YK_KEY_TEXT_BYTES]) {
  yk_key key = yk_key_add(body->key, body->facts, body->facts_size);
  yk_key_format(yk_key_add(key, body->entry->bytes, body->entry->size), out_text);
}

static bool parse(yk_cache_entry *entry, yk_key key, size_t size) {
  if (size <= YK_KEY_TEXT_BYTES)
    return false;
  const char *facts = entry->file + YK_KEY_TEXT_BYTES, *end = strchr(facts, '\n');
  if (!end)
    return false;
  entry->bytes = (const unsigned char *)end + 1;
  entry->size = size - (size_t)(end + 1 - entry->file);
  contents found = {key, facts, (size_t)(end - facts), entry};
  char expected[YK_KEY_TEXT_BYTES];
  checksum(&found, expected);
  errno = 0; // Jansson silently drops a character that it finds no memory for.
  return memcmp(expected, entry->file, sizeof expected - 1) == 0 &&
         (entry->facts = json_loadb(facts, found.facts_size, 0, NULL)) && errno != ENOMEM;
}

bool yk_cache_load(const char *folder, const char *kind, yk_key key, yk_cache_entry *out_entry) {
  *out_entry = (yk_cache_entry){0};
  char path[PATH_MAX];
  size_t size;
  if (entry_path(folder, kind, key, path) &&
      (out_entry->file = yk_file_read(path, MAX_ENTRY_BYTES, &size)) && parse(out_entry, key, size))
    return true;
  yk_cache_entry_destroy(out_entry);
  return false;
}

static bool write_entry(FILE *file, const void *context) {
  const contents *body = context;
  char sum[YK_KEY_TEXT_BYTES];
  checksum(body, sum);
  fprintf(file, "%s\n%.*s\n", sum, (int)body->facts_size, body->facts);
  if (body->entry->size)
    fwrite(body->entry->bytes, 1, body->entry->size, file);
  return true;
}

yoke_status yk_cache_store(const char *folder, const char *kind, yk_key key,
                           const yk_cache_entry *entry) {
  char path[PATH_MAX];
  if (!entry_path(folder, kind, key, path))
    return YK_FAIL(YOKE_ERROR_SYSTEM, folder ? "the cache's path is too long" : "the cache is off");
  size_t size = json_dumpb(entry->facts, NULL, 0, 0);
  YK_SCOPED_FREE char *facts = yk_allocate(size, 1);
  if (!size || !facts || json_dumpb(entry->facts, facts, size, 0) != size)
    return YK_OUT_OF_MEMORY();
  yk_file_make_folders(path);
  return yk_file_write(path, write_entry, &(contents){key, facts, size, entry});
}

void yk_cache_entry_destroy(yk_cache_entry *entry) {
  json_decref(entry->facts);
  free(entry->file);
  *entry = (yk_cache_entry){0};
}
