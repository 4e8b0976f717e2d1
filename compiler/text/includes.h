// Makes a source final, by writing its headers into it.
//
// Its conditions stay, for each device's compiler to decide. So every header that a branch may
// include is written there, and what would be an error becomes an #error in that branch.
#pragma once

#include "base/text.h"

#include <yoke_program.h>

// A build of the resulting text and options reads none of the application's files. The caller frees
// both, even after a failure.
yoke_status yk_includes_resolve(const yoke_source *given, yk_text *out_text, yk_text *out_options);
