// Copies a text with changes, and keeps the line numbers that a compiler gives to the rest.
#pragma once

#include "compiler/text/tokens.h"

typedef struct yk_rewriter {
  const char *text;
  yk_text *output;
  size_t line;   // At `position`. It starts as 1.
  yk_token name; // The file's, with its quotes. If empty, the compiler keeps the name that it has.
  size_t position;
} yk_rewriter;

// These go forward to a byte of the text.
void yk_rewriter_copy(yk_rewriter *rewriter, size_t end);
void yk_rewriter_skip(yk_rewriter *rewriter, size_t end);

// Copies to the end of a line, and heeds it if it is a #line directive.
void yk_rewriter_copy_line(yk_rewriter *rewriter, const yk_token *line);

// Writes a #line directive for the text that follows.
void yk_rewriter_resume(const yk_rewriter *rewriter);

// For a compiler that ignores #line: appends its log, with each `prefix` and line number of the
// text replaced by the file and line that those directives give.
yoke_status yk_log_relocate(const char *log, const char *prefix, const char *text, yk_text *output);
