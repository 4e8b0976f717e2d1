// Which of an image's bytes a call touches. Its pixels lie in rows, with no gaps.
#pragma once

#include "compiler/analyser/values.h"

// Sets the offset and the size of an access by read_image or write_image, and adds to its guard.
void yk_image_locate(yk_kernel_values *self, LLVMValueRef value, yk_kernel_access *access);
