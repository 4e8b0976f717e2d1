#include "base/cache.h"

#include "base/file.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define MAX_ENTRY_BYTES ((size_t)1 << 30)

typedef struct contents {
  const char *facts;
  size_t facts_size;
  const unsigned char *bytes;
  size_t size;
} contents;

static bool entry_path(const char *folder, const char *kind, yk_key key, char out_path[PATH_MAX]) {
  char name[YK_KEY_TEXT_BYTES];
  yk_key_format(key, name);
  return folder && snprintf(out_path, PATH_MAX, "%s/v1/%s.%s", folder, name, kind) < PATH_MAX;
}

// The key is part of it, so that an entry under another's name is not believed.
static void checksum(yk_key key, const contents *body, char out_text[YK_KEY_TEXT_BYTES]) {
  key = yk_key_add(key, body->facts, body->facts_size);
  yk_key_format(yk_key_add(key, body->bytes, body->size), out_text);
}

static bool parse(yk_cache_entry *entry, yk_key key, size_t size) {
  if (size <= YK_KEY_TEXT_BYTES)
    return false;
  const char *facts = entry->file + YK_KEY_TEXT_BYTES, *end = strchr(facts, '\n');
  if (!end)
    return false;
  entry->bytes = (const unsigned char *)end + 1;
  entry->size = size - (size_t)(end + 1 - entry->file);
  contents found = {facts, (size_t)(end - facts), entry->bytes, entry->size};
  char expected[YK_KEY_TEXT_BYTES];
  checksum(key, &found, expected);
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

typedef struct sealed {
  contents contents;
  char checksum[YK_KEY_TEXT_BYTES];
} sealed;

static bool write_entry(FILE *file, const void *context) {
  const sealed *entry = context;
  fprintf(file, "%s\n%s\n", entry->checksum, entry->contents.facts);
  if (entry->contents.size)
    fwrite(entry->contents.bytes, 1, entry->contents.size, file);
  return true;
}

yoke_status yk_cache_store(const char *folder, const char *kind, yk_key key,
                           const yk_cache_entry *entry) {
  char path[PATH_MAX];
  if (!entry_path(folder, kind, key, path))
    return YK_FAIL(YOKE_ERROR_SYSTEM, folder ? "the cache's path is too long" : "the cache is off");
  size_t size = json_dumpb(entry->facts, NULL, 0, 0);
  char *facts = size ? calloc(size + 1, 1) : NULL;
  yoke_status status;
  if (facts && json_dumpb(entry->facts, facts, size, 0) == size) {
    sealed whole = {.contents = {facts, size, entry->bytes, entry->size}};
    checksum(key, &whole.contents, whole.checksum);
    yk_file_make_folders(path);
    status = yk_file_write(path, write_entry, &whole);
  } else {
    status = YK_OUT_OF_MEMORY();
  }
  free(facts);
  return status;
}

void yk_cache_entry_destroy(yk_cache_entry *entry) {
  json_decref(entry->facts);
  free(entry->file);
  *entry = (yk_cache_entry){0};
}
