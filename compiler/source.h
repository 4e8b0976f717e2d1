// What a program is built from: one translation unit, or several that are linked.
#pragma once

#include "base/table.h"
#include "base/text.h"

typedef struct yk_unit {
  const char *options, *text;
} yk_unit;

// Each unit's options and text in turn, every one with its NUL. Zeroed, it is empty. Free
// `bytes.items` when done.
typedef struct yk_source {
  YK_ARRAY(char) bytes;
  size_t unit_count;
} yk_source;

// These give false when out of memory.
bool yk_source_add(yk_source *source, yk_unit unit);
bool yk_source_append(yk_source *source, const yk_source *more);

// A source that borrows the bytes of another. It has no units if they are not those of one.
yk_source yk_source_view(const void *bytes, size_t size);

// Moves a unit, which starts zeroed, to the next. False after the last.
bool yk_source_next(const yk_source *source, yk_unit *unit);

#define YK_EACH_UNIT(unit, source) for (yk_unit unit = {0}; yk_source_next(source, &(unit));)

static inline yk_key yk_source_key(const yk_source *source) {
  return yk_key_of(source->bytes.items, source->bytes.count);
}
