#include "compiler/text/macros.h"

enum {
  MAX_DEPTH = 1024, // Of macros in each other's arguments.
  MAX_STEPS = 1 << 26
};

// What is still to be read, last first. A token without text ends the innermost active macro.
typedef struct input {
  yk_tokens pending;
  bool has_more; // From the expander's `read`.
} input;

typedef struct argument {
  yk_tokens written, expanded;
  bool is_expanded;
} argument;

typedef struct call {
  const yk_token *parameters, *body, *end; // The first is NULL if it takes none.
  size_t variadic;                         // That parameter's index, or SIZE_MAX.
  YK_ARRAY(argument) arguments;
} call;

static void expand(yk_expander *self, input *from, yk_tokens *output);

static void check_memory(yk_expander *self, bool has_memory) {
  if (!has_memory && self->status == YOKE_OK)
    self->status = YK_OUT_OF_MEMORY();
}

static void push(yk_expander *self, yk_tokens *tokens, yk_token token) {
  if (++self->steps > MAX_STEPS && self->status == YOKE_OK)
    self->status = YK_FAIL(YOKE_ERROR_BUILD, "macros expand to over %d tokens", MAX_STEPS);
  check_memory(self, self->status != YOKE_OK || YK_PUSH(*tokens, token));
}

static void push_reversed(yk_expander *self, yk_tokens *tokens, const yk_tokens *added) {
  for (size_t i = added->count; i--;)
    push(self, tokens, added->items[i]);
}

static bool next(yk_expander *self, input *from, yk_token *out_token) {
  while (self->status == YOKE_OK && from->pending.count) {
    *out_token = from->pending.items[--from->pending.count];
    if (out_token->text)
      return true;
    self->active.count--;
  }
  const yk_token *read = self->status == YOKE_OK && from->has_more ? self->read(self) : NULL;
  if (read)
    *out_token = *read;
  return read != NULL;
}

static bool is_active(const yk_expander *self, const yk_token *word) {
  YK_EACH (name, self->active)
    if (yk_tokens_equal(*name, word))
      return true;
  return false;
}

static call call_of(const yk_token *definition) {
  call made = {.body = definition + 1, .end = yk_line_end(definition), .variadic = SIZE_MAX};
  if (!yk_token_is(made.body, "(") || made.body->follows_space)
    return made;
  made.parameters = ++made.body;
  for (size_t index = 0; made.body < made.end && !yk_token_is(made.body++, ")");) {
    index += yk_token_is(made.body - 1, ",");
    made.variadic = yk_token_is(made.body - 1, "...") ? index : made.variadic;
  }
  return made;
}

static argument *argument_at(call *macro, size_t index) {
  return index < macro->arguments.count ? &macro->arguments.items[index] : NULL;
}

static argument *argument_named(call *macro, const yk_token *word) {
  if (!macro->parameters || word >= macro->end || !yk_token_is_word(word))
    return NULL;
  size_t index = 0;
  for (const yk_token *at = macro->parameters; at < macro->body; at++) {
    if (yk_tokens_equal(at, word))
      return argument_at(macro, index);
    index += yk_token_is(at, ",");
  }
  return yk_token_is(word, "__VA_ARGS__") ? argument_at(macro, macro->variadic) : NULL;
}

// Returns false if no parenthesis follows the macro's name.
static bool read_arguments(yk_expander *self, input *from, call *macro) {
  yk_token token;
  if (!next(self, from, &token))
    return false;
  if (!yk_token_is(&token, "(")) {
    push(self, &from->pending, token);
    return false;
  }
  check_memory(self, YK_PUSH(macro->arguments, (argument){0}));
  for (size_t depth = 1; next(self, from, &token);) {
    depth += (size_t)(yk_token_is(&token, "(") - yk_token_is(&token, ")"));
    if (!depth)
      break;
    token.is_final |= is_active(self, &token);
    if (depth == 1 && yk_token_is(&token, ",") && macro->arguments.count <= macro->variadic)
      check_memory(self, YK_PUSH(macro->arguments, (argument){0}));
    else
      push(self, &macro->arguments.items[macro->arguments.count - 1].written, token);
  }
  if (macro->arguments.count == macro->variadic)
    check_memory(self, YK_PUSH(macro->arguments, (argument){0}));
  return true;
}

static const yk_tokens *expanded(yk_expander *self, argument *own) {
  if (own->is_expanded)
    return &own->expanded;
  input from = {0};
  push_reversed(self, &from.pending, &own->written);
  if (++self->depth > MAX_DEPTH && self->status == YOKE_OK)
    self->status = YK_FAIL(YOKE_ERROR_BUILD, "macros are nested over %d deep", MAX_DEPTH);
  expand(self, &from, &own->expanded);
  self->depth--;
  own->is_expanded = true;
  return &own->expanded;
}

// Takes the text.
static yk_token make_token(yk_expander *self, yk_text *text) {
  if (!text->failed && YK_PUSH(self->spellings, text->bytes.items))
    return yk_token_of(text->bytes.items);
  check_memory(self, false);
  free(text->bytes.items);
  return yk_token_of("?");
}

static yk_token quote(yk_expander *self, const yk_tokens *tokens) {
  yk_text text = {0};
  yk_text_add(&text, "\"");
  YK_EACH (token, *tokens)
    yk_text_add(&text, "%s%.*s", token->follows_space && token > tokens->items ? " " : "",
                YK_SPELL(token));
  yk_text_add(&text, "\"");
  return make_token(self, &text);
}

static void paste(yk_expander *self, yk_token *left, const yk_token *right) {
  yk_text text = {0};
  yk_text_add(&text, "%.*s%.*s", YK_SPELL(left), YK_SPELL(right));
  bool follows_space = left->follows_space;
  *left = make_token(self, &text);
  left->follows_space = follows_space;
}

static void substitute(yk_expander *self, call *macro, const yk_token *first, const yk_token *end,
                       yk_tokens *output);

// Appends what the body's operand at `at` stands for, and returns its last token.
static const yk_token *add_operand(yk_expander *self, call *macro, const yk_token *at,
                                   yk_tokens *output) {
  argument *own = argument_named(macro, at), *rest = argument_at(macro, macro->variadic);
  const argument *quoted = yk_token_is(at, "#") ? argument_named(macro, at + 1) : NULL;
  if (quoted) {
    push(self, output, quote(self, &quoted->written));
    return at + 1;
  }
  if (rest && yk_token_is(at, "__VA_OPT__") && yk_token_is(at + 1, "(")) {
    const yk_token *close = yk_closing_parenthesis(at + 1);
    if (expanded(self, rest)->count)
      substitute(self, macro, at + 2, close, output);
    return close;
  }
  if (!own) {
    push(self, output, *at);
    return at;
  }
  bool is_pasted = yk_token_is(at - 1, "##") || yk_token_is(at + 1, "##");
  const yk_tokens *tokens = is_pasted ? &own->written : expanded(self, own);
  YK_EACH (token, *tokens)
    push(self, output, *token);
  return at;
}

static void substitute(yk_expander *self, call *macro, const yk_token *first, const yk_token *end,
                       yk_tokens *output) {
  size_t left = output->count; // Where the operand before a ## starts.
  for (const yk_token *at = first; at < end && self->status == YOKE_OK; at++) {
    bool pastes = yk_token_is(at, "##") && at > first && at + 1 < end;
    const yk_token *operand = at + pastes;
    size_t right = output->count;
    left = pastes ? left : right;
    at = add_operand(self, macro, operand, output);
    if (output->count > right)
      output->items[right].follows_space = operand->follows_space;
    if (!pastes || left == right)
      continue;
    // As in GNU C, `, ## __VA_ARGS__` pastes nothing, and drops the comma before an empty list.
    if (yk_token_is(operand - 2, ",") && argument_named(macro, operand)) {
      output->count -= output->count == right;
    } else if (output->count > right) {
      paste(self, &output->items[right - 1], &output->items[right]);
      memmove(output->items + right, output->items + right + 1,
              (--output->count - right) * sizeof(yk_token));
    }
  }
}

// Returns false if the name is no call of the macro.
static bool replace(yk_expander *self, input *from, const yk_token *name,
                    const yk_token *definition) {
  call macro = call_of(definition);
  if (macro.parameters && !read_arguments(self, from, &macro))
    return false;
  YK_SCOPED_FREE yk_tokens result = {0};
  substitute(self, &macro, macro.body, macro.end, &result);
  if (result.count)
    result.items->follows_space = name->follows_space;
  check_memory(self, YK_PUSH(self->active, definition));
  push(self, &from->pending, (yk_token){0});
  push_reversed(self, &from->pending, &result);
  YK_EACH (own, macro.arguments) {
    free(own->written.items);
    free(own->expanded.items);
  }
  free(macro.arguments.items);
  return true;
}

// Frees the input.
static void expand(yk_expander *self, input *from, yk_tokens *output) {
  for (yk_token token; next(self, from, &token);) {
    const yk_token *definition =
        !token.is_final && yk_token_is_word(&token) ? self->find(self, &token) : NULL;
    token.is_final |= definition && is_active(self, &token);
    if (!definition || token.is_final || !replace(self, from, &token, definition))
      push(self, output, token);
  }
  free(from->pending.items);
}

yoke_status yk_expand_macros(yk_expander *expander, yk_tokens *output) {
  expand(expander, &(input){.has_more = true}, output);
  return expander->status;
}

void yk_expander_destroy(yk_expander *expander) {
  YK_EACH (spelling, expander->spellings)
    free(*spelling);
  free(expander->spellings.items);
  free(expander->active.items);
}
