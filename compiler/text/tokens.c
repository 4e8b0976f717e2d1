#include "compiler/text/tokens.h"

#include <ctype.h>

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

// Resolves trigraphs and splices, ends each line with "\n", and notes where each byte was written.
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

// Clang also takes Unicode's spaces, such as the no-break ones in code copied from a web page.
static size_t space_length(const char *at) {
  if ((unsigned char)*at < 0x80)
    return *at == ' ' || *at == '\t' || *at == '\f' || *at == '\v';
  yk_token next = {.text = at, .length = *at == '\xc2' ? 2 : 3};
  return yk_token_is_among(
             &next,
             "\xc2\x85 \u00a0 \u1680 \u180e \u2000 \u2001 \u2002 \u2003 \u2004 \u2005 \u2006 "
             "\u2007 \u2008 \u2009 \u200a \u2028 \u2029 \u202f \u205f \u3000")
             ? next.length
             : 0;
}

static bool is_letter(const char *at) {
  return ((*at | 0x20) >= 'a' && (*at | 0x20) <= 'z') || *at == '_' || *at == '$' ||
         ((unsigned char)*at >= 0x80 && !space_length(at));
}

static const char *number_end(const char *at) {
  const char *digits =
      *at == '0' && (at[1] | 0x20) == 'x' ? "0123456789abcdefABCDEF" : "0123456789";
  for (at++;; at++)
    if (!isdigit((unsigned char)*at) && !is_letter(at) && *at != '.' &&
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
  // Most are one character, which the next one shows without a search.
  yk_token longest = {.text = at, .length = at[1] && strchr(":.<>+-=&|#%", at[1]) ? 4 : 1};
  while (longest.length > 1 &&
         !yk_token_is_among(&longest, "%:%: ... <<= >>= -> ++ -- << >> <= >= == != && || *= /= %= "
                                      "+= -= &= ^= |= ## :: <: :> <% %> %:"))
    longest.length--;
  return at + longest.length;
}

static bool expects_header_name(const yk_tokens *tokens) {
  const yk_token *last = tokens->count > 1 ? &tokens->items[tokens->count - 2] : NULL;
  return last && (yk_line_is(last, "include include_next import") ||
                  (yk_token_is_among(last, "__has_include __has_include_next") &&
                   yk_token_is(last + 1, "(")));
}

// As in R"x(...)x". NULL if no such string starts at `quote`, which follows the word at `at`.
static const char *raw_string_end(const char *at, const char *quote) {
  yk_token prefix = {.text = at, .length = (uint32_t)(quote - at)};
  if (*quote != '"' || !yk_token_is_among(&prefix, "R LR uR UR u8R"))
    return NULL;
  size_t length = strcspn(quote + 1, "() \\\n");
  for (at = quote + 1 + length; quote[1 + length] == '(' && (at = strchr(at, ')')); at++)
    if (strncmp(at + 1, quote + 1, length) == 0 && at[1 + length] == '"')
      return at + length + 2;
  return NULL;
}

static const char *token_end(const char *at, const yk_tokens *before) {
  if ((*at == '<' || *at == '"') && expects_header_name(before))
    return literal_end(at, *at == '<' ? '>' : '"', false);
  if (*at == '"' || *at == '\'')
    return literal_end(at, *at, true);
  if (isdigit((unsigned char)*at) || (*at == '.' && isdigit((unsigned char)at[1])))
    return number_end(at);
  if (!is_letter(at))
    return punctuator_end(at);
  const char *end = at;
  while (is_letter(end) || isdigit((unsigned char)*end))
    end++;
  const char *raw_end = raw_string_end(at, end);
  return raw_end ? raw_end : end;
}

static const char *skip_space(const char *at, bool *out_ends_in_comment) {
  for (;;) {
    while (space_length(at))
      at += space_length(at);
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
  bool may_be_one = token->length > 1 && !is_letter(token->text);
  for (size_t i = 0; may_be_one && i < YK_COUNT(digraphs); i++)
    if (yk_token_is(token, digraphs[i][0])) {
      token->text = digraphs[i][1];
      token->length = (uint32_t)strlen(token->text);
    }
}

static bool read_tokens(yk_lexed *lexed, const uint32_t *origins) {
  for (const char *text = lexed->spellings, *at = text; *at;) {
    const char *start = skip_space(at, &lexed->ends_in_comment);
    const char *end = token_end(start, &lexed->tokens);
    yk_token token = {.text = start,
                      .length = (uint32_t)(end - start),
                      .start = origins[start - text],
                      .end = origins[end - text],
                      .follows_space = start > at || (at > text && at[-1] == '\n')};
    resolve_digraph(&token);
    if (!YK_PUSH(lexed->tokens, token))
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
  YK_SCOPED_FREE uint32_t *origins = yk_allocate(size, sizeof *origins);
  if (!origins || !(out_lexed->spellings = malloc(size)))
    return YK_OUT_OF_MEMORY();
  join_lines(text, out_lexed->spellings, origins);
  return read_tokens(out_lexed, origins) ? YOKE_OK : YK_OUT_OF_MEMORY();
}

void yk_lexed_destroy(yk_lexed *lexed) {
  free(lexed->tokens.items);
  free(lexed->spellings);
}

// The choices are so short that calls of the C library would take most of the time.
bool yk_token_is_among(const yk_token *token, const char *choices) {
  for (const char *at = choices; *at; at += *at == ' ') {
    size_t same = 0;
    while (same < token->length && at[same] && at[same] == token->text[same])
      same++;
    for (at += same; *at && *at != ' '; at++)
      same = 0;
    if (same && same == token->length)
      return true;
  }
  return false;
}

bool yk_token_contains(const yk_token *token, const char *choices) {
  size_t length = strcspn(choices, " ");
  return memmem(token->text, token->length, choices, length) ||
         (choices[length] && yk_token_contains(token, choices + length + 1));
}

bool yk_token_is_word(const yk_token *token) {
  return is_letter(token->text);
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

const yk_token *yk_closing_parenthesis(const yk_token *open) {
  for (ptrdiff_t depth = 0; *open->text != '\n'; open++)
    if ((depth += yk_token_is(open, "(") - yk_token_is(open, ")")) <= 0)
      break;
  return open;
}

yk_token yk_line_stacked_macro(const yk_token *line) {
  bool stacks = yk_line_is(line, "pragma") && yk_token_is_among(line + 2, "push_macro pop_macro") &&
                yk_token_is(line + 3, "(") && line[4].length > 2;
  return stacks ? (yk_token){.text = line[4].text + 1, .length = line[4].length - 2}
                : (yk_token){0};
}

const yk_token *yk_branch_end(const yk_token *line, const yk_token *end, size_t *branches) {
  for (size_t depth = 0; (line = yk_line_end(line) + 1) != end;) {
    if (!depth && yk_line_is(line, YK_ALTERNATIVE_DIRECTIVES " endif"))
      break;
    depth += (size_t)(yk_line_is(line, YK_OPENING_DIRECTIVES) - yk_line_is(line, "endif"));
    *branches += yk_line_is(line, YK_BRANCH_DIRECTIVES);
  }
  return line;
}
