// The entry kernels that yoke launches in place of a program's own.
//
// A sub-buffer cannot start at any byte, so an entry kernel takes each pointer as an allocation and
// a signed offset, adds them and calls the kernel.
#pragma once

#include "compiler/signature.h"

#define YK_ENTRY_PREFIX YK_RESERVED "entry_"
#define YK_LABEL_SUFFIX ".body"

// Appends the analysed text with its entries. With `has_labels`, see YK_QUIRK_LOCAL_NAMES.
void yk_entries_write(json_t *signatures, const yk_analysis *analysis, bool has_labels,
                      yk_text *text);

// The size of a kernel's value parameter in a program with entries, or 0 if it is not known.
size_t yk_entry_value_size(cl_program program, cl_device_id device, const char *kernel,
                           const yk_signature *signature, size_t index);
