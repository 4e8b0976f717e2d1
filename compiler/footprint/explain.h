// Says in words what a footprint has.
#pragma once

#include "base/text.h"
#include "compiler/footprint/footprint.h"

// "a value that is read from memory at line 7", for the cause of an access that has no bounds.
const char *yk_cause_describe(const yk_footprint *footprint, yk_expression_id cause);

// Appends lines about each pointer's accesses, and about what keeps any launch whole.
void yk_footprint_explain(const yk_footprint *footprint, yk_text *text);
