// What is known of a program's kernels, from the driver and from the text.
//
// Signatures are JSON, so that they can be cached beside a binary, which need not describe itself:
//   {"KERNEL": {"symbol", "unit", "attributes", "required": [x, y, z], "has_locals",
//               "limits": [4 numbers], "prints", "lockstep", "text", "outcomes", "refusal",
//               "parameters": [{"name", "type", "plain", "space", "qualifiers", "scalar",
//                               "alignment"}]}}
#pragma once

#include "compiler/text/analysis.h"
#include "devices/opencl.h"

#include <jansson.h>
#include <yoke_image.h>

// The strings here are owned by the signatures, but for `scalar`, which is a literal.
typedef struct yk_parameter {
  const char *name, *type;
  const char *plain;   // The type, but OpenCL C's own name for a typedef of an image or a sampler.
  const char *space;   // "global", "constant", "local", "private", "image" or "unsupported".
  uint32_t qualifiers; // yoke_qualifier bits.
  yoke_image_type image_type;
  const char *scalar; // See yk_formal.
  size_t alignment;   // That the kernel may assume of a buffer.
  size_t size;        // Of a value of one of OpenCL C's own types, and otherwise 0.
} yk_parameter;

// As the driver reports them.
typedef struct yk_kernel_limits {
  size_t group_size, group_multiple;
  cl_ulong local_bytes, private_bytes;
} yk_kernel_limits;

yoke_status yk_kernel_limits_read(cl_kernel kernel, cl_device_id device,
                                  yk_kernel_limits *out_limits);

typedef struct yk_signature {
  const char *symbol; // Its name after the driver's macros.
  const char *attributes;
  size_t unit;             // That defines it.
  bool is_direct;          // It is launched with no entry kernel. This is for its user to set.
  const char *refusal;     // Why it must not be launched, or NULL.
  size_t required[3];      // reqd_work_group_size, or zeros.
  yk_kernel_limits limits; // Of the kernel itself, and not of its entry kernel.
  bool prints;
  bool may_need_lockstep; // It has local memory, and its program has something volatile.
  const char *text_hash;  // Of its program, as the preprocessor left it.
  bool has_locals;        // Kernel-scope `local` variables.
  size_t parameter_count;
  const json_t *parameters;
} yk_signature;

// `program` was built from the analysed units with -cl-kernel-arg-info. `shares_callees_locals` is
// for YK_QUIRK_LOCAL_NAMES.
yoke_status yk_signatures_read(cl_program program, cl_device_id device, const yk_analysis *analyses,
                               size_t unit_count, bool shares_callees_locals,
                               json_t **out_signatures);

// For YK_QUIRK_DUMMY_PARAMETER: writes what goes before the source to give each kernel of `program`
// a parameter if it has none. yk_signatures_read leaves those out.
yoke_status yk_signatures_write_dummies(cl_program program, yk_text *source);

// Those of the first unit's conditions: see yk_preprocessor_write_decided. NULL with no kernels.
const char *yk_signatures_outcomes(json_t *signatures);

// Whether some kernel takes an image or a sampler whose type is a typedef.
bool yk_signatures_have_opaque_typedefs(json_t *signatures);

// False if there is no such kernel.
bool yk_signature_find(const json_t *signatures, const char *kernel, yk_signature *out_signature);
yk_parameter yk_signature_parameter(const yk_signature *signature, size_t index);
