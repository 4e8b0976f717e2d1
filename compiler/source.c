#include "compiler/source.h"

bool yk_source_add(yk_source *source, yk_unit unit) {
  size_t options = strlen(unit.options) + 1, text = strlen(unit.text) + 1;
  source->unit_count++;
  return YK_APPEND(source->bytes, unit.options, options) &&
         YK_APPEND(source->bytes, unit.text, text);
}

bool yk_source_append(yk_source *source, const yk_source *more) {
  source->unit_count += more->unit_count;
  return YK_APPEND(source->bytes, more->bytes.items, more->bytes.count);
}

yk_source yk_source_view(const void *bytes, size_t size) {
  const char *at = bytes, *end = at + size;
  size_t strings = 0;
  for (; at < end && !end[-1]; at += strlen(at) + 1)
    strings++;
  return (yk_source){{(char *)bytes, size, 0}, strings % 2 ? 0 : strings / 2};
}

bool yk_source_next(const yk_source *source, yk_unit *unit) {
  const char *at = unit->text ? unit->text + strlen(unit->text) + 1 : source->bytes.items;
  if (!source->unit_count || at == source->bytes.items + source->bytes.count)
    return false;
  *unit = (yk_unit){at, at + strlen(at) + 1};
  return true;
}
