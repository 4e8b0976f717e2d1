// The results of OpenCL's built-in functions on integers.
#pragma once

#include "compiler/analyser/values.h"

// YK_NONE for any other call.
yk_expression_id yk_builtin_value(yk_kernel_values *self, LLVMValueRef value, unsigned lane);

// The width, height, depth or pixel size of the image that a parameter is, in 64 bits.
yk_expression_id yk_image_size(yk_kernel_values *self, size_t parameter, unsigned which);
