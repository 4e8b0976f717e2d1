// A final text's tokens as one device's compiler sees them.
//
// yoke cannot know the macros that a driver defines, so it decides no condition. The first build
// marks the branches that the compiler takes, and reports them in the names of empty kernels.
#pragma once

#include "compiler/text/macros.h"
#include "compiler/text/options.h"

// Generated names start with this, which C reserves.
#define YK_RESERVED "__yoke_"

typedef struct yk_directive {
  const yk_token *line;
  size_t tokens_before; // Of the results.
} yk_directive;

typedef struct yk_preprocessor {
  yk_expander expander;
  const char *text;
  size_t unit; // Its number among those that are linked, which keeps their reports apart.
  yk_lexed lexed, known_macros;
  yk_build_options options;
  bool *taken; // By branch.
  yk_table definitions;
  YK_ARRAY(struct yk_pushed_macro) pushed; // By #pragma push_macro.
  const yk_token *next;
  size_t branch;

  // The results. A "\n" stands before and after the tokens.
  yk_tokens tokens;
  YK_ARRAY(yk_directive) directives; // Those of the text that no condition hid.
  bool is_cpp, has_generic_pointers;
} yk_preprocessor;

// It borrows the text. Destroy it even after a failure.
yoke_status yk_preprocessor_init(yk_preprocessor *preprocessor, const char *text,
                                 const char *options);
void yk_preprocessor_destroy(yk_preprocessor *preprocessor);

// Appends the text with the marks and the reporting kernels.
void yk_preprocessor_write_marked(const yk_preprocessor *preprocessor, yk_text *output);

// Appends the options' macros and the text, with each condition replaced by its outcome. `outcomes`
// is as `taken` was after a run, with a '0' or a '1' for each branch.
void yk_preprocessor_write_decided(const yk_preprocessor *preprocessor, const char *outcomes,
                                   yk_text *output);
void yk_preprocessor_write_outcomes(const yk_preprocessor *preprocessor, yk_text *output);

// `kernel_names` is CL_PROGRAM_KERNEL_NAMES of the marked text.
yoke_status yk_preprocessor_run(yk_preprocessor *preprocessor, const char *kernel_names);

// The same from the outcomes that an earlier run wrote. It leaves the last two results false.
yoke_status yk_preprocessor_run_decided(yk_preprocessor *preprocessor, const char *outcomes);
