#include "compiler/text/types.h"

// Types of one name in different scopes are taken together.
typedef struct named_type {
  yk_type type;
  const yk_token *outer_name; // Of the first typedef outside functions.
} named_type;

static const struct {
  const char *name;
  size_t size;
} scalars[] = {{"char", 1}, {"uchar", 1}, {"short", 2}, {"ushort", 2}, {"int", 4},   {"uint", 4},
               {"long", 8}, {"ulong", 8}, {"half", 2},  {"float", 4},  {"double", 8}};

static const char *const images[] = {"image1d_t", "image1d_buffer_t", "image1d_array_t",
                                     "image2d_t", "image2d_array_t",  "image3d_t"};

yk_type yk_built_in_type(const yk_token *name) {
  for (size_t i = 0; i < YK_COUNT(scalars); i++) {
    if (!name->length || *name->text != *scalars[i].name)
      continue;
    size_t letters = strlen(scalars[i].name);
    if (name->length < letters || memcmp(name->text, scalars[i].name, letters) != 0)
      continue;
    yk_token rest = {.text = name->text + letters, .length = name->length - (uint32_t)letters};
    if (rest.length && !yk_token_is_among(&rest, "2 3 4 8 16"))
      continue;
    size_t lanes = !rest.length ? 1 : rest.length == 2 ? 16 : (size_t)(*rest.text - '0');
    size_t size = scalars[i].size * (lanes == 3 ? 4 : lanes);
    return (yk_type){.alignment = size, .scalar = scalars[i].name, .size = size};
  }
  return (yk_type){0};
}

yk_type yk_type_named(const yk_types *types, const yk_token *word) {
  if (!yk_token_is_word(word))
    return (yk_type){0};
  const named_type *found = yk_table_pointer(&types->by_name, yk_token_key(word));
  if (found)
    return found->type;
  if (yk_token_is(word, "sampler_t"))
    return (yk_type){.alignment = 1, .opaque = "sampler_t", .is_const = true};
  for (size_t i = 0; *word->text == 'i' && i < YK_COUNT(images); i++)
    if (yk_token_is(word, images[i]))
      return (yk_type){.alignment = 1, .opaque = images[i]};
  uint32_t prefix = word->length > 7 && strncmp(word->text, "atomic_", 7) == 0 ? 7 : 0;
  yk_token plain = {.text = word->text + prefix, .length = word->length - prefix};
  if (yk_token_is_among(word, "enum atomic_flag"))
    plain = yk_token_of("int");
  else if (yk_token_is_among(&plain, "size_t uintptr_t ptrdiff_t intptr_t"))
    plain = yk_token_of(strchr("su", *plain.text) ? "ulong" : "long");
  return yk_built_in_type(&plain);
}

// A product of numbers and of the sizes of scalars and vectors, as a power of two. Any other
// expression counts as the most.
static size_t evaluate(const yk_types *types, const yk_token *open) {
  if (!yk_token_is(open, "("))
    return YK_MOST_ALIGNMENT;
  size_t product = 1, power = 1;
  for (const yk_token *at = open, *end = yk_after(open); at < end; at++) {
    if (yk_token_is_among(at, "( ) * sizeof"))
      continue;
    size_t factor = *at->text >= '0' && *at->text <= '9' ? strtoul(at->text, NULL, 0)
                                                         : yk_type_named(types, at).size;
    if (!factor || factor > YK_MOST_ALIGNMENT || (product *= factor) > YK_MOST_ALIGNMENT)
      return YK_MOST_ALIGNMENT;
  }
  while (power < product)
    power *= 2;
  return power;
}

typedef struct alignments {
  size_t natural, given;
} alignments;

static void add_alignments(const yk_types *types, const yk_token *at, const yk_token *end,
                           alignments *found) {
  while (at < end) {
    const yk_token *next = at + 1;
    size_t natural = yk_type_named(types, at).alignment;
    bool is_attribute = yk_token_is_among(at - 1, "( , ::") || yk_token_is(next, "(");
    if (is_attribute && yk_token_is_among(at, "aligned __aligned__ align_value _Alignas alignas")) {
      found->given = YK_MAX(found->given, evaluate(types, next));
      next = yk_token_is(next, "(") ? yk_after(next) : next;
    } else if (is_attribute && yk_token_is_among(at, "vector_size __vector_size__")) {
      natural = evaluate(types, next);
    } else if (is_attribute && yk_token_is_among(at, "ext_vector_type __ext_vector_type__")) {
      natural = evaluate(types, next) * (found->natural ? found->natural : 8);
    } else if (yk_token_is_among(at, YK_TYPEOF_WORDS) || yk_token_is(at, "auto")) {
      natural = types->widest;
    } else if (yk_token_is_among(at, "unsigned signed") && !yk_type_named(types, next).size) {
      natural = 4;
    } else if (yk_token_is(at, "[") && !yk_token_is(next, "[") && !yk_token_is(at - 1, "[")) {
      next = yk_after(at);
    }
    found->natural = YK_MIN(YK_MAX(found->natural, natural), YK_MOST_ALIGNMENT);
    at = next;
  }
}

// All but the alignment.
static yk_type read_specifiers(const yk_types *types, const yk_token *first, const yk_token *end) {
  yk_type type = {0};
  bool is_unsigned = false, is_opaque = false;
  for (const yk_token *at = first; at < end;
       at = yk_token_is(at, "<") ? yk_after_angles(at) : yk_after(at)) {
    yk_type named = yk_type_named(types, at);
    type.is_const |=
        named.is_const || yk_token_is_among(at, "const __const constexpr constant __constant");
    type.is_local |= named.is_local || yk_token_is_among(at, "local __local");
    type.opaque = type.opaque ? type.opaque : named.opaque;
    is_unsigned |= yk_token_is(at, "unsigned");
    is_opaque |= yk_token_is_among(at, "struct union class < " YK_TYPEOF_WORDS);
    if (named.scalar && !(type.scalar && yk_token_is(at, "int"))) {
      type.scalar = named.scalar;
      type.size = named.size;
    }
  }
  if (is_opaque)
    return (yk_type){.is_const = type.is_const, .is_local = type.is_local};
  if (is_unsigned) {
    size_t size = type.size = type.size ? type.size : 4;
    type.scalar = size == 1 ? "uchar" : size == 2 ? "ushort" : size == 4 ? "uint" : "ulong";
  }
  return type;
}

yk_type yk_type_of(const yk_types *types, const yk_token *first, const yk_token *end) {
  yk_type type = read_specifiers(types, first, end);
  alignments found = {0};
  add_alignments(types, first, end, &found);
  type.alignment = YK_MAX(YK_MAX(found.natural, found.given), 1);
  return type;
}

yk_type yk_type_declared(const yk_types *types, const yk_declaration *declaration,
                         const yk_declarator *declarator) {
  const yk_token *name = declarator->name ? declarator->name : declarator->end;
  yk_type type = read_specifiers(types, declaration->first, declarator->specifiers_end);
  if (declarator->star) {
    yk_type pointer = read_specifiers(types, declarator->star, name);
    type.is_const = pointer.is_const;
    type.is_local = pointer.is_local;
  }
  alignments found = {0};
  add_alignments(types, declaration->first, declarator->specifiers_end, &found);
  add_alignments(types, declarator->first, name, &found);
  add_alignments(types, name + 1, declarator->end, &found);
  if (declarator->star || declarator->dimensions || found.natural > type.size)
    type.size = 0;
  // Only in a typedef can an attribute lower an alignment.
  bool is_lowered = declaration->is_typedef && found.given && type.scalar && !declarator->star &&
                    !declarator->dimensions;
  type.alignment = YK_MAX(YK_MAX(is_lowered ? 0 : found.natural, found.given), 1);
  return type;
}

static void define(yk_types *types, const yk_token *name, yk_type type, bool is_outer) {
  named_type *own = yk_table_record(&types->by_name, yk_token_key(name), sizeof *own);
  types->failed |= !own;
  if (!own)
    return;
  types->has_changed |= type.alignment > own->type.alignment;
  if (!own->type.alignment) // It is new.
    own->type = type;
  own->type.alignment = YK_MAX(own->type.alignment, type.alignment);
  own->type.is_local |= type.is_local;
  own->type.is_const &= type.is_const;
  own->type.size = own->type.size == type.size ? type.size : 0;
  if (is_outer && !own->outer_name) {
    own->outer_name = name;
    own->type.scalar = type.scalar;
    own->type.opaque = type.opaque;
  } else if (is_outer && own->outer_name != name && own->type.scalar &&
             (!type.scalar || strcmp(own->type.scalar, type.scalar) != 0)) {
    own->type.scalar = NULL;
  }
}

static void read_typedef(yk_types *types, const yk_token *word, bool is_outer) {
  const yk_token *first = word;
  while (yk_token_is_word(first - 1))
    first--;
  yk_declaration declaration = yk_declaration_at(first);
  if (declaration.is_typedef && yk_token_is(word, "using")) {
    yk_type type = yk_type_of(types, word + 3, declaration.end);
    type.size = 0;
    type.is_const &= !yk_token_is(declaration.end - 1, "*");
    define(types, word + 1, type, is_outer);
    return;
  }
  for (yk_declarator own = {0}; declaration.is_typedef && yk_declarator_next(&declaration, &own);)
    if (own.name)
      define(types, own.name, yk_type_declared(types, &declaration, &own), is_outer);
}

static void read_tag(yk_types *types, const yk_token *word) {
  const yk_token *name = yk_after_annotations(word + 1);
  if (!yk_token_is_word(name) || !yk_token_is_among(name + 1, "{ : final"))
    return;
  const yk_token *end = yk_after_annotations(yk_after_tag(word));
  define(types, name, (yk_type){.alignment = yk_type_of(types, word, end).alignment}, false);
}

static void read_declaration(yk_types *types, const yk_declaration *declaration) {
  size_t depth = 0;
  for (const yk_token *at = declaration->first; at < declaration->end; at++) {
    depth += (size_t)(yk_token_is(at, "{") - yk_token_is(at, "}"));
    if (yk_token_is_among(at, "typedef using"))
      read_typedef(types, at, !depth);
    else if (yk_token_is_among(at, YK_TAG_WORDS))
      read_tag(types, at);
    types->has_mutable |= yk_token_is(at, "mutable") && !yk_token_is(at - 1, ")");
    size_t alignment = yk_type_named(types, at).alignment;
    types->has_changed |= alignment > types->widest;
    types->widest = YK_MAX(types->widest, alignment);
  }
}

// A typedef may name a struct before its members are given, so this goes on until nothing changes.
yoke_status yk_types_read(const yk_outline *outline, yk_types *out_types) {
  *out_types = (yk_types){.widest = 1, .has_changed = true};
  while (out_types->has_changed && !out_types->failed) {
    out_types->has_changed = false;
    YK_EACH (declaration, outline->declarations)
      read_declaration(out_types, declaration);
  }
  return out_types->failed ? YK_OUT_OF_MEMORY() : YOKE_OK;
}
