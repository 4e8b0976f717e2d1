#include "compiler/text/rewriter.h"

void yk_rewriter_skip(yk_rewriter *rewriter, size_t end) {
  for (; rewriter->position < end; rewriter->position++) {
    const char *at = rewriter->text + rewriter->position;
    rewriter->line += *at == '\n' || (*at == '\r' && at[1] != '\n');
  }
}

void yk_rewriter_copy(yk_rewriter *rewriter, size_t end) {
  if (end > rewriter->position)
    yk_text_add(rewriter->output, "%.*s", (int)(end - rewriter->position),
                rewriter->text + rewriter->position);
  yk_rewriter_skip(rewriter, end);
}

static void heed_line(yk_rewriter *rewriter, const yk_token *line) {
  if (!yk_token_is(line, "#") || *line[1].text == '\n')
    return;
  const yk_token *number = line + 1 + yk_token_is(line + 1, "line");
  if (*number->text < '0' || *number->text > '9')
    return;
  rewriter->line = strtoul(number->text, NULL, 10);
  if (*number[1].text == '"' && number[1].length > 1 && rewriter->name.length)
    rewriter->name = number[1];
}

void yk_rewriter_copy_line(yk_rewriter *rewriter, const yk_token *line) {
  yk_rewriter_copy(rewriter, yk_line_end(line)->end);
  heed_line(rewriter, line);
}

void yk_rewriter_resume(const yk_rewriter *rewriter) {
  yk_text_add(rewriter->output, "\n#line %zu %.*s\n", rewriter->line, (int)rewriter->name.length,
              rewriter->name.length ? rewriter->name.text : "");
}

static yk_rewriter place_of(const char *text, const yk_lexed *lexed, size_t true_line,
                            yk_token name) {
  yk_rewriter counter = {.text = text, .line = 1}, place = {.text = text, .line = 1, .name = name};
  while (counter.line < true_line && text[counter.position])
    yk_rewriter_skip(&counter, counter.position + 1);
  YK_EACH_LINE (line, *lexed) {
    if (yk_line_end(line)->end > counter.position)
      break;
    yk_rewriter_skip(&place, yk_line_end(line)->end);
    heed_line(&place, line);
  }
  yk_rewriter_skip(&place, counter.position);
  return place;
}

yoke_status yk_log_relocate(const char *log, const char *prefix, const char *text,
                            yk_text *output) {
  YK_SCOPED(yk_lexed_destroy) yk_lexed lexed = {0};
  YK_TRY(yk_lex(text, &lexed));
  for (char *at; (at = strstr(log, prefix)); log = at) {
    yk_text_add(output, "%.*s", (int)(at - log), log);
    size_t line = strtoul(at + strlen(prefix), &at, 10);
    yk_rewriter place = place_of(text, &lexed, line, yk_token_of("\"<source>\""));
    yk_text_add(output, "%.*s:%zu", (int)place.name.length - 2, place.name.text + 1, place.line);
  }
  yk_text_add(output, "%s", log);
  return output->failed ? YK_OUT_OF_MEMORY() : YOKE_OK;
}
