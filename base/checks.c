#include "base/checks.h"

#include "base/array.h"

#include <jansson.h>

enum {
  MAX_STRUCT_BYTES = 4096,
  MAX_NAME_BYTES = 4096
};

static yoke_status size_of(const void *given, size_t first_size, size_t *out_size) {
  memcpy(out_size, given, sizeof *out_size);
  if (*out_size == 0)
    *out_size = first_size;
  if (*out_size < first_size || *out_size > MAX_STRUCT_BYTES)
    return YK_FAIL(YOKE_ERROR_INVALID, "struct_size is %zu: zero the struct before its use",
                   *out_size);
  return YOKE_OK;
}

yoke_status yk_read_sized(void *whole, size_t whole_size, const void *array, size_t index,
                          size_t first_size) {
  memset(whole, 0, whole_size);
  if (!array)
    return YOKE_OK;
  // The header's wrappers state it. For code that bypasses them, a guess could misread every item.
  if (index > 0 && *(const size_t *)array == 0)
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "the array came with no struct_size, so its stride is unknown");
  size_t stride;
  YK_TRY(size_of(array, first_size, &stride));
  const char *given = (const char *)array + index * stride;
  if (*(const size_t *)given != 0 && *(const size_t *)given != stride)
    return YK_FAIL(YOKE_ERROR_INVALID, "struct_size is %zu, and %zu at the array's start",
                   *(const size_t *)given, stride);
  for (size_t i = whole_size; i < stride; i++)
    if (given[i])
      return YK_FAIL(YOKE_ERROR_INVALID, "a field is set that yoke " YOKE_VERSION " does not have");
  memcpy(whole, given, yk_hidden_size(YK_MIN(stride, whole_size)));
  memcpy(whole, &whole_size, sizeof whole_size);
  return YOKE_OK;
}

yoke_status yk_write_sized(void *out, const void *whole, size_t whole_size, size_t first_size) {
  if (!out)
    return YK_FAIL(YOKE_ERROR_INVALID, "the struct to fill is NULL");
  size_t size, skip = sizeof size;
  YK_TRY(size_of(out, first_size, &size));
  memcpy((char *)out + skip, (const char *)whole + skip, YK_MIN(size, whole_size) - skip);
  return YOKE_OK;
}

yoke_status yk_check_name(const char *name) {
  if (!name)
    return YK_FAIL(YOKE_ERROR_INVALID, "the name is NULL");
  if (strnlen(name, MAX_NAME_BYTES + 1) > MAX_NAME_BYTES)
    return YK_FAIL(YOKE_ERROR_INVALID, "a name has at most %d bytes", MAX_NAME_BYTES);
  json_error_t error;
  json_auto_t *text = json_pack_ex(&error, 0, "s", name);
  if (text)
    return YOKE_OK;
  return json_error_code(&error) == json_error_invalid_utf8
             ? YK_FAIL(YOKE_ERROR_INVALID, "the name is not UTF-8")
             : YK_OUT_OF_MEMORY();
}
