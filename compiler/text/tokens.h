// The preprocessing tokens of OpenCL C. Trigraphs, digraphs, line splices and comments are
// resolved.
#pragma once

#include "base/table.h"
#include "base/text.h"

typedef struct yk_token {
  const char *text; // Not ended by a NUL.
  uint32_t length;
  uint32_t start, end; // Its bytes in the text as it was written.
  bool follows_space;
  bool is_final; // It named a macro inside that macro's expansion, and so is never expanded.
} yk_token;

typedef YK_ARRAY(yk_token) yk_tokens;

// Every line ends in a token "\n", the last one too.
typedef struct yk_lexed {
  yk_tokens tokens;
  char *spellings;
  bool ends_in_comment;
} yk_lexed;

// Destroy the result even after a failure.
yoke_status yk_lex(const char *text, yk_lexed *out_lexed);
void yk_lexed_destroy(yk_lexed *lexed);

static inline yk_token yk_token_of(const char *text) {
  return (yk_token){.text = text, .length = (uint32_t)strlen(text)};
}

static inline bool yk_token_is(const yk_token *token, const char *text) {
  return *token->text == *text && strncmp(token->text, text, token->length) == 0 &&
         !text[token->length];
}

static inline bool yk_tokens_equal(const yk_token *a, const yk_token *b) {
  return a->length == b->length && memcmp(a->text, b->text, a->length) == 0;
}

static inline yk_key yk_token_key(const yk_token *token) {
  return yk_key_of(token->text, token->length);
}

// `choices` has a space between each two.
bool yk_token_is_among(const yk_token *token, const char *choices);
bool yk_token_contains(const yk_token *token, const char *choices);
bool yk_token_is_word(const yk_token *token);

// For "%.*s".
#define YK_SPELL(token) (int)(token)->length, (token)->text

// Appends the tokens with a space after each.
void yk_tokens_write(const yk_token *first, const yk_token *end, yk_text *text);

// The "\n" at or after `token`.
const yk_token *yk_line_end(const yk_token *token);

// The match of a "(", or the line's end if it has none. Any other token is its own.
const yk_token *yk_closing_parenthesis(const yk_token *open);

// The macro that a #pragma push_macro or pop_macro names. For any other line, its `text` is NULL.
yk_token yk_line_stacked_macro(const yk_token *line);

// Whether the line that starts here is a directive with one of these names.
static inline bool yk_line_is(const yk_token *line, const char *names) {
  return yk_token_is(line, "#") && yk_token_is_among(line + 1, names);
}

#define YK_EACH_LINE(line, lexed)                                                                  \
  for (const yk_token *(line) = (lexed).tokens.items;                                              \
       (line) < (lexed).tokens.items + (lexed).tokens.count; (line) = yk_line_end(line) + 1)

#define YK_OPENING_DIRECTIVES "if ifdef ifndef"
#define YK_ALTERNATIVE_DIRECTIVES "elif elifdef elifndef else"
#define YK_BRANCH_DIRECTIVES YK_OPENING_DIRECTIVES " " YK_ALTERNATIVE_DIRECTIVES

// The directive that ends the branch which `line` starts, or `end`. It counts the branches between.
const yk_token *yk_branch_end(const yk_token *line, const yk_token *end, size_t *branches);
