#include "compiler/text/options.h"

#define SPACES " \t\r\n"

// Those that name folders stand in the order in which the folders are searched.
enum flag {
  QUOTED_FOLDER,
  FOLDER,
  SYSTEM_FOLDER,
  LAST_FOLDER,
  HEADER,
  MACRO_HEADER,
  DEFINE,
  UNDEFINE,
  OTHER
};

static const char *const flags[OTHER] = {"-iquote",  "-I",       "-isystem", "-idirafter",
                                         "-include", "-imacros", "-D",       "-U"};

typedef struct option {
  enum flag flag;
  const char *start, *value, *end;
} option;

static const char *word_end(const char *at) {
  for (; *at && !strchr(SPACES, *at); at++) {
    const char *close = *at == '"' || *at == '\'' ? strchr(at + 1, *at) : NULL;
    // An apostrophe inside a word, as in a person's folder, opens no quotation.
    if (close && (*at == '"' || strchr(SPACES "=I", at[-1])))
      at = close;
    else if (*at == '\\' && at[1] == ' ')
      at++;
  }
  return at;
}

static bool read_option(const char *at, option *out) {
  at += strspn(at, SPACES);
  *out = (option){.start = at, .value = at + 1};
  if (!*at)
    return false;
  while (out->flag < OTHER && strncmp(at, flags[out->flag], strlen(flags[out->flag])) != 0)
    out->flag++;
  if (out->flag < OTHER) {
    out->value = at + strlen(flags[out->flag]);
    out->value += strspn(out->value, SPACES);
  }
  out->flag = *out->value ? out->flag : OTHER;
  out->end = word_end(out->value);
  return true;
}

static void write_path(const option *own, yk_text *text) {
  bool has_apostrophes = *own->value == '\'' && own->end[-1] == '\'';
  yk_text_add(text, "%s", "");
  for (const char *at = own->value + has_apostrophes; at < own->end - has_apostrophes; at++)
    if (*at != '"' && (*at != '\\' || at[1] != ' '))
      yk_text_add(text, "%c", *at);
}

static void write_macro(option own, yk_text *text) {
  if (*own.value == '"' && own.end > own.value + 1 && own.end[-1] == '"') {
    own.value++;
    own.end--;
  }
  const char *equals = memchr(own.value, '=', (size_t)(own.end - own.value));
  yk_text_add(text, "#%s %.*s ", own.flag == DEFINE ? "define" : "undef",
              (int)((equals ? equals : own.end) - own.value), own.value);
  if (!equals) {
    yk_text_add(text, "1\n");
    return;
  }
  // Quotes around a value with spaces only hold it together.
  const char *value = equals + 1;
  size_t length = (size_t)(own.end - value);
  bool is_held = length > 2 && strchr("\"'", *value) && memchr(value, ' ', length);
  yk_text_add(text, "%.*s\n", (int)length - 2 * is_held, value + is_held);
}

static bool read_folders(const char *text, enum flag flag, yk_build_options *options) {
  for (option own = {.end = text}; read_option(own.end, &own);) {
    if (own.flag != flag)
      continue;
    yk_text path = {0};
    write_path(&own, &path);
    if (path.failed || !YK_PUSH(options->folders, path.bytes.items)) {
      free(path.bytes.items);
      return false;
    }
  }
  return true;
}

yoke_status yk_build_options_read(const char *text, yk_build_options *out_options) {
  *out_options = (yk_build_options){0};
  YK_SCOPED_FREE yk_text macros = {0};
  for (option own = {.end = text}; read_option(own.end, &own);) {
    if (own.flag == DEFINE || own.flag == UNDEFINE)
      write_macro(own, &macros);
    if (own.flag >= DEFINE)
      yk_text_add(&out_options->rest, "%s%.*s", out_options->rest.bytes.count ? " " : "",
                  (int)(own.end - own.start), own.start);
    if (own.flag == OTHER)
      yk_text_add(&out_options->others, "%.*s ", (int)(own.end - own.start), own.start);
    if (own.flag == HEADER || own.flag == MACRO_HEADER) {
      yk_text_add(&out_options->includes, "#include \"");
      write_path(&own, &out_options->includes);
      yk_text_add(&out_options->includes, "\"\n");
    }
  }
  bool done = !macros.failed && !out_options->rest.failed && !out_options->others.failed &&
              !out_options->includes.failed;
  for (enum flag flag = QUOTED_FOLDER; flag <= LAST_FOLDER; flag++)
    done = done && read_folders(text, flag, out_options);
  return done ? yk_lex(yk_text_string(&macros), &out_options->macros) : YK_OUT_OF_MEMORY();
}

void yk_build_options_destroy(yk_build_options *options) {
  yk_lexed_destroy(&options->macros);
  YK_EACH (folder, options->folders)
    free(*folder);
  free(options->folders.items);
  free(options->includes.bytes.items);
  free(options->rest.bytes.items);
  free(options->others.bytes.items);
}
