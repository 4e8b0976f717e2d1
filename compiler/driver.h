// Has a device's own compiler build a source or a binary. Each of these blocks.
#pragma once

#include "compiler/source.h"
#include "devices/context.h"

// The result of the latest build, which the next replaces. It starts zeroed but for the context.
typedef struct yk_executable {
  yk_context *context;
  cl_program handle;
} yk_executable;

void yk_executable_clear(yk_executable *executable);

// `options` come after each unit's own. A failure's message is the compiler's log.
yoke_status yk_executable_build(yk_executable *executable, const yk_source *source,
                                const char *options);
yoke_status yk_executable_load(yk_executable *executable, const unsigned char *binary, size_t size,
                               const char *options);

// Only finds the errors that the units have by themselves.
yoke_status yk_executable_check(yk_context *context, const yk_source *source);

// Builds NVIDIA's binary again if it has instructions for another target: see ptx.h.
yoke_status yk_executable_retarget(yk_executable *executable, const char *options);

// The caller frees these, even after a failure. A NUL follows the binary.
yoke_status yk_executable_binary(const yk_executable *executable, unsigned char **out_binary,
                                 size_t *out_size);
yoke_status yk_executable_log(const yk_executable *executable, char **out_log);
