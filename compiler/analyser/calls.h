// Recognises calls of OpenCL's built-in functions, by their mangled names.
#pragma once

#include "compiler/analyser/common.h"
#include "compiler/footprint/expression.h"

typedef struct yk_builtin_call {
  char name[64];     // Empty unless it calls a function that the program only declares.
  const char *types; // Those of its parameters, as they are mangled.
  bool is_signed;    // This and the next are of its first parameter, or of what that points to.
  uint64_t element_size;
} yk_builtin_call;

yk_builtin_call yk_call_read(LLVMValueRef value);

// What follows `start` in its name, or NULL.
const char *yk_call_starts(const yk_builtin_call *call, const char *start);

static inline bool yk_call_is(const yk_builtin_call *call, const char *name) {
  return strcmp(call->name, name) == 0;
}

// What it does if it is atomic and its result goes unused, and otherwise YK_ACCESS_READ.
yk_access_kind yk_call_atomic_kind(const yk_builtin_call *call);

// Whether the analyser knows all that the call does with this argument, which is a pointer.
bool yk_call_is_followed(LLVMValueRef value, unsigned argument);
