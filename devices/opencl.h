// OpenCL's headers, and its error codes as yoke's statuses.
#pragma once

#include "base/array.h"
#include "base/status.h"

#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <stdbool.h>
#include <stdlib.h>

const char *yk_opencl_error_name(cl_int error);

// Sets the message "CALL failed: NAME (CODE)".
void yk_opencl_note(const char *call, cl_int error);

static inline yoke_status yk_opencl_status(cl_int error) {
  return error == CL_OUT_OF_HOST_MEMORY || error == CL_MEM_OBJECT_ALLOCATION_FAILURE
             ? YOKE_ERROR_MEMORY
             : YOKE_ERROR_DEVICE;
}

static inline yoke_status yk_opencl_check(const char *call, cl_int error) {
  if (error == CL_SUCCESS)
    return YOKE_OK;
  yk_opencl_note(call, error);
  return yk_opencl_status(error);
}

// Calls an OpenCL function that returns its error.
#define YK_CL(function, ...) yk_opencl_check(#function, function(__VA_ARGS__))

// Evaluates to the status of a clGet*Info query of variable size. `*out` is then a NUL-terminated
// copy for the caller to free, or NULL.
#define YK_CL_TEXT(out, function, ...)                                                             \
  __extension__({                                                                                  \
    size_t text_size = 0;                                                                          \
    *(out) = NULL;                                                                                 \
    yoke_status text_status = YK_CL(function, __VA_ARGS__, 0, NULL, &text_size);                   \
    if (text_status == YOKE_OK && !(*(out) = yk_allocate(text_size + 1, 1)))                       \
      text_status = YK_OUT_OF_MEMORY();                                                            \
    if (text_status == YOKE_OK && text_size)                                                       \
      text_status = YK_CL(function, __VA_ARGS__, text_size, *(out), NULL);                         \
    text_status;                                                                                   \
  })

// Whether a list separated by spaces has this word.
bool yk_has_extension(const char *extensions, const char *name);
