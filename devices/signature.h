// Kernels' parameters, and the entry kernels that are generated from them.
//
// A sub-buffer cannot start at any byte, so yoke launches no kernel directly. Its entry kernel
// takes each pointer as an allocation and a signed offset, adds them and calls the kernel.
//
// Signatures are JSON, so that they can be cached beside a binary, which need not describe itself:
//   {"KERNEL": {"required": [x, y, z], "has_locals": false, "is_labelled": false,
//               "parameters": [{"name", "type", "space", "const", "restrict"}]}}
#ifndef YOKE_DEVICES_SIGNATURE_H
#define YOKE_DEVICES_SIGNATURE_H

#include "base/text.h"
#include "devices/opencl.h"

#include <jansson.h>

#define YK_ENTRY_PREFIX "yoke_entry_"

typedef struct yk_parameter {
  const char *name, *type; // Owned by the signatures.
  const char *space;       // "global", "constant", "local", "private" or "unsupported".
  int is_const, is_restrict;
} yk_parameter;

typedef struct yk_signature {
  size_t required[3]; // reqd_work_group_size, or zeros.
  bool has_locals;    // Kernel-scope `local` variables.
  size_t parameter_count;
  const json_t *parameters;
} yk_signature;

// `program` was built from source with -cl-kernel-arg-info.
yoke_status yk_signatures_read(cl_program program, cl_device_id device, json_t **out_signatures);

// For YK_QUIRK_DUMMY_PARAMETER: writes what goes before the source to give each kernel of `program`
// a parameter if it has none. yk_signatures_read leaves those out.
yoke_status yk_signatures_write_dummies(cl_program program, yk_text *source);

// False if there is no such kernel.
bool yk_signature_find(const json_t *signatures, const char *kernel, yk_signature *out_signature);
yk_parameter yk_signature_parameter(const yk_signature *signature, size_t index);

// For YK_QUIRK_LOCAL_NAMES: chooses whether a kernel gets a label, and writes what goes before the
// source for those that do.
bool yk_signature_set_labelled(json_t *signature, bool is_labelled);
void yk_signatures_write_labels(json_t *signatures, yk_text *source);

// Appends the entry kernels, and kernels that reveal the sizes of the program's own types.
void yk_signatures_write_entries(json_t *signatures, yk_text *source);

// The scalar type of one of OpenCL C's own types or of a pointer to one, or NULL.
const char *yk_type_scalar(const char *type);

// The alignment of what a pointer type points to, or 1 unless that is one of OpenCL C's own types.
size_t yk_pointee_alignment(const char *type);

// The size of a by-value parameter's type in a program that has those kernels, or 0 if unknown.
size_t yk_type_size(cl_program program, cl_device_id device, const char *type);

#endif
