#include "compiler/fusion/member.h"

#include "compiler/fusion/grid_stride.h"

#include <stdio.h>

#define SPACES "global __global constant __constant local __local"

typedef struct member_reader {
  yk_preprocessor preprocessor;
  yk_outline outline;
  yk_member *member;
  char prefix[sizeof YK_RESERVED + YK_KEY_TEXT_BYTES];
  yk_table names;     // That the source declares outside its functions.
  yk_table own_names; // Of the kernel's variables that leave its body.
  yk_table declared;  // Words of the kernel so far that stand where a name may be declared.
  yk_table pointers;  // By name: the indices of the parameters that are only subscripted.
  size_t directive;   // The next one.
  yk_grid_stride loop;
  bool is_in_body, is_out_of_memory;
} member_reader;

static void destroy_reader(member_reader *self) {
  yk_table_clear(&self->names);
  yk_table_clear(&self->own_names);
  yk_table_clear(&self->declared);
  yk_table_clear(&self->pointers);
  yk_outline_destroy(&self->outline);
  yk_preprocessor_destroy(&self->preprocessor);
  yk_member_destroy(self->member);
}

static void add_name(member_reader *self, yk_table *table, const yk_token *name, size_t index) {
  if (name && yk_token_is_word(name))
    self->is_out_of_memory |=
        !yk_table_set(table, yk_token_key(name), (yk_table_value){.index = index});
}

static const yk_token *find(const yk_token *first, const yk_token *end, const char *choices) {
  while (first < end && !yk_token_is_among(first, choices))
    first++;
  return first < end ? first : NULL;
}

static bool is_kernel(const yk_declaration *declaration) {
  return find(declaration->first, declaration->body ? declaration->body : declaration->end,
              "kernel __kernel");
}

// ---- Names

static void add_tags(member_reader *self, const yk_token *at, const yk_token *end) {
  for (; (at = find(at, end, "struct union enum")); at++) {
    const yk_token *tag = yk_after_annotations(at + 1), *brace = tag + yk_token_is_word(tag);
    add_name(self, &self->names, tag, 0);
    if (!yk_token_is(at, "enum") || !yk_token_is(brace, "{"))
      continue;
    for (const yk_token *own = brace + 1, *close = yk_after(brace); own < close;
         own = yk_after(own))
      if (yk_token_is_among(own - 1, "{ ,"))
        add_name(self, &self->names, own, 0);
  }
}

static void collect_names(member_reader *self) {
  YK_EACH (declaration, self->outline.declarations) {
    if (is_kernel(declaration))
      continue;
    for (yk_declarator own = {0}; yk_declarator_next(declaration, &own);)
      add_name(self, &self->names, own.name, 0);
    add_tags(self, declaration->first, declaration->body ? declaration->body : declaration->end);
  }
}

// ---- Writing

// Another pragma has been refused, or is harmless, or is written first.
static void write_pragma(const yk_token *line, yk_text *text) {
  const yk_token *end = yk_line_end(line);
  bool has_macros = false;
  for (const yk_token *at = line + 3; at < end; at++)
    has_macros |= yk_token_is_word(at);
  if (yk_line_is(line, "pragma") &&
      (yk_token_is_among(line + 2, "unroll nounroll") ? !has_macros
                                                      : find(line, end, "FP_CONTRACT") != NULL)) {
    yk_text_add(text, "\n");
    yk_tokens_write(line, end, text);
    yk_text_add(text, "\n");
  }
}

// Passes the directives before the token. `text` is NULL where they are left out.
static void pass_directives(member_reader *self, const yk_token *token, yk_text *text) {
  const yk_preprocessor *source = &self->preprocessor;
  for (; self->directive < source->directives.count &&
         source->tokens.items + source->directives.items[self->directive].tokens_before <= token;
       self->directive++)
    if (text)
      write_pragma(source->directives.items[self->directive].line, text);
}

static bool is_field(const yk_token *token) {
  return yk_token_is_among(token - 1, ". ->");
}

static void write_word(member_reader *self, const yk_token *at, yk_text *text) {
  yk_key key = yk_token_key(at);
  if (yk_table_find(&self->own_names, key) && !is_field(at))
    yk_text_add(text, YK_OWN "(%.*s) ", YK_SPELL(at));
  else if (yk_table_find(&self->names, key) && !is_field(at))
    yk_text_add(text, "%s%.*s ", self->prefix, YK_SPELL(at));
  else if (self->is_in_body && yk_token_is(at, "return"))
    yk_text_add(text, "goto " YK_OWN "(end) ");
  else if (self->is_in_body && yk_token_is_among(at, YK_ASKED) && yk_token_is(at + 1, "("))
    yk_text_add(text, YK_ASK "%.*s ", YK_SPELL(at));
  else
    yk_text_add(text, "%.*s ", YK_SPELL(at));
  bool is_asked = self->is_in_body && yk_token_is(at + 1, "(") && yk_token_is(at + 3, ")");
  self->member->needs_its_size |=
      yk_token_is(at, "get_global_linear_id") ||
      (yk_token_is_among(at, "get_global_size get_num_groups") && !is_asked);
  self->member->resists_coarsening |=
      yk_token_is_among(at, "asm __asm __asm__") ||
      yk_token_contains(at, "barrier __builtin __nv") ||
      (yk_token_is_among(at, "get_global_id get_group_id") && !is_asked);
}

static void write_tokens(member_reader *self, const yk_token *at, const yk_token *end,
                         yk_text *text) {
  for (; at < end; at++) {
    pass_directives(self, at, text);
    if (!yk_token_is_word(at)) {
      yk_text_add(text, "%.*s%c", YK_SPELL(at), yk_token_is_among(at, "; { }") ? '\n' : ' ');
      continue;
    }
    write_word(self, at, text);
    const yk_table_value *pointer =
        self->is_in_body && !is_field(at) ? yk_table_find(&self->pointers, yk_token_key(at)) : NULL;
    if (pointer) {
      const yk_token *close = yk_after(at + 1) - 1;
      yk_text_add(text, "[" YK_AT "%zu((", pointer->index);
      write_tokens(self, at + 2, close, text);
      yk_text_add(text, "))] ");
      at = close;
    }
  }
}

// ---- The kernel

// Whether each use names a whole element, and takes no address.
static bool is_only_subscripted(const yk_token *at, const yk_token *end, const yk_token *name) {
  for (; at < end; at++) {
    if (!yk_tokens_equal(at, name) || is_field(at))
      continue;
    const yk_token *before = at - 1, *after = yk_after(at + 1);
    while (yk_token_is(before, "("))
      before--;
    while (yk_token_is(after, ")"))
      after++;
    bool is_declared = yk_token_is_word(at - 1) && !yk_token_is_among(at - 1, "else do");
    if (is_declared || !yk_token_is(at + 1, "[") || yk_token_is(before, "&") ||
        yk_token_is_among(after, ". [ ->"))
      return false;
  }
  return true;
}

// `uses` is the rest of the kernel after the pointer's declaration, from `first` to its name.
static void read_element(member_reader *self, const yk_token *first, yk_declarator pointer,
                         yk_declaration uses, size_t index) {
  yk_member_parameter *own = &self->member->parameters[index];
  if (!pointer.star || find(first, pointer.name, "volatile") ||
      !is_only_subscripted(uses.first, uses.end, pointer.name))
    return;
  write_word(self, pointer.name, &own->subscripted);
  for (const yk_token *at = first; at < pointer.star; at++)
    if (!yk_token_is_among(at, SPACES " const"))
      write_tokens(self, at, at + 1, &own->element);
  add_name(self, &self->pointers, pointer.name, index);
}

static yoke_status read_parameter(member_reader *self, const yk_declaration *kernel,
                                  yk_declaration parameter, size_t index) {
  yk_member_parameter *own = &self->member->parameters[index];
  yk_declarator declarator = {0};
  if (!yk_declarator_next(&parameter, &declarator) || !declarator.name ||
      find(parameter.first, parameter.end, "( [ {"))
    return YK_FAIL(YOKE_ERROR_BUILD, "parameter %zu has an unusual declaration", index);
  write_word(self, declarator.name, &own->name);
  for (const yk_token *at = parameter.first; at < parameter.end; at++)
    if (!yk_token_is_among(at, "restrict __restrict __restrict__ private __private"))
      write_tokens(self, at, at + 1, &own->declaration);
  read_element(self, parameter.first, declarator,
               (yk_declaration){kernel->body, .end = kernel->end}, index);
  return YOKE_OK;
}

static size_t count_uses(const yk_token *at, const yk_token *end, const yk_token *name) {
  size_t count = 0;
  for (; at < end; at++)
    count += yk_tokens_equal(at, name);
  return count;
}

// Array libraries write `global T *x = (global T *)((global char *)base + offset);`, and have no
// other use of `base`.
static bool write_alias(member_reader *self, const yk_declaration *kernel,
                        const yk_token *parameters, const yk_token *first, const yk_token *end) {
  const yk_token *equals = find(first, end, "="), *base = end - 5;
  if (!equals || !yk_token_is_among(first, "global __global const") || base < equals + 2 ||
      !yk_token_is(equals - 2, "*") || !yk_token_is(base + 1, "+") || !yk_token_is(base + 3, ")"))
    return false;
  for (const yk_token *at = first; at < base; at++)
    if (at != equals && !yk_token_is(at, "*") && (at < equals || !yk_token_is_among(at, "( )")) &&
        (!yk_token_is_word(at) || yk_token_is(at + 1, "(")))
      return false;
  for (size_t i = 0;
       count_uses(kernel->body, kernel->end, base) == 1 && i < self->member->parameter_count; i++) {
    yk_declaration parameter = yk_parameter_at(parameters, i);
    if (!yk_tokens_equal(parameter.end - 1, base) || !find(parameter.first, parameter.end, "*") ||
        find(parameter.first, parameter.end, "volatile") ||
        count_uses(kernel->body, equals, equals - 1) > 1)
      continue;
    yk_text_add(&self->member->body, YK_UNLESS_VARIABLE "%zu(", i);
    write_tokens(self, first, end, &self->member->body);
    yk_text_add(&self->member->body, ")\n");
    self->is_in_body = false;
    read_element(self, first, (yk_declarator){.name = equals - 1, .star = equals - 2},
                 (yk_declaration){end, .end = kernel->end}, i);
    return self->is_in_body = true;
  }
  return false;
}

// The end of a statement that declares a variable in local or constant memory, or NULL.
static const yk_token *read_variables(member_reader *self, const yk_token *first) {
  const yk_token *end = yk_after_annotations(first);
  while (yk_token_is_word(end))
    end = yk_after_annotations(end + 1);
  if (!find(first, end, "local __local constant __constant"))
    return NULL;
  yk_declaration statement = yk_declaration_at(first);
  bool has_storage = false;
  for (yk_declarator own = {0}; yk_declarator_next(&statement, &own);)
    has_storage |= !own.star;
  for (yk_declarator own = {0}; has_storage && yk_declarator_next(&statement, &own);)
    add_name(self, &self->own_names, own.name, 0);
  return has_storage ? statement.end + 1 : NULL;
}

// `continue` goes on to the end of the turn.
static void write_loop(member_reader *self, const yk_token *first) {
  yk_text *body = &self->member->body;
  write_tokens(self, first, self->loop.statement, body);
  yk_text_add(body, "{ do {\n");
  write_tokens(self, self->loop.statement, self->loop.end, body);
  yk_text_add(body, "} while (0); " YK_AFTER_TURN " }\n");
  self->member->limit = self->loop.limit + 1;
}

// Whether the kernel may have given a name of its source another meaning, before a declaration that
// uses it is moved out of the body.
static bool may_be_shadowed(const member_reader *self, const yk_token *first, const yk_token *end) {
  for (const yk_token *at = first; at < end; at++)
    if (yk_table_find(&self->names, yk_token_key(at)) &&
        yk_table_find(&self->declared, yk_token_key(at)))
      return true;
  return false;
}

static void note_declared(member_reader *self, const yk_token *at, const yk_token *end) {
  for (; at < end; at++)
    if (yk_token_is_among(at + 1, "= ; , [ ) { } __attribute__ __attribute"))
      add_name(self, &self->declared, at, 0);
}

static yoke_status write_body(member_reader *self, const yk_declaration *kernel,
                              const yk_token *parameters) {
  yk_member *member = self->member;
  const yk_token *at = kernel->body + 1, *close = kernel->end - 1;
  note_declared(self, parameters, yk_after(parameters));
  self->is_in_body = true;
  yk_text_add(&member->body, "{\n");
  for (const yk_token *end; at < close; at = end) {
    pass_directives(self, at, &member->body);
    bool has_variables = (end = read_variables(self, at));
    if (!has_variables)
      for (end = yk_after(at); end < close && !yk_token_is_among(end - 1, "; }");)
        end = yk_after(end);
    if (has_variables && may_be_shadowed(self, at, end))
      return YK_FAIL(YOKE_ERROR_BUILD,
                     "a local or constant variable has a name in it that may be shadowed");
    if (!has_variables)
      note_declared(self, at, end);
    if (end == self->loop.end)
      write_loop(self, at);
    else if (has_variables || !write_alias(self, kernel, parameters, at, end))
      write_tokens(self, at, end, has_variables ? &member->variables : &member->body);
  }
  yk_text_add(&member->body, "}\n");
  self->is_in_body = false;
  yk_table_clear(&self->own_names);
  return YOKE_OK;
}

static yoke_status read_kernel(member_reader *self, const yk_declaration *kernel,
                               const yk_token *parameters) {
  if (find(kernel->body, kernel->end, "goto"))
    return YK_FAIL(YOKE_ERROR_BUILD, "it has a goto");
  pass_directives(self, kernel->body, NULL);
  for (size_t i = 0; i < self->member->parameter_count; i++)
    YK_TRY(read_parameter(self, kernel, yk_parameter_at(parameters, i), i));
  self->loop = yk_grid_stride_find(&self->outline, kernel, parameters);
  return write_body(self, kernel, parameters);
}

// ---- The source

static yoke_status read_pragmas(member_reader *self, const yk_declaration *kernel) {
  const yk_preprocessor *source = &self->preprocessor;
  YK_EACH (directive, source->directives) {
    const yk_token *line = directive->line, *end = yk_line_end(line);
    if (!yk_line_is(line, "pragma") ||
        yk_token_is_among(line + 2, "unroll nounroll once push_macro pop_macro") ||
        find(line, end, "diagnostic") ||
        (find(line, end, "EXTENSION") && find(line, end, "disable")))
      continue;
    if (find(line, end, "EXTENSION")) {
      yk_tokens_write(line, end, &self->member->source);
      yk_text_add(&self->member->source, "\n");
    } else if (find(line, end, "FP_CONTRACT") &&
               source->tokens.items + directive->tokens_before < kernel->end) {
      self->member->dialect.key = self->member->source_key; // It would hold for other sources too.
    } else {
      return YK_FAIL(YOKE_ERROR_BUILD, "its source has a #pragma %.*s", YK_SPELL(line + 2));
    }
  }
  return YOKE_OK;
}

// These would mean something else in another place. An overload that got a prefix would hide the
// built-in functions of its name.
static yoke_status check_words(const member_reader *self) {
  const yk_tokens *tokens = &self->preprocessor.tokens, *written = &self->preprocessor.lexed.tokens;
  const yk_token *found = find(tokens->items, tokens->items + tokens->count,
                               "__LINE__ __FILE__ __COUNTER__ __func__ __FUNCTION__ "
                               "__PRETTY_FUNCTION__ overloadable __overloadable__");
  for (const yk_token *at = tokens->items; !found && at < tokens->items + tokens->count; at++)
    found = yk_token_contains(at, "sub_group") ? at : NULL; // Their size depends on the kernel.
  found = found ? found : find(written->items, written->items + written->count, "_Pragma");
  for (const yk_token *at = tokens->items; !found && at + 3 < tokens->items + tokens->count; at++)
    for (const yk_token *own = at + 3, *end = yk_token_is_among(at, "__attribute__ __attribute")
                                                  ? yk_after(at + 2)
                                                  : at;
         own < end; own = yk_after(own))
      found = yk_table_find(&self->names, yk_token_key(own)) ? own : found;
  return found ? YK_FAIL(YOKE_ERROR_BUILD, "its source has %.*s", YK_SPELL(found)) : YOKE_OK;
}

static const yk_declaration *find_kernel(const member_reader *self, const char *name,
                                         const yk_token **out_parameters) {
  YK_EACH (declaration, self->outline.declarations) {
    yk_declarator own = {0};
    if (declaration->body && is_kernel(declaration) && yk_declarator_next(declaration, &own) &&
        own.name && yk_token_is(own.name, name) && (*out_parameters = own.parameters))
      return declaration;
  }
  return NULL;
}

static size_t count_parameters(const yk_token *parameters) {
  size_t count = 0;
  if (yk_token_is(parameters + 1 + yk_token_is(parameters + 1, "void"), ")"))
    return 0;
  while (yk_parameter_at(parameters, count).first)
    count++;
  return count;
}

static bool has_failed(const yk_member *member) {
  bool failed = member->dialect.options.failed || member->source.failed ||
                member->variables.failed || member->body.failed;
  for (size_t i = 0; i < member->parameter_count; i++) {
    const yk_member_parameter *own = &member->parameters[i];
    failed |= own->declaration.failed || own->name.failed || own->element.failed ||
              own->subscripted.failed;
  }
  return failed;
}

static yoke_status read_member(member_reader *self, const char *text, const char *options,
                               const char *outcomes, const char *name) {
  YK_TRY(yk_preprocessor_init(&self->preprocessor, text, options));
  YK_TRY(yk_preprocessor_run_decided(&self->preprocessor, outcomes));
  YK_TRY(yk_outline_read(&self->preprocessor.tokens, &self->outline));
  const yk_token *parameters = NULL;
  const yk_declaration *kernel = find_kernel(self, name, &parameters);
  if (!kernel)
    return YK_FAIL(YOKE_ERROR_BUILD, "it has an unusual declaration");
  yk_key key = yk_key_add_text(yk_key_add_text(yk_key_of(text, strlen(text)), options), outcomes);
  yk_key_format(key, stpcpy(self->prefix, YK_RESERVED));
  size_t count = count_parameters(parameters);
  yk_member *member = self->member = calloc(1, sizeof *member + count * sizeof *member->parameters);
  if (!member)
    return YK_OUT_OF_MEMORY();
  member->parameter_count = count;
  member->source_key = key;
  collect_names(self);
  YK_TRY(yk_dialect_read(&self->preprocessor, key, &member->dialect));
  YK_TRY(check_words(self));
  YK_TRY(read_pragmas(self, kernel));
  YK_EACH (declaration, self->outline.declarations) {
    pass_directives(self, declaration->first, &member->source);
    if (declaration == kernel) {
      YK_TRY(read_kernel(self, kernel, parameters));
    } else if (!is_kernel(declaration)) {
      write_tokens(self, declaration->first, declaration->end, &member->source);
      yk_text_add(&member->source, "%s", declaration->body ? "" : ";\n");
    }
    pass_directives(self, declaration->end - 1, NULL);
  }
  return self->is_out_of_memory || has_failed(member) ? YK_OUT_OF_MEMORY() : YOKE_OK;
}

yoke_status yk_member_read(const char *text, const char *options, const char *outcomes,
                           const char *name, yk_member **out_member) {
  member_reader self = {0};
  yoke_status status = read_member(&self, text, options, outcomes, name);
  if (status == YOKE_OK) {
    *out_member = self.member;
    self.member = NULL;
  }
  destroy_reader(&self);
  return status;
}

void yk_member_destroy(yk_member *member) {
  if (!member)
    return;
  for (size_t i = 0; i < member->parameter_count; i++) {
    free(member->parameters[i].declaration.bytes.items);
    free(member->parameters[i].name.bytes.items);
    free(member->parameters[i].element.bytes.items);
    free(member->parameters[i].subscripted.bytes.items);
  }
  free(member->dialect.options.bytes.items);
  free(member->source.bytes.items);
  free(member->variables.bytes.items);
  free(member->body.bytes.items);
  free(member);
}
