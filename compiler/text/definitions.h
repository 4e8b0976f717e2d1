// What is known of a text's macros before any device has decided its conditions: every definition
// that each has had, and whether the last one surely holds.
#pragma once

#include "compiler/text/tokens.h"

// A branch of a conditional. What was done in it is sure until it ends.
typedef struct yk_branch {
  size_t depth, serial;
} yk_branch;

// Zeroed, it is empty.
typedef struct yk_definitions {
  yk_table macros;                // By name, a record of each one's history.
  YK_ARRAY(size_t) open_branches; // Their serials.
  size_t serial;

  // Macros on which a header's name depends. The text records which of their definitions holds.
  yk_table watched;
  bool watches_more; // Some were added after their definitions, so the text must be written again.
} yk_definitions;

// Forgets all but the watched macros.
void yk_definitions_reset(yk_definitions *definitions);
void yk_definitions_destroy(yk_definitions *definitions);

bool yk_branch_open(yk_definitions *definitions);
void yk_branch_close(yk_definitions *definitions);
yk_branch yk_branch_current(const yk_definitions *definitions);
bool yk_branch_is_open(const yk_definitions *definitions, yk_branch branch);

// Heeds a line that changes a macro, and writes what must follow it if the macro is watched.
yoke_status yk_definitions_note(yk_definitions *definitions, const yk_token *line, yk_text *output);
bool yk_definitions_surely_have(const yk_definitions *definitions, const yk_token *name);

// Whether the word is the last `x` of a definition like `HAS(x) __has_include(x)`.
bool yk_is_passed_to_has_include(const yk_token *definition, const yk_token *word);

// Whether the macro has had such a definition, and none that does more with its argument.
bool yk_definitions_wrap_has_include(const yk_definitions *definitions, const yk_token *name);

// Calls `visit` for each header name that the tokens may expand to, with a condition for #if that
// holds when they do. `file` is the value of __FILE__.
typedef yoke_status yk_name_visitor(void *context, const yk_token *name, const char *condition);
yoke_status yk_definitions_each_name(yk_definitions *definitions, const yk_token *first,
                                     const yk_token *end, const yk_token *file,
                                     yk_name_visitor *visit, void *context);
