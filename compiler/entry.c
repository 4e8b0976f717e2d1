#include "compiler/entry.h"

#include "compiler/text/rewriter.h"

// OpenCL has no query for a type's size. An empty kernel carries it in its required work-group
// size, as two digits that stay within every device's limits.
#define SIZE_PREFIX YK_RESERVED "size_"
enum {
  SIZE_RADIX = 32
};

#define TYPE_PREFIX YK_RESERVED "type_"

typedef struct entry {
  const yk_analysis *analysis;
  const char *name;
  yk_signature signature;
  yk_kernel_text text;
  bool is_labelled, has_own_types;
  const yk_token *directive; // The last one before its first declaration, or NULL.
} entry;

static bool is_in(const yk_parameter *parameter, const char *space) {
  return strcmp(parameter->space, space) == 0;
}

static bool is_buffer(const yk_parameter *parameter) {
  return is_in(parameter, "global") || is_in(parameter, "constant");
}

// Such a type, like `struct {int a;}`, has no name outside the kernel.
static bool has_own_type(const entry *self, size_t index) {
  yk_declaration parameter = yk_parameter_at(self->text.parameters, index);
  for (const yk_token *at = parameter.first; at != parameter.end; at++)
    if (yk_token_is(at, "{"))
      return true;
  return false;
}

static void write_type(const entry *self, size_t index, yk_text *text) {
  yk_parameter parameter = yk_signature_parameter(&self->signature, index);
  const char *star = is_in(&parameter, "private") ? NULL : strrchr(parameter.type, '*');
  size_t length = star ? (size_t)(star - parameter.type) : strlen(parameter.type);
  // An image's typedef has its access already. See also YK_QUIRK_PLAIN_TYPES.
  if (parameter.image_type || parameter.qualifiers & YOKE_QUALIFIER_SAMPLER)
    yk_text_add(text, "%s", parameter.plain);
  else if (has_own_type(self, index))
    yk_text_add(text, TYPE_PREFIX "%zu_%s", index, self->name);
  else if (star && strchr(parameter.type, '[')) // An array's name cannot stand before a star.
    yk_text_add(text, "__typeof__(%.*s)", (int)length, parameter.type);
  else
    yk_text_add(text, "%.*s", (int)length, parameter.type);
}

// Writes the parameters again, or else the typedefs that take the place of types defined in them.
static void write_parameters(const entry *self, bool are_typedefs, yk_text *text) {
  for (size_t i = 0; i < self->signature.parameter_count; i++) {
    yk_declaration own = yk_parameter_at(self->text.parameters, i);
    const yk_token *tag = own.end, *end = own.end;
    if (has_own_type(self, i)) {
      for (tag = own.first; tag < own.end && !yk_token_is_among(tag, YK_TAG_WORDS);)
        tag++;
      end = yk_after_annotations(yk_after_tag(tag));
    }
    if (are_typedefs && tag == end)
      continue;
    yk_text_add(text, "%s", are_typedefs ? "typedef " : i ? ", " : "");
    yk_tokens_write(are_typedefs ? tag : own.first, are_typedefs ? end : tag, text);
    if (tag != end)
      yk_text_add(text, TYPE_PREFIX "%zu_%s%s", i, self->name, are_typedefs ? "; " : " ");
    if (!are_typedefs)
      yk_tokens_write(end, own.end, text);
  }
}

static void write_prototype(const entry *self, yk_text *text) {
  yk_text_add(text, "%s(%s", self->signature.symbol, self->has_own_types ? "" : "__VA_ARGS__");
  if (self->has_own_types)
    write_parameters(self, false, text);
  yk_text_add(text, ") ");
}

// A macro of the kernel's name puts more declarations before its first one, wherever that stands:
// after the types it needs, in a header or in another macro. No directive comes between the two to
// see the macro, which then removes itself.
static void write_redeclaration(const entry *self, yk_text *text) {
  const char *callee = self->signature.symbol;
  yk_text_add(text, "\n#ifndef %s\n#define %s(...) ", callee, callee);
  if (self->has_own_types) {
    yk_text_add(text, YK_RESERVED "unused_%s(int); ", self->name);
    write_parameters(self, true, text);
    yk_text_add(text, "__kernel void ");
  }
  if (self->is_labelled) {
    write_prototype(self, text);
    yk_text_add(text,
                "__asm__(\"" YK_ENTRY_PREFIX "%s" YK_LABEL_SUFFIX "\"); "
                "__attribute__((__always_inline__)) __kernel void ",
                self->name);
  }
  yk_text_add(text, "_Pragma(\"pop_macro(\\\"%s\\\")\") ", callee);
  write_prototype(self, text);
  yk_text_add(text, "\n#endif");
}

// These say how a kernel is to be compiled or launched. The others, like `nonnull(1)` or
// `noinline`, are about the function, and would be wrong for the one that calls it.
static bool is_for_entry(const yk_token *attribute) {
  return yk_token_contains(
             attribute,
             "group hint max_ num_ amdgpu intel qcom target vector_width launch_bounds") &&
         !yk_token_contains(attribute, "reqd_work_group_size");
}

static void write_attribute_list(const yk_token *open, yk_text *text) {
  for (const yk_token *at = open + 1, *end = yk_after(open) - 1; at < end; at = yk_after(at)) {
    if (!yk_token_is_word(at) || !is_for_entry(at))
      continue;
    yk_text_add(text, "__attribute__((");
    yk_tokens_write(at, yk_token_is(at + 1, "(") ? yk_after(at + 1) : at + 1, text);
    yk_text_add(text, ")) ");
  }
}

static void write_attributes(const entry *self, yk_text *text) {
  const size_t *required = self->signature.required;
  // With no call left, since LLVM 15's back end for AMD crashes on a call to a kernel.
  yk_text_add(text, "__attribute__((__flatten__)) ");
  if (required[0])
    yk_text_add(text, "__attribute__((reqd_work_group_size(%zu, %zu, %zu))) ", required[0],
                required[1], required[2]);
  YK_EACH (own, self->text.declarations)
    for (const yk_token *at = (*own)->first; at < (*own)->end; at = yk_after(at))
      if ((yk_token_is_among(at, "__attribute__ __attribute") && yk_token_is(at + 2, "(")))
        write_attribute_list(at + 2, text);
      else if (yk_token_is(at, "[") && yk_token_is(at + 1, "["))
        write_attribute_list(at + 1, text);
}

static void write_formal(const entry *self, size_t index, yk_text *text) {
  yk_parameter parameter = yk_signature_parameter(&self->signature, index);
  if (is_buffer(&parameter)) {
    yk_text_add(text, "__%s %schar *%s " YK_RESERVED "%zu, long " YK_RESERVED "shift_%zu",
                parameter.space, parameter.qualifiers & YOKE_QUALIFIER_CONST ? "const " : "",
                parameter.qualifiers & YOKE_QUALIFIER_RESTRICT ? "__restrict" : "", index, index);
  } else if (is_in(&parameter, "local") && strpbrk(parameter.type, "([")) {
    yk_text_add(text, "__local long16 *" YK_RESERVED "%zu", index); // Aligned for anything.
  } else {
    yk_text_add(text, "%s",
                is_in(&parameter, "local")                         ? "__local "
                : parameter.qualifiers & YOKE_QUALIFIER_READ_ONLY  ? "__read_only "
                : parameter.qualifiers & YOKE_QUALIFIER_WRITE_ONLY ? "__write_only "
                : parameter.image_type                             ? "__read_write "
                                                                   : "");
    write_type(self, index, text);
    yk_text_add(text, " %s" YK_RESERVED "%zu", is_in(&parameter, "local") ? "*" : "", index);
  }
}

// Only C converts a pointer to void by itself.
static void write_actual(const entry *self, size_t index, yk_text *text) {
  yk_parameter parameter = yk_signature_parameter(&self->signature, index);
  if (is_buffer(&parameter) || is_in(&parameter, "local")) {
    yk_text_add(text, "(__%s ", parameter.space);
    if (self->analysis->preprocessor->is_cpp)
      write_type(self, index, text);
    else
      yk_text_add(text, "void");
    yk_text_add(text, " *)");
  }
  yk_text_add(text, "(" YK_RESERVED "%zu", index);
  if (is_buffer(&parameter))
    yk_text_add(text, " + " YK_RESERVED "shift_%zu", index);
  yk_text_add(text, ")");
}

// A kernel's parameters of one type share a kernel.
static void name_size_kernel(const char *kernel, const yk_parameter *parameter,
                             char out_name[sizeof SIZE_PREFIX + YK_KEY_TEXT_BYTES]) {
  yk_key key = yk_key_add_text(yk_key_of(kernel, strlen(kernel)), parameter->type);
  yk_key_format(key, stpcpy(out_name, SIZE_PREFIX));
}

static void write_size_kernel(const entry *self, size_t index, yk_text *text) {
  yk_parameter parameter = yk_signature_parameter(&self->signature, index);
  if (!is_in(&parameter, "private") || parameter.size ||
      parameter.qualifiers & YOKE_QUALIFIER_SAMPLER)
    return;
  char name[sizeof SIZE_PREFIX + YK_KEY_TEXT_BYTES];
  name_size_kernel(self->name, &parameter, name);
  yk_text_add(text, "#ifndef %s\n#define %s %s\n", name, name, name);
  yk_text_add(text, "__kernel __attribute__((reqd_work_group_size(sizeof(");
  write_type(self, index, text);
  yk_text_add(text, ") %% %d + 1, sizeof(", SIZE_RADIX);
  write_type(self, index, text);
  yk_text_add(text, ") / %d + 1, 1))) void %s(int " YK_RESERVED "unused) {}\n#endif\n", SIZE_RADIX,
              name);
}

// Returns how many braces it has opened.
static size_t open_scope(const yk_outline *outline, size_t scope, yk_text *text) {
  if (!scope)
    return 0;
  const yk_scope *own = &outline->scopes.items[scope - 1];
  size_t depth = open_scope(outline, own->parent, text);
  yk_tokens_write(own->first, own->brace + 1, text);
  yk_text_add(text, "\n");
  return depth + 1;
}

static void write_entry(const entry *self, yk_text *text) {
  size_t count = self->signature.parameter_count;
  size_t depth = open_scope(&self->analysis->outline,
                            self->text.definition ? self->text.definition->scope : 0, text);
  for (size_t i = 0; i < count; i++)
    write_size_kernel(self, i, text);
  yk_text_add(text, "__kernel ");
  write_attributes(self, text);
  yk_text_add(text, "void " YK_ENTRY_PREFIX "%s(%s", self->name, count ? "" : "void");
  for (size_t i = 0; i < count; i++) {
    yk_text_add(text, "%s", i ? ", " : "");
    write_formal(self, i, text);
  }
  yk_text_add(text, ") {\n#undef %s\n  %s(", self->signature.symbol, self->signature.symbol);
  for (size_t i = 0; i < count; i++) {
    yk_text_add(text, "%s", i ? ", " : "");
    write_actual(self, i, text);
  }
  yk_text_add(text, ");\n}\n");
  while (depth--)
    yk_text_add(text, "}\n");
}

// Undoes whatever the source has left that would change the meaning of the entries. A compiler
// gives types' names with macros expanded, and with `typeof` for `__typeof__`.
static void write_reset(const yk_analysis *analysis, yk_text *text) {
  yk_text_add(text, "\n\n#line 1 \"<yoke's entry kernels>\"\n");
  YK_EACH_LINE (line, analysis->preprocessor->options.macros)
    if (yk_line_is(line, "define"))
      yk_text_add(text, "#undef %.*s\n", YK_SPELL(line + 2));
  YK_EACH (own, analysis->preprocessor->directives)
    if (yk_line_is(own->line, "define"))
      yk_text_add(text, "#undef %.*s\n", YK_SPELL(own->line + 2));
  yk_text_add(text, "#undef typeof\n#define typeof __typeof__\n#pragma clang optimize on\n");
  for (int bits = 16; bits <= 64; bits *= 4)
    yk_text_add(text, "#ifdef cl_khr_fp%d\n#pragma OPENCL EXTENSION cl_khr_fp%d : enable\n#endif\n",
                bits, bits);
}

static entry entry_of(const yk_analysis *analysis, json_t *signatures, const char *name,
                      bool has_labels) {
  entry self = {.analysis = analysis, .name = name, .text = yk_analysis_kernel(analysis, name)};
  yk_signature_find(signatures, name, &self.signature);
  self.is_labelled = has_labels && self.signature.has_locals && !self.text.resists_macro;
  for (size_t i = 0; i < self.signature.parameter_count; i++)
    self.has_own_types |= has_own_type(&self, i);
  const yk_token *tokens = analysis->preprocessor->tokens.items;
  YK_EACH (own, analysis->preprocessor->directives)
    if (self.text.definition &&
        tokens + own->tokens_before <= self.text.declarations.items[0]->first)
      self.directive = own->line;
  return self;
}

static void write_source(const yk_preprocessor *source, const entry *entries, size_t count,
                         yk_text *text) {
  yk_rewriter rewriter = {.text = source->text, .output = text, .line = 1};
  for (const entry *own = entries; own < entries + count; own++) {
    yk_text_add(text, "#pragma push_macro(\"%s\")", own->signature.symbol);
    if (!own->directive)
      write_redeclaration(own, text);
    yk_rewriter_resume(&rewriter);
  }
  YK_EACH_LINE (line, source->lexed) {
    yk_rewriter_copy_line(&rewriter, line);
    for (const entry *own = entries; own < entries + count; own++)
      if (own->directive == line) {
        write_redeclaration(own, text);
        yk_rewriter_resume(&rewriter);
      }
  }
}

void yk_entries_write(json_t *signatures, const yk_analysis *analysis, bool has_labels,
                      yk_text *text) {
  YK_SCOPED_FREE YK_ARRAY(entry) redeclared = {0};
  YK_SCOPED_FREE yk_text entries = {0};
  const char *name;
  json_t *unused;
  json_object_foreach (signatures, name, unused) {
    entry self = entry_of(analysis, signatures, name, has_labels);
    if (self.signature.refusal || self.signature.unit != analysis->preprocessor->unit)
      continue;
    write_entry(&self, &entries);
    text->failed |=
        entries.failed || ((self.is_labelled || self.has_own_types) && !YK_PUSH(redeclared, self));
  }
  write_source(analysis->preprocessor, redeclared.items, redeclared.count, text);
  write_reset(analysis, text);
  yk_text_add(text, "%s", yk_text_string(&entries));
}

size_t yk_entry_value_size(cl_program program, cl_device_id device, const char *kernel,
                           const yk_signature *signature, size_t index) {
  yk_parameter parameter = yk_signature_parameter(signature, index);
  if (parameter.size || signature->is_direct)
    return parameter.size;
  char name[sizeof SIZE_PREFIX + YK_KEY_TEXT_BYTES];
  name_size_kernel(kernel, &parameter, name);
  size_t digits[3] = {0};
  cl_kernel handle = clCreateKernel(program, name, NULL);
  if (handle) {
    clGetKernelWorkGroupInfo(handle, device, CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof digits,
                             digits, NULL);
    clReleaseKernel(handle);
  }
  return digits[0] ? digits[0] - 1 + (digits[1] - 1) * SIZE_RADIX : 0;
}
