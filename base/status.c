#include "base/status.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Enough for the start of a compiler's log, where the first error is.
enum {
  MESSAGE_BYTES = 8192
};

static _Thread_local char message[MESSAGE_BYTES];
static _Thread_local bool about_null_handle;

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
  return message;
}

yoke_status yoke_fail(yoke_status status, const char *format, ...) {
  char text[MESSAGE_BYTES]; // The arguments may include `message`.
  va_list arguments;
  va_start(arguments, format);
  int length = format ? vsnprintf(text, sizeof text, format, arguments) : 0;
  va_end(arguments);
  snprintf(message, sizeof message, "%s", length > 0 ? text : yoke_status_text(status));
  if (length >= MESSAGE_BYTES)
    memcpy(message + MESSAGE_BYTES - sizeof "...", "...", sizeof "...");
  about_null_handle = false;
  return status;
}

void yk_note_null_handle(const char *what) {
  if (!message[0]) {
    yoke_fail(YOKE_ERROR_INVALID, "%s is NULL", what);
    return;
  }
  // A chain of such failures keeps the first handle and the real cause.
  if (!about_null_handle)
    yoke_fail(YOKE_ERROR_INVALID, "%s is NULL; the failure before that: %s", what, message);
  about_null_handle = true;
}

void yk_error_keep(yk_error *error, yoke_status status) {
  if (status != YOKE_OK && error->status == YOKE_OK)
    *error = (yk_error){status, strdup(message)};
}

const char *yk_error_message(const yk_error *error) {
  if (error->message)
    return error->message;
  return error->status == YOKE_OK ? "" : yoke_status_text(error->status);
}

yoke_status yk_error_raise(const yk_error *error) {
  return error->status == YOKE_OK ? YOKE_OK
                                  : yoke_fail(error->status, "%s", yk_error_message(error));
}

void yk_error_clear(yk_error *error) {
  free(error->message);
  *error = (yk_error){0};
}

yoke_status yk_error_take(yk_error *error) {
  yoke_status status = yk_error_raise(error);
  yk_error_clear(error);
  return status;
}
