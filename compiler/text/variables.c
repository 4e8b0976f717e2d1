#include "compiler/text/variables.h"

// One that is not constant. A write to its name counts for all that have the name.
typedef struct variable {
  const yk_token *name;
  const yk_declaration *owner; // The function outside which it cannot be named, or NULL.
  size_t dimensions;
  bool is_plain; // Its elements are scalars or vectors, so that naming one gives no pointer.
  bool is_written;
} variable;

typedef YK_ARRAY(variable) namesakes;

static namesakes all_named(const yk_variables *self, const yk_token *name) {
  const namesakes *found = yk_table_pointer(self, yk_token_key(name));
  return found ? *found : (namesakes){0};
}

static const yk_token *opening_parenthesis(const yk_token *at) {
  for (ptrdiff_t depth = 0; *at->text != '\n'; at--)
    if (!(depth += yk_token_is(at, ")") - yk_token_is(at, "(")))
      break;
  return at;
}

yk_declaration yk_inner_declaration(const yk_token *specifier) {
  const yk_token *before = specifier - 1;
  while (yk_token_is_word(before) || yk_token_is_among(before, "* )")) {
    before = yk_token_is(before, ")") ? opening_parenthesis(before) : before;
    if (*before->text == '\n' || (yk_token_is(before, "(") && !yk_is_annotation(before - 1)))
      return (yk_declaration){0};
    before--;
  }
  return yk_token_is_among(before, "; { } : ]") ? yk_declaration_at(before + 1)
                                                : (yk_declaration){0};
}

// Such a pointer, even if it is const, is the only name of an object that can be written.
static bool points_to_literal(const yk_types *types, const yk_declaration *declaration,
                              const yk_declarator *own) {
  if (!own->star || yk_type_of(types, declaration->first, own->specifiers_end).is_const)
    return false;
  for (const yk_token *at = own->end; at < declaration->end; at++)
    if (yk_token_is(at, ")") && yk_token_is(at + 1, "{"))
      return true;
  return false;
}

static bool add_declared(yk_variables *self, const yk_types *types,
                         const yk_declaration *declaration, const yk_declaration *owner) {
  if (!declaration->first || declaration->body || declaration->is_typedef ||
      declaration->is_operator || yk_token_is_among(declaration->first, "using namespace"))
    return true;
  for (yk_declarator own = {0}; yk_declarator_next(declaration, &own);) {
    yk_type type = yk_type_declared(types, declaration, &own);
    bool has_literal = points_to_literal(types, declaration, &own);
    bool is_fixed = type.is_const && !has_literal && (type.scalar || !types->has_mutable);
    if (!own.name || own.parameters || is_fixed || type.is_local ||
        yk_token_is_among(own.name, "static_assert _Static_assert"))
      continue;
    bool is_plain = own.star || yk_type_of(types, declaration->first, own.specifiers_end).size;
    namesakes *all = yk_table_record(self, yk_token_key(own.name), sizeof *all);
    if (!all || !YK_PUSH(*all, (variable){own.name, owner, own.dimensions, is_plain, has_literal}))
      return false;
  }
  return true;
}

static bool is_operand_end(const yk_token *token) {
  return (yk_token_is_word(token) && !yk_token_is_among(token, "return else do")) ||
         yk_token_is(token, "]") || (*token->text >= '0' && *token->text <= '9');
}

// Whether this use of the variable takes a value from it, and neither changes it nor points to it.
static bool only_reads(const variable *own, const yk_token *name) {
  const yk_token *before = name - 1, *after = name + 1;
  size_t subscripts = 0;
  for (;; after = yk_after(after)) {
    if (yk_token_is(after, "["))
      subscripts++;
    else if (yk_token_is(after, "."))
      after++;
    else if (yk_token_is(before, "(") && yk_token_is(after, ")"))
      before--;
    else
      break;
  }
  if (yk_token_is(before, "sizeof"))
    return true;
  return own->is_plain && subscripts >= own->dimensions && *before->text != '"' &&
         !yk_token_is_among(before, "++ --") &&
         (!yk_token_is(before, "&") || is_operand_end(before - 1)) &&
         !yk_token_is_among(after, "= ++ -- += -= *= /= %= &= |= ^= <<= >>=");
}

// It looks for a declaration like `int *name` in the enclosing blocks and the parentheses before
// them.
bool yk_is_shadowed(const yk_declaration *function, const yk_token *name) {
  ptrdiff_t depth = 0; // Of the brackets that close before the name.
  for (const yk_token *at = name, *block = NULL; function->body && at > function->first; at--) {
    block = !depth && yk_token_is(at, "{") ? at : block;
    depth += yk_token_is(at, "}") || (yk_token_is(at, ")") && at + 1 != block);
    depth -= depth && yk_token_is_among(at, "{ (");
    if (depth || !yk_tokens_equal(at, name))
      continue;
    const yk_token *type = at - 1;
    while (yk_token_is_among(type, "* const volatile restrict __restrict __restrict__"))
      type--;
    bool is_local = yk_built_in_type(type).size;
    for (; yk_token_is_word(type); type--)
      if (yk_token_is(type, "extern"))
        return false;
    if (is_local || yk_token_is_among(name - 1, ":: . ->"))
      return is_local;
  }
  return false;
}

// In C++ a reference can be bound to anything, so each use counts.
static void find_writes(yk_variables *self, const yk_declaration *declaration, bool is_cpp) {
  for (const yk_token *at = declaration->first; at < declaration->end; at++) {
    if (!yk_token_is_word(at) || (!is_cpp && yk_token_is_among(at - 1, ". ->")))
      continue;
    namesakes all = all_named(self, at);
    bool is_declared = false;
    YK_EACH (own, all)
      is_declared |= own->name == at;
    YK_EACH (own, all)
      own->is_written |=
          !is_declared &&
          (own->owner ? own->owner == declaration : !yk_is_shadowed(declaration, at)) &&
          (is_cpp || !only_reads(own, at));
  }
}

yoke_status yk_variables_read(const yk_outline *outline, const yk_types *types, bool is_cpp,
                              yk_variables *out_variables) {
  *out_variables = (yk_variables){0};
  bool done = true;
  YK_EACH (outer, outline->declarations) {
    done = done && add_declared(out_variables, types, outer, NULL);
    size_t depth = 0;
    for (const yk_token *at = outer->first; done && at < outer->end; at++) {
      depth += (size_t)(yk_token_is(at, "{") - yk_token_is(at, "}"));
      if (!depth || !yk_token_is(at, "static"))
        continue;
      yk_declaration inner = yk_inner_declaration(at);
      done = add_declared(out_variables, types, &inner, outer->body ? outer : NULL);
    }
  }
  YK_EACH (outer, outline->declarations)
    if (done && out_variables->count)
      find_writes(out_variables, outer, is_cpp);
  return done ? YOKE_OK : YK_OUT_OF_MEMORY();
}

bool yk_variables_has_written(const yk_variables *variables, const yk_token *name) {
  namesakes all = all_named(variables, name);
  YK_EACH (own, all)
    if (own->name == name)
      return own->is_written;
  return false;
}
