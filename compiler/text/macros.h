// The expansion of macros, as C's preprocessor does it.
#pragma once

#include "compiler/text/tokens.h"

// A definition is the token of the macro's name in its #define line.
typedef struct yk_expander {
  // The definition that holds for a word, or NULL.
  const yk_token *(*find)(struct yk_expander *expander, const yk_token *word);
  // The next token of the input, or NULL at its end.
  const yk_token *(*read)(struct yk_expander *expander);

  YK_ARRAY(char *) spellings; // Of the tokens that # and ## have made.
  YK_ARRAY(const yk_token *) active;
  size_t depth, steps;
  yoke_status status;
} yk_expander;

// Appends the whole input, expanded. The tokens last as long as the expander and their lines.
yoke_status yk_expand_macros(yk_expander *expander, yk_tokens *output);
void yk_expander_destroy(yk_expander *expander);
