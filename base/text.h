// Text that is built piece by piece and checked once.
#pragma once

#include "base/array.h"
#include "base/status.h"

// Zeroed, it is empty. Free `bytes.items` when done.
typedef struct yk_text {
  YK_ARRAY(char) bytes;
  bool failed; // An addition ran out of memory.
} yk_text;

void yk_text_add(yk_text *text, const char *format, ...) YK_PRINTF(2);

static inline const char *yk_text_string(const yk_text *text) {
  return text->bytes.count ? text->bytes.items : "";
}

// What something is called in a message.
typedef struct yk_name {
  char text[320];
} yk_name;

// Fails with the text as the message, and frees it.
yoke_status yk_text_fail(yk_text *text, yoke_status status);
