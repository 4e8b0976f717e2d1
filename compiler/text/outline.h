// The declarations in preprocessed tokens. They are ones that a compiler has accepted, with a "\n"
// before and after them. Where the grammar is in doubt, nothing fails and nothing is read past
// those.
#pragma once

#include "compiler/text/tokens.h"

#define YK_TAG_WORDS "struct union enum class"
#define YK_TYPEOF_WORDS "typeof __typeof __typeof__ decltype"

// What follows a token, or the whole group if the token is an opening bracket.
const yk_token *yk_after(const yk_token *token);

// What follows `struct TAG`, with its attributes, bases and members.
const yk_token *yk_after_tag(const yk_token *at);

// What follows a template's arguments, from their `<`.
const yk_token *yk_after_angles(const yk_token *token);

// Whether it is a word like __attribute__ or typeof, whose parentheses hold no parameters.
bool yk_is_annotation(const yk_token *token);
const yk_token *yk_after_annotations(const yk_token *at);

// Whether it is a keyword that stands among a declaration's types and qualifiers.
bool yk_is_specifier(const yk_token *token);

typedef struct yk_declaration {
  const yk_token *first, *end;
  const yk_token *body; // The brace of a function's definition, or NULL.
  bool is_template, is_operator, is_typedef;
  size_t scope; // One more than an index in the outline's `scopes`, or 0.
} yk_declaration;

yk_declaration yk_declaration_at(const yk_token *first);

// One of the names that a declaration declares. Zeroed, it stands before the first.
typedef struct yk_declarator {
  const yk_token *specifiers_end; // The declaration's tokens before this apply to all its names.
  const yk_token *first, *end;    // Its own, without an initializer.
  const yk_token *name;           // NULL if there is none.
  const yk_token *star;           // The last one, if it is a pointer or a reference.
  const yk_token *parameters;     // The parenthesis, if it is a function.
  size_t dimensions;
} yk_declarator;

bool yk_declarator_next(const yk_declaration *declaration, yk_declarator *declarator);

// A function's parameter. Its `first` is NULL if there are too few, or `parameters` is NULL.
yk_declaration yk_parameter_at(const yk_token *parameters, size_t index);

// A namespace, or the braces of `extern "C"`.
typedef struct yk_scope {
  const yk_token *first, *brace;
  size_t parent;
} yk_scope;

typedef struct yk_outline {
  YK_ARRAY(yk_declaration) declarations; // Those outside functions and structs.
  YK_ARRAY(yk_scope) scopes;
} yk_outline;

// Destroy the result even after a failure.
yoke_status yk_outline_read(const yk_tokens *tokens, yk_outline *out_outline);
void yk_outline_destroy(yk_outline *outline);
