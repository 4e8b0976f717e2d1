// What the kernels of a preprocessed program may do, with all that they call, that no driver tells.
// Where the scope of a name is in doubt, the answers err on the safe side.
#pragma once

#include "compiler/text/preprocessor.h"
#include "compiler/text/variables.h"

typedef struct yk_effects {
  size_t alignment;             // The most that an access through a pointer to a buffer assumes.
  const yk_token *variable;     // One that outlasts a launch and may be written, or NULL.
  const yk_token *local_callee; // A called kernel that has `local` variables, or NULL.
  bool prints;
} yk_effects;

typedef struct yk_analysis {
  const yk_preprocessor *preprocessor;
  yk_outline outline;
  yk_types types;
  yk_variables variables;
  yk_table symbols;
  yk_effects implicit;   // Of C++ operators, which are called without being named.
  yk_effects everything; // Of the whole program.
  bool failed;           // Memory has run out.
} yk_analysis;

// It borrows the preprocessor, which has been run. Destroy it even after a failure.
yoke_status yk_analysis_init(yk_analysis *analysis, const yk_preprocessor *preprocessor);
void yk_analysis_destroy(yk_analysis *analysis);

typedef struct yk_kernel_text {
  // NULL if it was not found, as when a driver's own macro makes its name.
  const yk_declaration *definition;
  const yk_token *parameters;                    // Also NULL if it is defined in the style of K&R.
  YK_ARRAY(const yk_declaration *) declarations; // The definition too. The analysis owns them.
  bool has_locals;
  bool resists_macro; // Its first declaration does not have the form `name(prototype)`.
  yk_effects effects; // Apart from the types of its own parameters.
} yk_kernel_text;

yk_kernel_text yk_analysis_kernel(const yk_analysis *analysis, const char *name);
