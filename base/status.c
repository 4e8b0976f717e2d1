// It uses only the public functions, so that a library beside libyoke can have a copy of it and
// still share the thread's message.
#include "base/status.h"

#include "base/table.h"

#include <stdlib.h>
#include <string.h>

// A chain of such failures keeps the message of the first, which has the real cause.
void yk_note_null_handle(const char *what) {
  static _Thread_local uint64_t noted; // A hash of that message.
  if (!*yoke_last_error()) {
    yoke_fail(YOKE_ERROR_INVALID, "%s is NULL", what);
  } else if (yk_key_add_text((yk_key){0}, yoke_last_error()).low != noted) {
    yoke_fail(YOKE_ERROR_INVALID, "%s is NULL; the failure before that: %s", what,
              yoke_last_error());
    noted = yk_key_add_text((yk_key){0}, yoke_last_error()).low;
  }
}

void yk_error_store(yk_error *error, yoke_status status) {
  *error = (yk_error){status, strdup(yoke_last_error())};
}

const char *yk_error_message(const yk_error *error) {
  if (error->message)
    return error->message;
  return error->status == YOKE_OK ? "" : yoke_status_text(error->status);
}

void yk_error_replace(yk_error *error, yoke_status status) {
  yk_error_clear(error);
  yk_error_keep(error, status);
}

yoke_status yk_error_take(yk_error *error) {
  yoke_status status = yk_error_raise(error);
  yk_error_clear(error);
  return status;
}
