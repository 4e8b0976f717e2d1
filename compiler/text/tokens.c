#include "compiler/text/tokens.h"

typedef struct lexer {
  const char *text;  // Without trigraphs and splices, and with "\n" for each line's end.
  uint32_t *origins; // Where each of its bytes was written.
  yk_lexed *lexed;
} lexer;

static size_t line_break_length(const char *at) {
  return *at == '\r' ? 1 + (at[1] == '\n') : *at == '\n';
}

static char read_character(const char **at) {
  static const char trigraphs[] = "=/'()!<>-", meanings[] = "#\\^[]|{}~";
  const char *text = *at;
  const char *found =
      text[0] == '?' && text[1] == '?' && text[2] ? strchr(trigraphs, text[2]) : NULL;
  size_t line_break = line_break_length(text);
  *at += found ? 3 : YK_MAX(line_break, 1);
  return (char)(found ? meanings[found - trigraphs] : line_break ? '\n' : *text);
}

static void join_lines(const char *text, char *joined, uint32_t *origins) {
  const char *at = text;
  while (*at) {
    *origins = (uint32_t)(at - text);
    char character = read_character(&at);
    const char *after = character == '\\' ? at + strspn(at, " \t") : "";
    if (line_break_length(after)) {
      at = after + line_break_length(after);
    } else {
      *joined++ = character;
      origins++;
    }
  }
  memcpy(joined, "\n", 2);
  origins[0] = origins[1] = (uint32_t)(at - text);
}

static bool is_digit(char character) {
  return character >= '0' && character <= '9';
}

static bool is_letter(char character) {
  return ((character | 0x20) >= 'a' && (character | 0x20) <= 'z') || character == '_' ||
         character == '$' || (unsigned char)character >= 0x80;
}

static const char *number_end(const char *at) {
  const char *digits =
      *at == '0' && (at[1] | 0x20) == 'x' ? "0123456789abcdefABCDEF" : "0123456789";
  for (at++;; at++)
    if (!is_digit(*at) && !is_letter(*at) && *at != '.' &&
        !((*at == '+' || *at == '-') && strchr("eEpP", at[-1])) &&
        !(*at == '\'' && strchr(digits, at[1])))
      return at;
}

// One that is not closed takes the rest of its line.
static const char *literal_end(const char *at, char close, bool has_escapes) {
  for (at++; *at != close && *at != '\n'; at++)
    at += has_escapes && *at == '\\' && at[1] != '\n';
  return at + (*at == close);
}

static const char *punctuator_end(const char *at) {
  static const char *const long_ones[] = {"%:%:", "...", "<<=", ">>=", "->", "++", "--", "<<",
                                          ">>",   "<=",  ">=",  "==",  "!=", "&&", "||", "*=",
                                          "/=",   "%=",  "+=",  "-=",  "&=", "^=", "|=", "##",
                                          "::",   "<:",  ":>",  "<%",  "%>", "%:"};
  for (size_t i = 0; i < YK_COUNT(long_ones); i++)
    if (*at == *long_ones[i] && strncmp(at, long_ones[i], strlen(long_ones[i])) == 0)
      return at + strlen(long_ones[i]);
  return at + 1;
}

static bool expects_header_name(const yk_tokens *tokens) {
  const yk_token *last = tokens->count > 1 ? &tokens->items[tokens->count - 2] : NULL;
  return last && (yk_line_is(last, "include include_next import") ||
                  (yk_token_is_among(last, "__has_include __has_include_next") &&
                   yk_token_is(last + 1, "(")));
}

static const char *token_end(const char *at, const yk_tokens *before) {
  if ((*at == '<' || *at == '"') && expects_header_name(before))
    return literal_end(at, *at == '<' ? '>' : '"', false);
  if (*at == '"' || *at == '\'')
    return literal_end(at, *at, true);
  if (is_digit(*at) || (*at == '.' && is_digit(at[1])))
    return number_end(at);
  if (!is_letter(*at))
    return punctuator_end(at);
  while (is_letter(*at) || is_digit(*at))
    at++;
  return at;
}

static const char *skip_space(const char *at, bool *out_ends_in_comment) {
  for (;;) {
    at += strspn(at, " \t\f\v");
    if (at[0] != '/' || (at[1] != '/' && at[1] != '*'))
      return at;
    const char *end = at[1] == '*' ? strstr(at + 2, "*/") : strchr(at, '\n');
    *out_ends_in_comment = !end;
    at = !end ? strrchr(at, '\n') : at[1] == '*' ? end + 2 : end;
  }
}

static void resolve_digraph(yk_token *token) {
  static const char *const digraphs[][2] = {{"<:", "["}, {":>", "]"}, {"<%", "{"},
                                            {"%>", "}"}, {"%:", "#"}, {"%:%:", "##"}};
  for (size_t i = 0; i < YK_COUNT(digraphs); i++)
    if (yk_token_is(token, digraphs[i][0])) {
      token->text = digraphs[i][1];
      token->length = (uint32_t)strlen(token->text);
    }
}

static bool read_tokens(const lexer *self) {
  for (const char *at = self->text; *at;) {
    const char *start = skip_space(at, &self->lexed->ends_in_comment);
    const char *end = token_end(start, &self->lexed->tokens);
    yk_token token = {.text = start,
                      .length = (uint32_t)(end - start),
                      .start = self->origins[start - self->text],
                      .end = self->origins[end - self->text],
                      .follows_space = start > at || (at > self->text && at[-1] == '\n')};
    resolve_digraph(&token);
    if (!YK_PUSH(self->lexed->tokens, token))
      return false;
    at = end;
  }
  return true;
}

yoke_status yk_lex(const char *text, yk_lexed *out_lexed) {
  size_t size = strlen(text) + 2;
  *out_lexed = (yk_lexed){0};
  if (size > UINT32_MAX)
    return YK_FAIL(YOKE_ERROR_BUILD, "a source must be smaller than 4 GiB");
  lexer self = {out_lexed->spellings = malloc(size), calloc(size, sizeof(uint32_t)), out_lexed};
  bool done = self.text && self.origins;
  if (done) {
    join_lines(text, out_lexed->spellings, self.origins);
    done = read_tokens(&self);
  }
  free(self.origins);
  return done ? YOKE_OK : YK_OUT_OF_MEMORY();
}

void yk_lexed_destroy(yk_lexed *lexed) {
  free(lexed->tokens.items);
  free(lexed->spellings);
}

bool yk_token_is_among(const yk_token *token, const char *choices) {
  for (const char *at = choices; (at = strchr(at, *token->text)); at++)
    if ((at == choices || at[-1] == ' ') && strncmp(at, token->text, token->length) == 0 &&
        (!at[token->length] || at[token->length] == ' '))
      return true;
  return false;
}

bool yk_token_contains(const yk_token *token, const char *part) {
  return memmem(token->text, token->length, part, strlen(part)) != NULL;
}

bool yk_token_is_word(const yk_token *token) {
  return is_letter(*token->text);
}

void yk_tokens_write(const yk_token *first, const yk_token *end, yk_text *text) {
  for (; first < end; first++)
    yk_text_add(text, "%.*s ", YK_SPELL(first));
}

const yk_token *yk_line_end(const yk_token *token) {
  while (*token->text != '\n')
    token++;
  return token;
}
