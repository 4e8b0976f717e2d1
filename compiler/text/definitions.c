#include "compiler/text/definitions.h"

#include "compiler/text/macros.h"

#define RECORD "__yoke_which_"

enum {
  MAX_COMBINATIONS = 1 << 16
};

typedef struct history {
  YK_ARRAY(const yk_token *) definitions; // Each once.
  size_t last;                            // One more than an index of those, or 0 after an #undef,
  yk_branch branch;                       // which stood here.
} history;

static history *history_of(const yk_definitions *self, const yk_token *name) {
  return yk_table_pointer(&self->macros, yk_token_key(name));
}

void yk_definitions_reset(yk_definitions *definitions) {
  yk_table_clear_records(&definitions->macros, yk_free_items);
  free(definitions->open_branches.items);
  *definitions = (yk_definitions){.watched = definitions->watched};
}

void yk_definitions_destroy(yk_definitions *definitions) {
  yk_definitions_reset(definitions);
  yk_table_clear(&definitions->watched);
}

bool yk_branch_open(yk_definitions *definitions) {
  return YK_PUSH(definitions->open_branches, ++definitions->serial);
}

void yk_branch_close(yk_definitions *definitions) {
  definitions->open_branches.count -= definitions->open_branches.count > 0;
}

yk_branch yk_branch_current(const yk_definitions *definitions) {
  size_t depth = definitions->open_branches.count;
  return (yk_branch){depth, depth ? definitions->open_branches.items[depth - 1] : 0};
}

bool yk_branch_is_open(const yk_definitions *definitions, yk_branch branch) {
  return !branch.depth || (branch.depth <= definitions->open_branches.count &&
                           definitions->open_branches.items[branch.depth - 1] == branch.serial);
}

static bool are_same(const yk_token *a, const yk_token *b) {
  for (; yk_tokens_equal(a, b) && *a->text != '\n'; a++, b++)
    if (a[1].follows_space != b[1].follows_space && *a[1].text != '\n')
      return false;
  return yk_tokens_equal(a, b);
}

static bool add_definition(history *macro, const yk_token *definition) {
  for (macro->last = 1; macro->last <= macro->definitions.count; macro->last++)
    if (are_same(macro->definitions.items[macro->last - 1], definition))
      return true;
  return YK_PUSH(macro->definitions, definition);
}

static void note_pragma(yk_definitions *self, const yk_token *pragma, yk_token name,
                        yk_text *output) {
  history *macro = history_of(self, &name);
  if (macro && yk_token_is(pragma, "pop_macro"))
    macro->branch = (yk_branch){SIZE_MAX, 0};
  if (yk_table_find(&self->watched, yk_token_key(&name)))
    yk_text_add(output, "\n#pragma %.*s(\"" RECORD "%.*s\")\n", YK_SPELL(pragma), YK_SPELL(&name));
}

yoke_status yk_definitions_note(yk_definitions *definitions, const yk_token *line,
                                yk_text *output) {
  if (yk_line_stacked_macro(line).text)
    note_pragma(definitions, line + 2, yk_line_stacked_macro(line), output);
  if (!yk_line_is(line, "define undef") || !yk_token_is_word(line + 2))
    return YOKE_OK;
  const yk_token *name = line + 2;
  history *macro = yk_table_record(&definitions->macros, yk_token_key(name), sizeof *macro);
  if (!macro)
    return YK_OUT_OF_MEMORY();
  macro->last = 0;
  macro->branch = yk_branch_current(definitions);
  if (yk_line_is(line, "define") && !add_definition(macro, name))
    return YK_OUT_OF_MEMORY();
  if (yk_table_find(&definitions->watched, yk_token_key(name)))
    yk_text_add(output, "\n#undef " RECORD "%.*s\n#define " RECORD "%.*s %zu\n", YK_SPELL(name),
                YK_SPELL(name), macro->last);
  return YOKE_OK;
}

bool yk_definitions_surely_have(const yk_definitions *definitions, const yk_token *name) {
  const history *macro = history_of(definitions, name);
  return macro && macro->last && yk_branch_is_open(definitions, macro->branch);
}

bool yk_is_passed_to_has_include(const yk_token *definition, const yk_token *word) {
  return yk_token_is(definition + 1, "(") && !definition[1].follows_space &&
         yk_token_is_word(definition + 2) && yk_token_is(definition + 3, ")") &&
         word > definition + 5 && yk_tokens_equal(word, definition + 2) &&
         yk_token_is(word - 2, "__has_include") && yk_token_is(word - 1, "(") &&
         yk_token_is(word + 1, ")");
}

bool yk_definitions_wrap_has_include(const yk_definitions *definitions, const yk_token *name) {
  const history *macro = history_of(definitions, name);
  bool wraps = false;
  for (size_t i = 0; macro && i < macro->definitions.count; i++) {
    const yk_token *own = macro->definitions.items[i], *end = yk_line_end(own);
    if (end < own + 4 || !yk_token_is(own + 1, "(") || own[1].follows_space)
      return false;
    for (const yk_token *at = own + 3; at < end; at++)
      if (yk_tokens_equal(at, own + 2) && !(wraps = yk_is_passed_to_has_include(own, at)))
        return false;
  }
  return wraps;
}

// Which definition of a macro one expansion takes, numbered like a history's `last`.
typedef struct choice {
  const history *macro;
  size_t number, most;
} choice;

typedef struct trial {
  yk_expander expander;
  yk_definitions *definitions;
  const yk_token *next, *end;
  yk_token file_definition[3];
  YK_ARRAY(choice) choices; // In the order in which the expansion meets the macros.
} trial;

static const yk_token *read_name(yk_expander *expander) {
  trial *self = (trial *)expander;
  return self->next < self->end ? self->next++ : NULL;
}

static const yk_token *chosen(const choice *own) {
  return own->number ? own->macro->definitions.items[own->number - 1] : NULL;
}

static const yk_token *choose(yk_expander *expander, const yk_token *word) {
  trial *self = (trial *)expander;
  yk_definitions *all = self->definitions;
  const history *macro = history_of(all, word);
  if (!macro || !macro->definitions.count)
    return yk_token_is(word, "__FILE__") ? self->file_definition : NULL;
  YK_EACH (own, self->choices)
    if (own->macro == macro)
      return chosen(own);
  choice first = yk_branch_is_open(all, macro->branch)
                     ? (choice){macro, macro->last, macro->last}
                     : (choice){macro, 0, macro->definitions.count};
  all->watches_more |= !yk_table_find(&all->watched, yk_token_key(word));
  if (!yk_table_set(&all->watched, yk_token_key(word), (yk_table_value){0}) ||
      !YK_PUSH(self->choices, first))
    expander->status = YK_OUT_OF_MEMORY();
  return chosen(&first);
}

// Each result is the name and the condition, ended by a NUL each.
static void add_result(const trial *self, const yk_tokens *tokens, yk_text *results) {
  bool is_quoted = tokens->count == 1 && *tokens->items->text == '"' && tokens->items->length > 2;
  if (!is_quoted && (tokens->count < 3 || !yk_token_is(tokens->items, "<") ||
                     !yk_token_is(&tokens->items[tokens->count - 1], ">")))
    return;
  YK_EACH (token, *tokens)
    yk_text_add(results, "%s%.*s", token->follows_space && token > tokens->items ? " " : "",
                YK_SPELL(token));
  yk_text_add(results, "%c1", 0);
  YK_EACH (own, self->choices) {
    const yk_token *name = own->macro->definitions.items[0];
    yk_text_add(results, " && %sdefined(%.*s)", own->number ? "" : "!", YK_SPELL(name));
    if (own->number)
      yk_text_add(results, " && " RECORD "%.*s == %zu", YK_SPELL(name), own->number);
  }
  yk_text_add(results, "%c", 0);
}

static bool choose_next(trial *self) {
  for (; self->choices.count; self->choices.count--) {
    choice *last = &self->choices.items[self->choices.count - 1];
    if (last->number++ < last->most)
      return true;
  }
  return false;
}

static void destroy_trial(trial *self) {
  free(self->choices.items);
  yk_expander_destroy(&self->expander);
}

static yoke_status list_names(trial *self, const yk_token *first, yk_text *results) {
  size_t combinations = 0;
  do {
    YK_SCOPED_FREE yk_tokens tokens = {0};
    self->next = first;
    YK_TRY(yk_expand_macros(&self->expander, &tokens));
    add_result(self, &tokens, results);
  } while (++combinations < MAX_COMBINATIONS && choose_next(self));
  return results->failed ? YK_OUT_OF_MEMORY() : YOKE_OK;
}

yoke_status yk_definitions_each_name(yk_definitions *definitions, const yk_token *first,
                                     const yk_token *end, const yk_token *file,
                                     yk_name_visitor *visit, void *context) {
  YK_SCOPED(destroy_trial)
  trial self = {.expander = {.find = choose, .read = read_name},
                .definitions = definitions,
                .end = end,
                .file_definition = {yk_token_of("__FILE__"), *file, yk_token_of("\n")}};
  // The visits come afterwards, since they may define more.
  YK_SCOPED_FREE yk_text results = {0};
  YK_TRY(list_names(&self, first, &results));
  for (size_t at = 0; at < results.bytes.count;) {
    yk_token name = yk_token_of(results.bytes.items + at);
    const char *condition = name.text + name.length + 1;
    at += name.length + strlen(condition) + 2;
    YK_TRY(visit(context, &name, condition));
  }
  return YOKE_OK;
}
