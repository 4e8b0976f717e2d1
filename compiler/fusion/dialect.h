// Which kernels can be built together, and with which options.
#pragma once

#include "compiler/text/preprocessor.h"

typedef struct yk_dialect {
  yk_key key;      // Of all that may change a result. Kernels with the same one fuse. 0 suits any.
  int version;     // Orders the versions of OpenCL C. A later one builds the others' text too.
  yk_text options; // That the latest version among a fused kernel's members gives to all of them.
} yk_dialect;

// Fails, with the reason, for options under which no kernel can be a member.
yoke_status yk_dialect_read(const yk_preprocessor *source, yk_key source_key,
                            yk_dialect *out_dialect);

static inline bool yk_dialects_agree(const yk_dialect *one, const yk_dialect *other) {
  return !one->key.high || !other->key.high || memcmp(&one->key, &other->key, sizeof(yk_key)) == 0;
}
