// Finds the variables that outlast a launch and that some code may write.
#pragma once

#include "compiler/text/types.h"

// By name, a record that is an array of those that have it.
typedef yk_table yk_variables;

// Clear the result even after a failure.
yoke_status yk_variables_read(const yk_outline *outline, const yk_types *types, bool is_cpp,
                              yk_variables *out_variables);

// Whether this very token declares such a variable.
bool yk_variables_has_written(const yk_variables *variables, const yk_token *name);

// True only if the name surely stands for a parameter or a local variable of the function.
bool yk_is_shadowed(const yk_declaration *function, const yk_token *name);

// The declaration inside braces that this specifier belongs to. Its `first` is NULL if the
// specifier is part of a cast or of a parameter.
yk_declaration yk_inner_declaration(const yk_token *specifier);
