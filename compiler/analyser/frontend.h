// Turns OpenCL C into LLVM's IR, with every call inlined and the variables in registers. No other
// pass runs, so the IR has each access of the source, and owes nothing to undefined behaviour.
#pragma once

#include "base/text.h"
#include "compiler/analyser/common.h"

// The source is this process's standard input, which is a file. NULL, with the reason in `error`,
// if it cannot be read as the driver read it.
LLVMModuleRef yk_frontend_compile(const char *address_bits, const char *options, yk_text *error);
