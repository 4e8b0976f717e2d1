#include "compiler/text/includes.h"

#include "compiler/text/headers.h"
#include "compiler/text/rewriter.h"

#define ONCE "__yoke_once_"
#define SEEN "__yoke_seen_"
#define TESTS "__has_include __has_include_next"

enum {
  MAX_DEPTH = 200, // As in compilers.
  // A header that includes itself is written into itself as often as these bytes allow.
  MOST_REPEATS = 128,
  REPEATED_BYTES = 4 << 20,
  MAX_BYTES = 512 << 20
};

typedef struct resolver {
  yk_build_options options;
  yk_headers headers;
  yk_definitions definitions;
  yk_text *output;
  size_t pass;                    // Over the source, from 1.
  size_t repeats, repeated_bytes; // The limit on nesting, and what has been spent on it.
} resolver;

// A text that is being written.
typedef struct file {
  resolver *resolver;
  const yk_found_header *found;
  yk_rewriter rewriter;
  size_t depth;
  const yk_token *guard; // The #ifndef of its include guard.
  size_t open_conditions;
  bool is_shifted; // Lines have been added, maybe in a branch that the compiler skips.

  // Of the directive or the operator at hand.
  bool is_next, is_import;
} file;

static yoke_status write_file(file *self, const yk_lexed *lexed);

static bool is_header_name(const yk_token *token) {
  char last = token->text[token->length - 1];
  return token->length > 2 &&
         (*token->text == '"' ? last == '"' : *token->text == '<' && last == '>');
}

// The macro of `#ifndef X` or `#if !defined(X)`, or NULL.
static const yk_token *required_absent(const yk_token *line) {
  if (yk_line_is(line, "ifndef"))
    return line + 2;
  if (!yk_line_is(line, "if") || !yk_token_is(line + 2, "!") || !yk_token_is(line + 3, "defined"))
    return NULL;
  bool has_parentheses = yk_token_is(line + 4, "(");
  return yk_line_end(line) == line + 5 + 2 * (size_t)has_parentheses ? line + 4 + has_parentheses
                                                                     : NULL;
}

// A header that has no fault ends each of its branches.
static const yk_token *find_guard(const yk_lexed *lexed) {
  YK_EACH_LINE (line, *lexed) {
    if (!yk_line_is(line, YK_OPENING_DIRECTIVES))
      continue;
    const yk_token *name = required_absent(line), *next = yk_line_end(line);
    while (*next->text == '\n')
      next++;
    return name && yk_line_is(next, "define") && yk_tokens_equal(next + 2, name) &&
                   yk_line_end(next) <= next + 4 &&
                   yk_line_is(yk_branch_end(line, NULL, &(size_t){0}), "endif")
               ? line
               : NULL;
  }
  return NULL;
}

static void write_error(const file *self, const yk_token *name, const char *fault) {
  yk_rewriter_resume(&self->rewriter);
  yk_text_add(self->resolver->output, "#error %.*s %s\n", YK_SPELL(name), fault);
}

static void mark_once(resolver *self, yk_header *header) {
  yk_text_add(self->output, "\n#define " ONCE "%zu\n", header->index);
  header->once_pass = self->pass;
  header->once = yk_branch_current(&self->definitions);
}

// A header's own guard opens no branch, and nor does this one: if the compiler skips the text, then
// an earlier copy has done what it does.
static yoke_status write_header(const file *includer, const yk_found_header *found) {
  resolver *all = includer->resolver;
  yk_header *header = found->header;
  YK_SCOPED_FREE yk_text name = {0};
  yk_text_add(&name, "\"");
  YK_EACH (at, found->path.bytes)
    yk_text_add(&name, strchr("\"\\\n\r?", *at) ? "\\%03o" : "%c", *at);
  yk_text_add(&name, "\"");
  file self = {.resolver = all,
               .found = found,
               .rewriter = {header->text, all->output, 1, yk_token_of(yk_text_string(&name)), 0},
               .depth = includer->depth + 1,
               .guard = find_guard(&header->lexed)};
  yk_text_add(all->output, "\n#ifndef %s%zu\n#define " SEEN "%zu",
              includer->is_import ? SEEN : ONCE, header->index, header->index);
  if (includer->is_import)
    mark_once(all, header);
  yk_rewriter_resume(&self.rewriter);
  header->nesting++;
  yoke_status status = name.failed ? YK_OUT_OF_MEMORY() : write_file(&self, &header->lexed);
  header->nesting--;
  yk_text_add(all->output, "\n\n#endif\n");
  if (includer->is_import)
    mark_once(all, header);
  return status;
}

static yoke_status include_found(const file *self, const yk_token *name,
                                 const yk_found_header *found) {
  resolver *all = self->resolver;
  yk_header *header = found->header;
  if (header->fault) {
    write_error(self, name, header->fault);
  } else if (header->once_pass == all->pass && yk_branch_is_open(&all->definitions, header->once)) {
    yk_text_add(all->output, "\n#ifndef " ONCE "%zu", header->index);
    write_error(self, name, "was taken to have been included before");
    yk_text_add(all->output, "#endif\n");
  } else if (self->depth == MAX_DEPTH || header->nesting > all->repeats ||
             (header->nesting > 1 && all->repeated_bytes > REPEATED_BYTES)) {
    write_error(self, name, "is nested too deeply");
  } else if (all->output->bytes.count > MAX_BYTES) {
    return YK_FAIL(YOKE_ERROR_BUILD, "with %.*s, the source and its headers are over 512 MiB",
                   YK_SPELL(name));
  } else {
    all->repeated_bytes += header->nesting > 1 ? strlen(header->text) + 200 : 0;
    return write_header(self, found);
  }
  return YOKE_OK;
}

static yoke_status include(const file *self, const yk_token *name) {
  YK_SCOPED_FREE yk_found_header found = {0};
  YK_TRY(yk_headers_find(&self->resolver->headers, name, self->found, self->is_next, &found));
  if (found.header)
    return include_found(self, name, &found);
  if (yk_header_is_compilers(name))
    yk_text_add(self->resolver->output, "\n#include %.*s\n", YK_SPELL(name));
  else
    write_error(self, name, "file not found");
  return YOKE_OK;
}

static yoke_status include_candidate(void *context, const yk_token *name, const char *condition) {
  const file *self = context;
  yk_text_add(self->resolver->output, "\n#elif %s\n", condition);
  if (!yk_branch_open(&self->resolver->definitions))
    return YK_OUT_OF_MEMORY();
  YK_TRY(include(self, name));
  yk_branch_close(&self->resolver->definitions);
  return YOKE_OK;
}

static yoke_status write_include(file *self, const yk_token *line) {
  const yk_token *name = line + 2, *end = yk_line_end(line);
  self->is_next = yk_line_is(line, "include_next") && self->depth;
  self->is_import = yk_line_is(line, "import");
  if (is_header_name(name))
    return include(self, name);
  yk_text_add(self->resolver->output, "\n#if 0");
  YK_TRY(yk_definitions_each_name(&self->resolver->definitions, name, end, &self->rewriter.name,
                                  include_candidate, self));
  yk_text_add(self->resolver->output, "\n#else");
  write_error(self, name < end ? name : line + 1,
              "gives no header name by the macros of the source and its options");
  yk_text_add(self->resolver->output, "#endif\n");
  return YOKE_OK;
}

static yoke_status test_candidate(void *context, const yk_token *name, const char *condition) {
  const file *self = context;
  YK_SCOPED_FREE yk_found_header found = {0};
  YK_TRY(yk_headers_find(&self->resolver->headers, name, self->found, self->is_next, &found));
  yk_text *output = self->resolver->output;
  if (!found.header && yk_header_is_compilers(name))
    yk_text_add(output, "%s ? __has_include(%.*s) : ", condition, YK_SPELL(name));
  else
    yk_text_add(output, "%s ? %d : ", condition, found.header != NULL);
  return YOKE_OK;
}

// Replaces `__has_include(...)`. What cannot be answered now divides by zero, or names a macro that
// does not exist, so that it is an error where the compiler needs it. A macro that only wraps
// `__has_include` is made to give its argument, and each of its uses is given the answer.
static yoke_status write_test(file *self, const yk_token *line, const yk_token *word) {
  const yk_token *operand = word + 2, *close = yk_closing_parenthesis(word + 1);
  bool is_call = yk_token_is(word + 1, "(") && yk_token_is(close, ")");
  bool is_literal = is_call && is_header_name(operand);
  yk_text *output = self->resolver->output;
  bool is_wrapper = !yk_token_is_among(word, TESTS);
  yk_rewriter_copy(&self->rewriter, word->start);
  if (!is_literal && (!is_call || yk_line_is(line, "define"))) {
    if (is_call && yk_is_passed_to_has_include(line + 2, operand))
      yk_rewriter_skip(&self->rewriter, word->end);
    else if (!is_wrapper)
      yk_text_add(output, "yoke_cannot_follow_a_macro_for");
    return YOKE_OK;
  }
  self->is_next = yk_token_is(word, "__has_include_next") && self->depth;
  yk_text_add(output, "%s", is_wrapper ? "((" : "(");
  YK_TRY(is_literal ? test_candidate(self, operand, "1")
                    : yk_definitions_each_name(&self->resolver->definitions, operand, close,
                                               &self->rewriter.name, test_candidate, self));
  yk_text_add(output, "%s)", is_literal ? "0" : "1 / 0 /* __has_include has no header name */");
  if (is_wrapper)
    yk_text_add(output, " ? %.*s(1) : %.*s(0))", YK_SPELL(word), YK_SPELL(word));
  yk_rewriter_skip(&self->rewriter, close->end);
  return YOKE_OK;
}

static bool is_only_named(const yk_token *word) {
  return yk_token_is_among(word - 1, "defined ifdef ifndef elifdef elifndef define undef") ||
         (yk_token_is(word - 1, "(") && yk_token_is(word - 2, "defined"));
}

static bool is_once_operator(const yk_token *word) {
  return yk_token_is(word, "_Pragma") && yk_token_is(word + 1, "(") &&
         yk_token_is(word + 2, "\"once\"") && yk_token_is(word + 3, ")");
}

// Copies a line, with answers in place of what asks about files.
static yoke_status write_line(file *self, const yk_token *line) {
  bool may_ask = yk_line_is(line, "if elif define");
  for (const yk_token *at = line; *at->text != '\n'; at++) {
    if (!yk_token_is_word(at) || (may_ask && is_only_named(at)) ||
        at->start < self->rewriter.position)
      continue;
    if (may_ask && (yk_token_is_among(at, TESTS) ||
                    yk_definitions_wrap_has_include(&self->resolver->definitions, at))) {
      YK_TRY(write_test(self, line, at));
    } else if (self->depth && !yk_token_is(line, "#") && is_once_operator(at)) {
      yk_rewriter_copy(&self->rewriter, at->start);
      mark_once(self->resolver, self->found->header);
      yk_rewriter_skip(&self->rewriter, at[3].end);
      yk_rewriter_resume(&self->rewriter);
      self->is_shifted = true;
    } else if (self->depth && yk_token_is(at, "__INCLUDE_LEVEL__")) {
      yk_rewriter_copy(&self->rewriter, at->start);
      yk_text_add(self->resolver->output, "%zu", self->depth);
      yk_rewriter_skip(&self->rewriter, at->end);
    }
  }
  yk_rewriter_copy_line(&self->rewriter, line);
  return YOKE_OK;
}

static bool follow_conditions(file *self, const yk_token *line) {
  yk_definitions *definitions = &self->resolver->definitions;
  bool ends_guard = self->guard && line > self->guard && !self->open_conditions;
  if (line == self->guard || (ends_guard && yk_line_is(line, "endif")))
    return true;
  if (yk_line_is(line, YK_ALTERNATIVE_DIRECTIVES " endif"))
    yk_branch_close(definitions);
  self->open_conditions +=
      (size_t)(yk_line_is(line, YK_OPENING_DIRECTIVES) - yk_line_is(line, "endif"));
  return !yk_line_is(line, YK_BRANCH_DIRECTIVES) || yk_branch_open(definitions);
}

static yoke_status write_directive(file *self, const yk_token *line) {
  resolver *all = self->resolver;
  bool is_once = self->depth && yk_line_is(line, "pragma") && yk_token_is(line + 2, "once");
  if (!is_once && !yk_line_is(line, "include include_next import embed")) {
    YK_TRY(write_line(self, line));
    size_t length = all->output->bytes.count;
    YK_TRY(yk_definitions_note(&all->definitions, line, all->output));
    bool has_added = all->output->bytes.count > length;
    self->is_shifted |= has_added;
    if (has_added || (self->is_shifted && yk_line_is(line, YK_ALTERNATIVE_DIRECTIVES " endif")))
      yk_rewriter_resume(&self->rewriter);
    return follow_conditions(self, line) ? YOKE_OK : YK_OUT_OF_MEMORY();
  }
  yk_rewriter_copy(&self->rewriter, line->start);
  if (is_once)
    mark_once(all, self->found->header);
  else if (yk_line_is(line, "embed"))
    write_error(self, line + 1, "is not supported by yoke");
  else
    YK_TRY(write_include(self, line));
  yk_rewriter_skip(&self->rewriter, yk_line_end(line)->end);
  yk_rewriter_resume(&self->rewriter);
  self->is_shifted = true;
  return YOKE_OK;
}

static yoke_status write_file(file *self, const yk_lexed *lexed) {
  const yk_token *line = lexed->tokens.items, *end = line + lexed->tokens.count;
  while (line < end) {
    bool is_directive = yk_token_is(line, "#");
    const yk_token *absent = self->depth && is_directive ? required_absent(line) : NULL;
    YK_TRY((is_directive ? write_directive : write_line)(self, line));
    if (absent && yk_definitions_surely_have(&self->resolver->definitions, absent)) {
      write_error(self, absent, "was taken to be defined here");
      self->is_shifted = true;
      line = yk_branch_end(line, NULL, &(size_t){0});
      yk_rewriter_skip(&self->rewriter, line->start);
    } else {
      line = yk_line_end(line) + 1;
    }
  }
  return YOKE_OK;
}

static yoke_status write_text(resolver *self, const char *text, const char *name) {
  file top = {.resolver = self,
              .found = &(yk_found_header){.header = NULL},
              .rewriter = {text, self->output, 1, yk_token_of(name), 0}};
  if (self->output->bytes.count)
    yk_rewriter_resume(&top.rewriter);
  YK_SCOPED(yk_lexed_destroy) yk_lexed lexed = {0};
  YK_TRY(yk_lex(text, &lexed));
  return write_file(&top, &lexed);
}

// The definitions are left pointing into a text that has gone.
static yoke_status write_all(resolver *self, const char *source) {
  yk_definitions_reset(&self->definitions);
  self->pass++;
  self->output->bytes.count = self->repeated_bytes = 0;
  YK_EACH_LINE (line, self->options.macros)
    YK_TRY(yk_definitions_note(&self->definitions, line, self->output));
  if (self->options.includes.bytes.count)
    YK_TRY(write_text(self, yk_text_string(&self->options.includes), "\"<options>\""));
  YK_TRY(write_text(self, source, "\"<source>\""));
  return self->output->failed ? YK_OUT_OF_MEMORY() : YOKE_OK;
}

yoke_status yk_includes_resolve(const yoke_source *given, yk_text *out_text, yk_text *out_options) {
  *out_text = (yk_text){0};
  const char *source = given->text, *options = given->build_options ? given->build_options : "";
  resolver self = {.headers = {&self.options, given->headers, given->header_count, {0}},
                   .output = out_text,
                   .repeats = MOST_REPEATS};
  // Editors on Windows start a file with a byte order mark, which not every compiler skips.
  source += strncmp(source, YK_BYTE_ORDER_MARK, 3) == 0 ? 3 : 0;
  yoke_status status = yk_build_options_read(options, &self.options);
  while (status == YOKE_OK && (status = write_all(&self, source)) == YOKE_OK) {
    if (self.repeated_bytes > REPEATED_BYTES)
      self.repeats = self.repeats > 8 ? self.repeats / 2 : self.repeats - 1;
    else if (!self.definitions.watches_more)
      break;
  }
  *out_options = self.options.rest;
  self.options.rest = (yk_text){0};
  yk_definitions_destroy(&self.definitions);
  yk_headers_destroy(&self.headers);
  yk_build_options_destroy(&self.options);
  return status;
}
