// What all of OpenCL's objects have in common: their head, their answers to queries, and the
// callbacks for their end.
#pragma once

#include "base/array.h"
#include "base/refcount.h"
#include "icd/api.h"

#include <yoke.h>

typedef enum icd_kind {
  ICD_PLATFORM = 0x796b01, // Unlikely values, to tell a handle from other memory.
  ICD_DEVICE,
  ICD_CONTEXT,
  ICD_QUEUE,
  ICD_MEMORY,
  ICD_SAMPLER,
  ICD_PROGRAM,
  ICD_KERNEL,
  ICD_EVENT
} icd_kind;

typedef struct icd_object {
  const cl_icd_dispatch *dispatch; // The loader looks for it here.
  icd_kind kind;
  yk_refcount refcount;
} icd_object;

// Filled as the library is loaded.
extern cl_icd_dispatch icd_dispatch;

static inline bool icd_is(const void *handle, icd_kind kind) {
  const icd_object *object = handle;
  return object && object->dispatch == &icd_dispatch && object->kind == kind;
}

// A zeroed object with its head filled, or NULL.
void *icd_allocate(icd_kind kind, size_t size);

// The body of a clRetain function. It returns `invalid` for a handle of another kind.
static inline cl_int icd_retain(void *handle, icd_kind kind, cl_int invalid) {
  if (!icd_is(handle, kind))
    return invalid;
  yk_retain(&((icd_object *)handle)->refcount);
  return CL_SUCCESS;
}

static inline cl_uint icd_references(const icd_object *object) {
  return (cl_uint)object->refcount.others + 1;
}

#define ICD_TRY(call)                                                                              \
  do {                                                                                             \
    cl_int tried_error = (call);                                                                   \
    if (tried_error != CL_SUCCESS)                                                                 \
      return tried_error;                                                                          \
  } while (0)

// For the functions that return an object and store their error. `out_error` may be NULL.
static inline void icd_store(cl_int *out_error, cl_int error) {
  if (out_error)
    *out_error = error;
}

// Where the answer to a clGet...Info goes.
typedef struct icd_reply {
  size_t capacity;
  void *out_bytes;
  size_t *out_size;
} icd_reply;

cl_int icd_reply_bytes(icd_reply reply, const void *bytes, size_t size);
cl_int icd_reply_text(icd_reply reply, const char *text); // NULL is the empty text.

// NOLINTNEXTLINE(bugprone-macro-parentheses): `type` is a type.
#define ICD_REPLY(reply, type, value) icd_reply_bytes(reply, &(type){value}, sizeof(type))

// A list of the callbacks for an object's end, latest first. Any thread may add to it.
typedef struct icd_destructor {
  struct icd_destructor *next;
  void (*function)(void); // To be cast back.
  void *user;
} icd_destructor;

cl_int icd_destructor_add(icd_destructor *_Atomic *list, void (*function)(void), void *user);
