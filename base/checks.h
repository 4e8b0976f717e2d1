// Checks of what the application passes: structs that carry their size, names and `out_` pointers.
#pragma once

#include "base/status.h"

// `last` is the last field that the struct had in the first release, which never changes.
#define YK_FIRST_SIZE(pointer, last)                                                               \
  (offsetof(__typeof__(*(pointer)), last) + sizeof(pointer)->last)

// Copies the application's struct, which may be NULL, into a whole one. Fields that this release
// does not know must be zero. The copy states its own size, so it can be passed on.
#define YK_READ_SIZED(whole, given, last) YK_READ_SIZED_ITEM(whole, given, 0, last)

// The same for an item of an array, whose stride is the size that its first item states.
#define YK_READ_SIZED_ITEM(whole, array, index, last)                                              \
  yk_read_sized(whole, sizeof *(whole), array, index, YK_FIRST_SIZE(whole, last))

// Fills the fields that both this release and the application know.
#define YK_WRITE_SIZED(out, whole, last)                                                           \
  yk_write_sized(out, whole, sizeof *(whole), YK_FIRST_SIZE(whole, last))

yoke_status yk_read_sized(void *whole, size_t whole_size, const void *array, size_t index,
                          size_t first_size);
yoke_status yk_write_sized(void *out, const void *whole, size_t whole_size, size_t first_size);

// Names go into JSON and other exports, so they must be UTF-8, and of a sane length.
yoke_status yk_check_name(const char *name);

// For calls that give a handle: checks the pointer and clears what it points to.
#define YK_CLEAR_OUT(out)                                                                          \
  do {                                                                                             \
    if (!(out))                                                                                    \
      return YK_FAIL(YOKE_ERROR_INVALID, #out " is NULL");                                         \
    *(out) = NULL;                                                                                 \
  } while (0)
