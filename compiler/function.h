// Opens one of a build's kernels, or its entry kernel, with what its signature says of it.
#pragma once

#include "compiler/signature.h"
#include "devices/function.h"

// `program` may be NULL for a direct kernel, which then has no handle until
// yk_function_open_direct.
yoke_status yk_function_create(cl_program program, const yk_context *context, const char *name,
                               const yk_signature *signature, yk_function **out_function);
yoke_status yk_function_open_direct(yk_function *function, cl_program program,
                                    const yk_signature *signature);
