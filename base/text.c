#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>

void yk_text_add(yk_text *text, const char *format, ...) {
  va_list arguments, again;
  va_start(arguments, format);
  va_copy(again, arguments);
  int length = vsnprintf(NULL, 0, format, arguments);
  if (length >= 0 && YK_RESERVE(text->bytes, text->bytes.count + (size_t)length + 1)) {
    vsnprintf(text->bytes.items + text->bytes.count, (size_t)length + 1, format, again);
    text->bytes.count += (size_t)length;
  } else {
    text->failed = true;
  }
  va_end(again);
  va_end(arguments);
}

yoke_status yk_text_fail(yk_text *text, yoke_status status) {
  yoke_fail(status, "%s", yk_text_string(text));
  free(text->bytes.items);
  *text = (yk_text){0};
  return status;
}
