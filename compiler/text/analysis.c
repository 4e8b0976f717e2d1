#include "compiler/text/analysis.h"

// A name that is declared outside functions.
typedef struct symbol {
  yk_effects effects;  // Of using it.
  yk_kernel_text text; // If it is a function.
} symbol;

static bool merge(yk_effects *into, yk_effects added) {
  yk_effects before = *into;
  into->alignment = YK_MAX(into->alignment, added.alignment);
  into->variable = into->variable ? into->variable : added.variable;
  into->local_callee = into->local_callee ? into->local_callee : added.local_callee;
  into->prints |= added.prints;
  return before.alignment != into->alignment || before.variable != into->variable ||
         before.local_callee != into->local_callee || before.prints != into->prints;
}

// Functions have keys of their own, since variables often have the name of a kernel.
static yk_key key_of(const yk_token *name, bool is_function) {
  yk_key key = yk_token_key(name);
  key.low += is_function;
  return key;
}

static symbol *find(const yk_analysis *self, const yk_token *name, bool is_function) {
  return yk_table_pointer(&self->symbols, key_of(name, is_function));
}

// Says whether any was new to the name.
static bool add_effects(yk_analysis *self, const yk_token *name, bool is_function,
                        yk_effects effects) {
  symbol *named = yk_table_record(&self->symbols, key_of(name, is_function), sizeof *named);
  self->failed |= !named;
  return named && merge(&named->effects, effects);
}

static const yk_token *specifiers_end(const yk_types *types, const yk_token *at) {
  for (const yk_token *first = at;;) {
    if (yk_is_annotation(at))
      at = yk_after(at + 1);
    else if (yk_token_is_among(at, YK_TAG_WORDS))
      at = yk_after_tag(at);
    else if (yk_is_specifier(at) || yk_type_named(types, at).alignment ||
             (at > first && yk_token_is_word(at) && yk_token_is(at + 1, "::")) ||
             yk_token_is(at, "::"))
      at = yk_after(at);
    else
      return at;
  }
}

static bool is_address_space_attribute(const yk_token *at) {
  for (const yk_token *end = yk_is_annotation(at) ? yk_after(at + 1) : at; at < end; at++)
    if (yk_token_contains(at, "opencl_ address_space"))
      return true;
  return false;
}

// Whether the specifiers are those of what a pointer into a buffer may point to.
static bool may_be_in_buffer(const yk_analysis *self, const yk_token *first, const yk_token *end) {
  bool is_global = false, is_elsewhere = false, is_typedef = false;
  for (const yk_token *at = first; at < end; at = yk_after(at)) {
    is_global |= yk_token_is_among(at, "global __global constant __constant generic __generic") ||
                 is_address_space_attribute(at);
    is_elsewhere |= yk_token_is_among(at, "local __local private __private");
    is_typedef |= yk_token_is_among(at, "typedef") || yk_token_is(first - 1, "=");
  }
  bool is_array_parameter =
      yk_token_is_among(first - 1, "( ,") && yk_token_is(end + yk_token_is_word(end), "[");
  bool is_pointer = yk_token_is_among(end + yk_token_is(end, "("), "* &") || is_array_parameter;
  return is_global ? is_pointer || is_typedef
                   : is_pointer && !is_elsewhere && self->preprocessor->has_generic_pointers;
}

static size_t assumed_by(const yk_token *word) {
  if (yk_token_contains(word, "assume_aligned") || yk_token_is(word, "align_value"))
    return YK_MOST_ALIGNMENT;
  if (!yk_token_contains(word, "vloada_half vstorea_half"))
    return 0;
  return yk_token_contains(word, "half16") ? 32 : yk_token_contains(word, "half8") ? 16 : 8;
}

static size_t find_alignment(const yk_analysis *self, const yk_token *at, const yk_token *end) {
  size_t most = 0;
  for (const yk_token *word = at; word < end; word++)
    most = YK_MAX(most, assumed_by(word));
  while (at < end) {
    const yk_token *run_end = specifiers_end(&self->types, at);
    if (run_end > at && may_be_in_buffer(self, at, run_end))
      most = YK_MAX(most, yk_type_of(&self->types, at, run_end).alignment);
    // A struct's members, and what typeof is given, may be such pointers too.
    for (at++; at < run_end && !yk_token_is_among(at - 1, "{ (");)
      at++;
  }
  return most;
}

static bool has_locals(const yk_types *types, const yk_declaration *function) {
  for (const yk_token *at = function->body; at && at < function->end; at++) {
    if (!yk_token_is_among(at, "local __local") && !yk_type_named(types, at).is_local)
      continue;
    yk_declaration inner = yk_inner_declaration(at);
    for (yk_declarator own = {0}; inner.first && yk_declarator_next(&inner, &own);)
      if (!inner.is_typedef && yk_type_declared(types, &inner, &own).is_local)
        return true;
  }
  return false;
}

static yk_effects own_effects(const yk_analysis *self, const yk_declaration *declaration,
                              const yk_token *first) {
  yk_effects effects = {.alignment = declaration->is_template
                                         ? self->types.widest
                                         : find_alignment(self, first, declaration->end)};
  for (const yk_token *at = first; at < declaration->end; at++) {
    if (!effects.variable && self->variables.count &&
        yk_variables_has_written(&self->variables, at))
      effects.variable = at;
    effects.prints |= yk_token_is(at, "printf");
  }
  return effects;
}

static yk_effects used_effects(const yk_analysis *self, const yk_declaration *declaration) {
  yk_effects effects = self->implicit;
  const yk_token *named_before = declaration->body ? declaration->body : declaration->first;
  for (const yk_token *at = declaration->first; at < declaration->end; at++) {
    if (!yk_token_is_word(at) || (!self->preprocessor->is_cpp && yk_token_is_among(at - 1, ". ->")))
      continue;
    bool is_call = at > named_before && yk_token_is(at + 1 + yk_token_is(at + 1, ")"), "(");
    const symbol *used = find(self, at, false), *called = is_call ? find(self, at, true) : NULL;
    if (used && !(used->effects.variable && yk_is_shadowed(declaration, at)))
      merge(&effects, used->effects);
    if (called)
      merge(&effects, called->effects);
  }
  return effects;
}

// Gives the effects to each name that the declaration declares, and says whether any was new.
static bool spread(yk_analysis *self, const yk_declaration *declaration, yk_effects effects) {
  bool has_changed = declaration->is_operator && merge(&self->implicit, effects);
  merge(&self->everything, effects);
  const yk_token *end = declaration->body ? declaration->body : declaration->end;
  for (const yk_token *at = declaration->first; at < end; at++) {
    const yk_token *tag = yk_after_annotations(at + 1);
    if (yk_token_is_among(at, YK_TAG_WORDS " using") && yk_token_is_word(tag) &&
        yk_token_is_among(tag + 1, "{ : = final"))
      has_changed |= add_effects(self, tag, false, effects);
  }
  for (yk_declarator own = {0}; yk_declarator_next(declaration, &own);)
    if (own.name)
      has_changed |=
          add_effects(self, own.name, own.parameters && !declaration->is_template, effects);
  return has_changed;
}

static bool note_functions(yk_analysis *self, const yk_declaration *declaration) {
  for (yk_declarator own = {0}; yk_declarator_next(declaration, &own);) {
    symbol *named = own.name && own.parameters ? find(self, own.name, true) : NULL;
    bool is_kernel = false;
    for (const yk_token *at = declaration->first; named && at < own.name; at++)
      is_kernel |= yk_token_is_among(at, "kernel __kernel");
    // In C++, other functions may have a kernel's name.
    if (!named || (!is_kernel && named->text.definition))
      continue;
    bool is_old_style = declaration->body && yk_token_is(declaration->body - 1, ";");
    if (!named->text.declarations.count)
      named->text.resists_macro = is_old_style || own.parameters != own.name + 1;
    if (!YK_PUSH(named->text.declarations, declaration))
      return false;
    if (!declaration->body)
      continue;
    named->text.definition = declaration;
    named->text.parameters = is_old_style ? NULL : own.parameters;
    if ((named->text.has_locals = has_locals(&self->types, declaration)))
      named->effects.local_callee = own.name;
  }
  return true;
}

yoke_status yk_analysis_init(yk_analysis *analysis, const yk_preprocessor *preprocessor) {
  *analysis = (yk_analysis){.preprocessor = preprocessor};
  const yk_outline *outline = &analysis->outline;
  YK_TRY(yk_outline_read(&preprocessor->tokens, &analysis->outline));
  YK_TRY(yk_types_read(outline, &analysis->types));
  YK_TRY(yk_variables_read(outline, &analysis->types, preprocessor->is_cpp, &analysis->variables));
  YK_EACH (declaration, outline->declarations) {
    spread(analysis, declaration, own_effects(analysis, declaration, declaration->first));
    analysis->failed |= !note_functions(analysis, declaration);
  }
  for (bool has_changed = true; has_changed && !analysis->failed;) {
    has_changed = false;
    YK_EACH (declaration, outline->declarations)
      has_changed |= spread(analysis, declaration, used_effects(analysis, declaration));
  }
  return analysis->failed ? YK_OUT_OF_MEMORY() : YOKE_OK;
}

yk_kernel_text yk_analysis_kernel(const yk_analysis *analysis, const char *name) {
  yk_token word = yk_token_of(name);
  const symbol *found = find(analysis, &word, true);
  if (!found || !found->text.definition) {
    yk_kernel_text unknown = {.has_locals = true, .effects = analysis->everything};
    merge(&unknown.effects, (yk_effects){.alignment = analysis->types.widest});
    return unknown;
  }
  yk_kernel_text text = found->text;
  text.effects = own_effects(analysis, text.definition, text.definition->body);
  merge(&text.effects, used_effects(analysis, text.definition));
  return text;
}

static void destroy_symbol(void *own) {
  free(((symbol *)own)->text.declarations.items);
}

void yk_analysis_destroy(yk_analysis *analysis) {
  yk_outline_destroy(&analysis->outline);
  yk_table_clear_records(&analysis->types.by_name, NULL);
  yk_table_clear_records(&analysis->variables, yk_free_items);
  yk_table_clear_records(&analysis->symbols, destroy_symbol);
}
