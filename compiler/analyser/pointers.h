// Follows the pointers that come from each of a kernel's parameters.
#pragma once

#include "compiler/analyser/common.h"

typedef struct yk_pointer {
  bool is_buffer, is_struct; // The second is passed by value. With neither, it is not followed.
  bool is_compared;
  // The first use that cannot be followed, or that may change a struct, and what that use is.
  LLVMValueRef escape;
  const char *how;
} yk_pointer;

typedef struct yk_pointers {
  YK_ARRAY(yk_pointer) parameters;
  yk_table derived, firsts;
} yk_pointers;

void yk_pointers_follow(LLVMValueRef kernel, yk_pointers *out_pointers);

static inline bool yk_may_come_from(const yk_pointers *self, LLVMValueRef value, size_t parameter) {
  return yk_recall(&self->derived, value, parameter) != YK_NONE;
}

// The first parameter that it may come from, or YK_NONE.
static inline uint32_t yk_first_source(const yk_pointers *self, LLVMValueRef value) {
  return yk_recall(&self->firsts, value, 0);
}
