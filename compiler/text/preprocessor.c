#include "compiler/text/preprocessor.h"

#include "compiler/text/rewriter.h"

#define MARK YK_RESERVED "taken_"
#define REPORT YK_RESERVED "report_"

enum {
  BRANCHES_IN_A_NAME = 128
};

// The first branches are yoke's own questions.
static const char *const questions[] = {
    "defined(__cplusplus)",
    "defined(__opencl_c_generic_address_space) || (defined(__OPENCL_C_VERSION__) && "
    "__OPENCL_C_VERSION__ == 200)"};

// Those of every driver that bear on the form of a declaration.
static const char known_macros[] =
    "#define __kernel_exec(size, type) __kernel __attribute__((work_group_size_hint(size, 1, 1))) "
    "__attribute__((vec_type_hint(type)))\n"
    "#define kernel_exec(size, type) __kernel_exec(size, type)\n"
    "#define _Pragma(text)\n";

typedef struct yk_pushed_macro {
  yk_key name;
  void *definition;
} pushed_macro;

static void write_list(const char *prefix, size_t first, size_t end, const char *separator,
                       yk_text *output) {
  for (size_t i = first; i < end; i++)
    yk_text_add(output, "%s%s%zu", i > first ? separator : "", prefix, i);
}

static void write_report(size_t unit, size_t first, size_t end, yk_text *output) {
  for (size_t i = first; i < end; i++)
    yk_text_add(output, "#ifndef " MARK "%zu\n#define " MARK "%zu 0\n#endif\n", i, i);
  yk_text_add(output, "#define " YK_RESERVED "join_%zu(", first);
  write_list("b", first, end, ",", output);
  yk_text_add(output, ") " REPORT "%zu_%zu_##", unit, first);
  write_list("b", first, end, "##", output);
  yk_text_add(output,
              "\n#define " YK_RESERVED "name_%zu(b) " YK_RESERVED "join_%zu b\n"
              "__kernel void " YK_RESERVED "name_%zu((",
              first, first, first);
  write_list(MARK, first, end, ",", output);
  yk_text_add(output, "))(int " YK_RESERVED "unused) {}\n");
}

void yk_preprocessor_write_marked(const yk_preprocessor *preprocessor, yk_text *output) {
  yk_rewriter rewriter = {.text = preprocessor->text, .output = output, .line = 1};
  size_t count = YK_COUNT(questions);
  YK_EACH_LINE (line, preprocessor->lexed) {
    yk_rewriter_copy_line(&rewriter, line);
    if (yk_line_is(line, YK_BRANCH_DIRECTIVES))
      yk_text_add(output, "\n#define " MARK "%zu 1", count++);
    if (yk_line_is(line, YK_BRANCH_DIRECTIVES " endif"))
      yk_rewriter_resume(&rewriter);
  }
  yk_text_add(output,
              "\n\n#line 1 \"<after the source>\"\n#undef __kernel\n#undef void\n#undef int\n"
              "#pragma clang diagnostic ignored \"-Weverything\"\n");
  for (size_t i = 0; i < YK_COUNT(questions); i++)
    yk_text_add(output, "#if %s\n#define " MARK "%zu 1\n#endif\n", questions[i], i);
  for (size_t first = 0; first < count; first += BRANCHES_IN_A_NAME)
    write_report(preprocessor->unit, first, YK_MIN(first + BRANCHES_IN_A_NAME, count), output);
}

void yk_preprocessor_write_outcomes(const yk_preprocessor *preprocessor, yk_text *output) {
  size_t branch = YK_COUNT(questions);
  YK_EACH_LINE (line, preprocessor->lexed)
    if (yk_line_is(line, YK_BRANCH_DIRECTIVES))
      yk_text_add(output, "%d", preprocessor->taken[branch++]);
}

void yk_preprocessor_write_decided(const yk_preprocessor *preprocessor, const char *outcomes,
                                   yk_text *output) {
  YK_EACH (token, preprocessor->options.macros.tokens)
    yk_text_add(output, "%s%.*s", token->follows_space ? " " : "", YK_SPELL(token));
  yk_text_add(output, "#line 1 \"<source>\"\n");
  yk_rewriter rewriter = {.text = preprocessor->text, .output = output, .line = 1};
  YK_EACH_LINE (line, preprocessor->lexed) {
    if (!*outcomes || !yk_line_is(line, YK_BRANCH_DIRECTIVES))
      continue;
    yk_rewriter_copy(&rewriter, line->start);
    size_t first = rewriter.line;
    yk_rewriter_skip(&rewriter, yk_line_end(line)[-1].end);
    yk_text_add(output, "#%s %c", yk_line_is(line, YK_OPENING_DIRECTIVES) ? "if" : "elif",
                *outcomes++);
    while (first++ < rewriter.line)
      yk_text_add(output, " \\\n");
  }
  yk_rewriter_copy(&rewriter, strlen(preprocessor->text));
}

static yoke_status read_reports(yk_preprocessor *self, const char *names) {
  size_t count = YK_COUNT(questions), reported = 0;
  YK_EACH_LINE (line, self->lexed)
    count += yk_line_is(line, YK_BRANCH_DIRECTIVES);
  if (!(self->taken = calloc(count, sizeof(bool))))
    return YK_OUT_OF_MEMORY();
  for (char *at = strstr(names, REPORT); at; at = strstr(at, REPORT)) {
    if (strtoul(at + strlen(REPORT), &at, 10) != self->unit || *at != '_')
      continue;
    size_t branch = strtoul(at + 1, &at, 10);
    for (at += *at == '_'; branch < count && (*at == '0' || *at == '1'); at++, reported++)
      self->taken[branch++] = *at == '1';
  }
  self->is_cpp = self->taken[0];
  self->has_generic_pointers = self->taken[1];
  return reported == count ? YOKE_OK
                           : YK_FAIL(YOKE_ERROR_BUILD, "the driver does not list all the kernels");
}

static const yk_token *find(yk_expander *expander, const yk_token *word) {
  return yk_table_pointer(&((yk_preprocessor *)expander)->definitions, yk_token_key(word));
}

static bool set(yk_preprocessor *self, yk_key name, const void *definition) {
  return yk_table_set(&self->definitions, name, (yk_table_value){.pointer = (void *)definition});
}

static bool obey_pragma(yk_preprocessor *self, const yk_token *pragma, yk_token name) {
  pushed_macro own = {yk_token_key(&name), (void *)find(&self->expander, &name)};
  if (yk_token_is(pragma, "push_macro"))
    return YK_PUSH(self->pushed, own);
  for (size_t i = self->pushed.count; i--;)
    if (memcmp(&self->pushed.items[i].name, &own.name, sizeof own.name) == 0) {
      self->pushed.items[i].name = (yk_key){0};
      return set(self, own.name, self->pushed.items[i].definition);
    }
  return true;
}

// False when out of memory.
static bool obey(yk_preprocessor *self, const yk_token *line) {
  if (yk_line_stacked_macro(line).text)
    return obey_pragma(self, line + 2, yk_line_stacked_macro(line));
  if (!yk_line_is(line, "define undef") || !yk_token_is_word(line + 2))
    return true;
  return set(self, yk_token_key(line + 2), yk_line_is(line, "define") ? line + 2 : NULL);
}

static const yk_token *read_token(yk_expander *expander) {
  yk_preprocessor *self = (yk_preprocessor *)expander;
  const yk_token *first = self->lexed.tokens.items, *end = first + self->lexed.tokens.count;
  while (self->next < end) {
    const yk_token *token = self->next++;
    if (*token->text == '\n')
      continue;
    if (!yk_token_is(token, "#") || (token > first && *token[-1].text != '\n'))
      return token;
    self->next = yk_line_end(token) + 1;
    if (yk_line_is(token, YK_BRANCH_DIRECTIVES) && !self->taken[self->branch++])
      self->next = yk_branch_end(token, end, &self->branch);
    if (!obey(self, token) || !YK_PUSH(self->directives, (yk_directive){token, self->tokens.count}))
      expander->status = YK_OUT_OF_MEMORY();
  }
  return NULL;
}

yoke_status yk_preprocessor_init(yk_preprocessor *preprocessor, const char *text,
                                 const char *options) {
  *preprocessor = (yk_preprocessor){.expander = {.find = find, .read = read_token}, .text = text};
  YK_TRY(yk_lex(text, &preprocessor->lexed));
  YK_TRY(yk_lex(known_macros, &preprocessor->known_macros));
  preprocessor->next = preprocessor->lexed.tokens.items;
  return yk_build_options_read(options, &preprocessor->options);
}

static yoke_status expand(yk_preprocessor *preprocessor) {
  preprocessor->branch = YK_COUNT(questions);
  bool done = YK_PUSH(preprocessor->tokens, yk_token_of("\n"));
  YK_EACH_LINE (line, preprocessor->known_macros)
    done = done && obey(preprocessor, line);
  YK_EACH_LINE (line, preprocessor->options.macros)
    done = done && obey(preprocessor, line);
  YK_TRY(done ? yk_expand_macros(&preprocessor->expander, &preprocessor->tokens)
              : YK_OUT_OF_MEMORY());
  return YK_PUSH(preprocessor->tokens, yk_token_of("\n")) ? YOKE_OK : YK_OUT_OF_MEMORY();
}

yoke_status yk_preprocessor_run(yk_preprocessor *preprocessor, const char *kernel_names) {
  YK_TRY(read_reports(preprocessor, kernel_names));
  return expand(preprocessor);
}

yoke_status yk_preprocessor_run_decided(yk_preprocessor *preprocessor, const char *outcomes) {
  size_t count = 0;
  YK_EACH_LINE (line, preprocessor->lexed)
    count += yk_line_is(line, YK_BRANCH_DIRECTIVES);
  if (strlen(outcomes) != count)
    return YK_FAIL(YOKE_ERROR_BUILD, "the outcomes are those of another source");
  if (!(preprocessor->taken = calloc(YK_COUNT(questions) + count, sizeof(bool))))
    return YK_OUT_OF_MEMORY();
  for (size_t i = 0; i < count; i++)
    preprocessor->taken[YK_COUNT(questions) + i] = outcomes[i] == '1';
  return expand(preprocessor);
}

void yk_preprocessor_destroy(yk_preprocessor *preprocessor) {
  yk_expander_destroy(&preprocessor->expander);
  yk_lexed_destroy(&preprocessor->lexed);
  yk_lexed_destroy(&preprocessor->known_macros);
  yk_build_options_destroy(&preprocessor->options);
  yk_table_clear(&preprocessor->definitions);
  free(preprocessor->taken);
  free(preprocessor->directives.items);
  free(preprocessor->pushed.items);
  free(preprocessor->tokens.items);
}
