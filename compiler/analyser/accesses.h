// Finds what a kernel does through its parameters.
#pragma once

#include "compiler/analyser/values.h"

typedef struct yk_found_access {
  yk_kernel_access access;
  uint32_t block; // Where it is, if it is a plain store that surely goes through its parameter.
  bool is_dropped;
} yk_found_access;

typedef struct yk_findings {
  yk_kernel_values values;
  YK_ARRAY(yk_found_access) accesses;
  yk_table known;
  uint32_t failure; // The note that says why nothing is known of the kernel, or YK_NONE.
} yk_findings;

void yk_findings_read(LLVMValueRef kernel, yk_findings *out_findings);
