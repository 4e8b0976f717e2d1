// What a program's build options say to the preprocessor.
#pragma once

#include "compiler/text/tokens.h"

typedef struct yk_build_options {
  yk_lexed macros;          // -D and -U, as directives.
  YK_ARRAY(char *) folders; // Of -I and its kin, in the order of search.
  yk_text includes;         // -include, as directives.
  yk_text rest;             // The options as they were written, but for those that name files.
  yk_text others;           // Those that are not the preprocessor's.
} yk_build_options;

// Destroy the result even after a failure.
yoke_status yk_build_options_read(const char *text, yk_build_options *out_options);
void yk_build_options_destroy(yk_build_options *options);
