// Errors that outlive the call, or the thread, in which they arose.
#pragma once

#include <stdlib.h>
#include <yoke.h>

#define YK_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

// Returns from the calling function unless `call` gives YOKE_OK.
#define YK_TRY(call)                                                                               \
  do {                                                                                             \
    yoke_status tried = (call);                                                                    \
    if (tried != YOKE_OK)                                                                          \
      return tried;                                                                                \
  } while (0)

// yoke_fail, in a form that shows the compiler and the analyser which status comes back.
#define YK_FAIL(status, ...) (yoke_fail(status, __VA_ARGS__), (status))
#define YK_OUT_OF_MEMORY() YK_FAIL(YOKE_ERROR_MEMORY, "out of host memory")

// The failure for a NULL handle, which usually follows from the failure before it.
#define YK_NULL_HANDLE(what) (yk_note_null_handle(what), YOKE_ERROR_INVALID)
void yk_note_null_handle(const char *what);

// Zeroed, it holds no error.
typedef struct yk_error {
  yoke_status status;
  char *message; // NULL if there was no memory for it.
} yk_error;

// These are inline because every launch passes many of them, with no error.

void yk_error_store(yk_error *error, yoke_status status);
const char *yk_error_message(const yk_error *error);

// Stores `status` with this thread's message, unless it is YOKE_OK or an error is stored already.
static inline void yk_error_keep(yk_error *error, yoke_status status) {
  if (status != YOKE_OK && error->status == YOKE_OK)
    yk_error_store(error, status);
}

// Makes the stored message this thread's, and returns the stored status.
static inline yoke_status yk_error_raise(const yk_error *error) {
  return error->status == YOKE_OK ? YOKE_OK : YK_FAIL(error->status, "%s", yk_error_message(error));
}

static inline void yk_error_clear(yk_error *error) {
  if (error->message)
    free(error->message);
  *error = (yk_error){0};
}

// Keeps the status in place of any error that is stored.
void yk_error_replace(yk_error *error, yoke_status status);

// Raises the error and clears it.
yoke_status yk_error_take(yk_error *error);
