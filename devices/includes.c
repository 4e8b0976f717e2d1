#include "devices/includes.h"

#include "base/file.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
  MAX_DEPTH = 64,
  MAX_HEADER_BYTES = 64 << 20
};

struct scan {
  const char *options;
  yk_includes result;
  yk_table seen; // Real paths.
};

static void scan_text(struct scan *scan, const char *text, const char *folder, int depth);

// Returns whether the file exists.
static bool try_file(struct scan *scan, const char *folder, int folder_length, const char *name,
                     int name_length, int depth) {
  char path[PATH_MAX], real[PATH_MAX];
  snprintf(path, sizeof path, "%.*s/%.*s", *name == '/' ? 0 : folder_length, folder, name_length,
           name);
  if (!realpath(path, real))
    return false;
  yk_key identity = yk_key_of(real, strlen(real));
  if (yk_table_find(&scan->seen, identity))
    return true;
  size_t size;
  char *text = yk_file_read(real, MAX_HEADER_BYTES, &size);
  if (text && depth < MAX_DEPTH && yk_table_set(&scan->seen, identity, (yk_table_value){0})) {
    scan->result.key = yk_key_add(scan->result.key, text, size);
    *strrchr(path, '/') = '\0';
    scan_text(scan, text, path, depth + 1);
  } else {
    scan->result.known = false;
  }
  free(text);
  return true;
}

// Drivers search in different orders, so every candidate counts.
static void follow(struct scan *scan, const char *name, int length, const char *folder, int depth) {
  bool found = try_file(scan, folder, PATH_MAX, name, length, depth);
  found |= try_file(scan, ".", 1, name, length, depth);
  for (const char *at = scan->options; (at = strstr(at, "-I"));) {
    at += 2 + strspn(at + 2, " \t");
    bool quoted = *at == '"';
    at += quoted;
    found |= try_file(scan, at, (int)strcspn(at, quoted ? "\"" : " \t"), name, length, depth);
  }
  scan->result.known &= found;
}

static bool follows_hash(const char *text, const char *word) {
  while (word > text && (word[-1] == ' ' || word[-1] == '\t'))
    word--;
  // A comment may stand between the two.
  return word > text && (word[-1] == '#' || (word > text + 1 && strncmp(word - 2, "*/", 2) == 0));
}

static void scan_text(struct scan *scan, const char *text, const char *folder, int depth) {
  if (strstr(text, "__has_include"))
    scan->result.known = false;
  for (const char *at = text; (at = strstr(at, "include")); at++) {
    if (!follows_hash(text, at))
      continue;
    scan->result.count++;
    const char *name = at + strlen("include");
    name += strspn(name, " \t");
    if (*name == '"' || *name == '<')
      follow(scan, name + 1, (int)strcspn(name + 1, "\">\n"), folder, depth);
    else
      scan->result.known = false;
  }
}

yk_includes yk_includes_scan(const char *source, const char *options) {
  struct scan scan = {options, {.known = !strstr(options, "-include")}, {0}};
  scan_text(&scan, source, ".", 0);
  yk_table_clear(&scan.seen);
  return scan.result;
}
