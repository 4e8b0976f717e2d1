// The public functions on statuses, and each thread's message.
#include "base/message.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <yoke.h>

// Enough for the start of a compiler's log, where the first error is.
enum {
  MESSAGE_BYTES = 8192
};

static _Thread_local char messages[2][MESSAGE_BYTES];
static _Thread_local bool is_set_aside;

void yk_message_set_aside(bool is_wanted) {
  is_set_aside = is_wanted;
}

const char *yoke_version(void) {
  return YOKE_VERSION;
}

const char *yoke_status_text(yoke_status status) {
  switch (status) {
#define STATUS_CASE(name, number, text)                                                            \
  case name:                                                                                       \
    return text;
    YOKE_STATUS_TABLE(STATUS_CASE)
  }
  return "unknown status";
}

const char *yoke_last_error(void) {
  return messages[is_set_aside];
}

yoke_status yoke_fail(yoke_status status, const char *format, ...) {
  char text[MESSAGE_BYTES]; // The arguments may include `message`.
  char *message = messages[is_set_aside];
  va_list arguments;
  va_start(arguments, format);
  int length = format ? vsnprintf(text, sizeof text, format, arguments) : 0;
  va_end(arguments);
  snprintf(message, MESSAGE_BYTES, "%s", length > 0 ? text : yoke_status_text(status));
  if (length >= MESSAGE_BYTES)
    memcpy(message + MESSAGE_BYTES - sizeof "...", "...", sizeof "...");
  return status;
}
