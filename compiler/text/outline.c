#include "compiler/text/outline.h"

static bool is_end(const yk_token *token) {
  return *token->text == '\n';
}

const yk_token *yk_after(const yk_token *token) {
  for (ptrdiff_t depth = 0; !is_end(token);) {
    char first = *token++->text;
    depth += (first == '(' || first == '[' || first == '{') -
             (first == ')' || first == ']' || first == '}');
    if (depth <= 0)
      break;
  }
  return token;
}

bool yk_is_annotation(const yk_token *token) {
  return yk_token_is_among(token, "__attribute__ __attribute __declspec _Alignas alignas _Atomic "
                                  "asm __asm __asm__ " YK_TYPEOF_WORDS) &&
         yk_token_is(token + 1, "(");
}

const yk_token *yk_after_annotations(const yk_token *at) {
  while (yk_is_annotation(at))
    at = yk_after(at + 1);
  return at;
}

bool yk_is_specifier(const yk_token *token) {
  return yk_token_is_among(
      token,
      "const __const constexpr volatile __volatile__ restrict __restrict __restrict__ static "
      "extern typedef inline kernel __kernel global __global constant __constant local "
      "__local private __private generic __generic void char short int long signed unsigned "
      "float double half bool typename __extension__ " YK_TAG_WORDS);
}

const yk_token *yk_after_angles(const yk_token *token) {
  for (ptrdiff_t depth = 0; !is_end(token) && !yk_token_is(token, ";");) {
    depth += yk_token_is(token, "<") - yk_token_is(token, ">") - 2 * yk_token_is(token, ">>");
    token = yk_after(token);
    if (depth <= 0)
      break;
  }
  return token;
}

// The body, if the names in a definition like `f(a) int a; {` open here.
static const yk_token *old_style_body(const yk_token *at) {
  if (!yk_token_is(at, "(") || !yk_token_is_word(at = yk_after_annotations(yk_after(at))))
    return NULL;
  while (!is_end(at) && !yk_token_is(at, "}") &&
         !(yk_token_is(at, "{") && yk_token_is_among(at - 1, "; )")))
    at = yk_after(at);
  return yk_token_is(at, "{") && yk_token_is(at - 1, ";") ? at : NULL;
}

yk_declaration yk_declaration_at(const yk_token *first) {
  yk_declaration found = {.first = first};
  bool has_parameters = false, has_initializer = false;
  const yk_token *at = first;
  while (!is_end(at) && !yk_token_is_among(at, "; }")) {
    bool opens_body =
        yk_token_is(at, "{") && (found.is_operator || (has_parameters && !has_initializer));
    if ((found.body = opens_body ? at : has_initializer ? NULL : old_style_body(at))) {
      found.end = yk_after(found.body);
      return found;
    }
    bool opens_template = yk_token_is(at, "template") && yk_token_is(at + 1, "<");
    found.is_template |= opens_template;
    found.is_typedef |=
        yk_token_is(at, "typedef") || (yk_token_is(at, "using") && yk_token_is_word(at + 1) &&
                                       !yk_is_specifier(at - 1) && yk_token_is(at + 2, "="));
    found.is_operator |= yk_token_is(at, "operator") && !has_initializer;
    has_parameters |= yk_token_is(at, "(");
    has_initializer |= yk_token_is(at, "=");
    at = opens_template ? yk_after_angles(at + 1) : yk_after(at + yk_is_annotation(at));
  }
  found.end = at;
  return found;
}

const yk_token *yk_after_tag(const yk_token *at) {
  while (yk_token_is_among(at, YK_TAG_WORDS))
    at = yk_after_annotations(at + 1);
  at += yk_token_is_word(at);
  at += yk_token_is(at, "final") && yk_token_is_among(at + 1, ": {");
  if (yk_token_is(at, ":"))
    while (!is_end(at) && !yk_token_is_among(at, "{ ;"))
      at = yk_after(at);
  return yk_token_is(at, "{") ? yk_after(at) : at;
}

static bool is_attribute_list(const yk_token *at) {
  return yk_token_is(at, "[") && yk_token_is(at + 1, "[");
}

// As in `(*p)[4]`, the parentheses may only group a declarator.
static bool is_grouping(const yk_declarator *declarator, const yk_token *at) {
  const yk_token *next = yk_after(at);
  return !declarator->parameters && (!declarator->name || yk_token_is_among(at + 1, "* & ^") ||
                                     (yk_token_is_among(next, "( [") && !is_attribute_list(next)));
}

static const yk_token *read_part(yk_declarator *declarator, const yk_token *at) {
  bool is_past_name = declarator->parameters || declarator->dimensions;
  if (yk_is_annotation(at))
    return yk_after(at + 1);
  if (yk_token_is_among(at, YK_TAG_WORDS))
    return yk_after_tag(at);
  if (yk_token_is(at, "<"))
    return yk_after_angles(at);
  if (yk_token_is(at, "(") && is_grouping(declarator, at))
    return at + 1;
  // In C++, `T x(1)` is a variable.
  if (yk_token_is(at, "(") && !is_past_name &&
      (yk_token_is_word(at + 1) || *at[1].text == ')' || *at[1].text == '[' || *at[1].text == ':'))
    declarator->parameters = at;
  declarator->dimensions += yk_token_is(at, "[") && !is_attribute_list(at);
  if (!is_past_name && yk_token_is_among(at, "* & && ^")) {
    declarator->star = at;
    declarator->name = NULL;
    declarator->specifiers_end = declarator->specifiers_end ? declarator->specifiers_end : at;
  }
  if (!is_past_name && yk_token_is_word(at) && !yk_is_specifier(at))
    declarator->name = at;
  return yk_after(at);
}

bool yk_declarator_next(const yk_declaration *declaration, yk_declarator *declarator) {
  const yk_token *end = declaration->body ? declaration->body : declaration->end;
  const yk_token *at = declarator->end ? declarator->end : declaration->first;
  if (declarator->end) {
    while (at < end && !yk_token_is(at, ","))
      at = yk_after(at);
    at = declaration->body ? end : at + 1;
  }
  if (at >= end)
    return false;
  *declarator = (yk_declarator){.specifiers_end = declarator->specifiers_end, .first = at};
  while (at < end && !yk_token_is_among(at, ", ="))
    at = read_part(declarator, at);
  declarator->end = YK_MIN(at, end);
  if (!declarator->specifiers_end)
    declarator->specifiers_end = declarator->name ? declarator->name : declarator->end;
  declarator->first = YK_MAX(declarator->first, declarator->specifiers_end);
  return true;
}

yk_declaration yk_parameter_at(const yk_token *parameters, size_t index) {
  if (!parameters)
    return (yk_declaration){0};
  const yk_token *close = yk_after(parameters) - 1, *first = parameters + 1;
  for (const yk_token *at = first; at <= close;) {
    if (at == close || yk_token_is(at, ",")) {
      if (!index--)
        return (yk_declaration){.first = first, .end = at};
      first = at + 1;
    }
    at = yk_token_is(at, "<") ? yk_after_angles(at) : yk_after(at);
  }
  return (yk_declaration){0};
}

// The brace, if a scope opens here.
static const yk_token *scope_brace(const yk_token *at) {
  if (yk_token_is(at, "extern") && *at[1].text == '"')
    return yk_token_is(at + 2, "{") ? at + 2 : NULL;
  at += yk_token_is(at, "inline");
  if (!yk_token_is(at, "namespace"))
    return NULL;
  while (yk_token_is_word(at) || yk_token_is(at, "::"))
    at++;
  return yk_token_is(at, "{") ? at : NULL;
}

yoke_status yk_outline_read(const yk_tokens *tokens, yk_outline *out_outline) {
  *out_outline = (yk_outline){0};
  size_t scope = 0;
  for (const yk_token *at = tokens->items + 1; !is_end(at);) {
    const yk_token *brace = scope_brace(at);
    if (brace) {
      if (!YK_PUSH(out_outline->scopes, (yk_scope){at, brace, scope}))
        return YK_OUT_OF_MEMORY();
      scope = out_outline->scopes.count;
      at = brace + 1;
    } else if (yk_token_is_among(at, "; }")) {
      scope = scope && yk_token_is(at, "}") ? out_outline->scopes.items[scope - 1].parent : scope;
      at++;
    } else {
      yk_declaration declaration = yk_declaration_at(at);
      declaration.scope = scope;
      if (!YK_PUSH(out_outline->declarations, declaration))
        return YK_OUT_OF_MEMORY();
      at = declaration.end;
    }
  }
  return YOKE_OK;
}

void yk_outline_destroy(yk_outline *outline) {
  free(outline->declarations.items);
  free(outline->scopes.items);
}
