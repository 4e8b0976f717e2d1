// Turns OpenCL C into LLVM's IR, with every call inlined and the variables in registers. No other
// pass runs, so the IR has each access of the source, and owes nothing to undefined behaviour.
#pragma once

#include "base/text.h"
#include "compiler/analyser/common.h"

typedef YK_ARRAY(char *) yk_kernel_names;

// The source is this process's standard input, which is a file. NULL, with the reason in `error`,
// if it cannot be read as the driver read it. The kernels that would take too long to inline are
// left out, and named in `too_large`.
LLVMModuleRef yk_frontend_compile(const char *address_bits, const char *options,
                                  yk_kernel_names *too_large, yk_text *error);

// The size of all the variables of a kernel of such a module, and of the functions that it calls.
uint64_t yk_frontend_private_bytes(LLVMValueRef kernel);
