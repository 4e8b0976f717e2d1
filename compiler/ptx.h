// Inline PTX for a target that NVIDIA's OpenCL compiler cannot be asked for.
//
// A line that starts with `//sm_90a ` passes the compiler as a comment. Its PTX is then built once
// more, as a binary, without the marks and for that target.
#pragma once

#include "base/text.h"

// Leaves the zeroed `out_text` empty if there is no mark. It fails if there is one and the card is
// of another generation.
yoke_status yk_ptx_retarget(const char *ptx, yk_text *out_text);
