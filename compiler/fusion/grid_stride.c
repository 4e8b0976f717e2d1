#include "compiler/fusion/grid_stride.h"

#define INTEGERS "int uint long ulong unsigned size_t ptrdiff_t const"
#define CHANGES "= += -= *= /= %= &= |= ^= <<= >>= ++ --"

// Sums and products of the ids are compared by their values at this point.
#define LOCAL_ID UINT64_C(0x9e3779b97f4a7c15)
#define GROUP_ID UINT64_C(0xbf58476d1ce4e5b9)
#define LOCAL_SIZE UINT64_C(0x94d049bb133111eb)
#define GROUPS UINT64_C(0xd6e8feb86659fd93)
#define GLOBAL_ID (LOCAL_ID + GROUP_ID * LOCAL_SIZE)
#define GLOBAL_SIZE (LOCAL_SIZE * GROUPS)

// A parameter, or a variable that is declared before the loop.
typedef struct outer_name {
  const yk_token *name;
  bool is_pointer, is_integer;
  bool is_hidden; // It depends on the launch, or has no value.
  uint64_t value; // Or 0 if it is not known.
} outer_name;

typedef struct loop_reader {
  outer_name names[128];
  size_t count;
} loop_reader;

static outer_name *find_name(loop_reader *self, const yk_token *name) {
  for (size_t i = self->count; i-- > 0;)
    if (yk_tokens_equal(self->names[i].name, name))
      return &self->names[i];
  return NULL;
}

static const yk_token *find(const yk_token *first, const yk_token *end, const char *choices) {
  while (first < end && !yk_token_is_among(first, choices))
    first++;
  return first;
}

static bool are_integer_words(const yk_token *at, const yk_token *end) {
  while (at < end && yk_token_is_among(at, INTEGERS))
    at++;
  return at == end;
}

// ---- Values

static uint64_t value_of(loop_reader *self, const yk_token *at, const yk_token *end);

static uint64_t value_of_factor(loop_reader *self, const yk_token *at, const yk_token *end) {
  static const struct {
    const char *name;
    uint64_t value;
  } questions[] = {{"get_local_id", LOCAL_ID},     {"get_group_id", GROUP_ID},
                   {"get_local_size", LOCAL_SIZE}, {"get_num_groups", GROUPS},
                   {"get_global_id", GLOBAL_ID},   {"get_global_size", GLOBAL_SIZE}};
  while (at < end && yk_token_is(at, "(") && yk_after(at) < end &&
         are_integer_words(at + 1, yk_after(at) - 1))
    at = yk_after(at);
  if (at < end && yk_token_is(at, "(") && yk_after(at) == end)
    return value_of(self, at + 1, end - 1);
  for (size_t i = 0; end - at == 4 && yk_token_is(at + 2, "0") && i < YK_COUNT(questions); i++)
    if (yk_token_is(at, questions[i].name) && yk_token_is(at + 1, "("))
      return questions[i].value;
  const outer_name *own = end - at == 1 ? find_name(self, at) : NULL;
  return own ? own->value : 0;
}

static uint64_t value_of(loop_reader *self, const yk_token *at, const yk_token *end) {
  uint64_t sum = 0, product = 1;
  for (const yk_token *next; end - at < 64; at = next + 1) { // The bound is on the recursion too.
    for (next = at; next < end && !yk_token_is_among(next, "+ *");)
      next = yk_after(next);
    if (next > end || !(product *= value_of_factor(self, at, next)))
      break;
    if (next == end)
      return sum + product;
    sum += yk_token_is(next, "+") ? product : 0;
    product = yk_token_is(next, "+") ? 1 : product;
  }
  return 0;
}

// ---- Uses

static bool knows_of_launch(const yk_token *at) {
  return yk_token_contains(at, "__asm __builtin __nvvm") || yk_token_is_among(at, "asm printf") ||
         (yk_token_is(at + 1, "(") && yk_token_contains(at, "get_ group barrier intel_ amd_"));
}

static bool may_change(const outer_name *own, const yk_token *at) {
  const yk_token *before = at - 1, *after = at + 1;
  while (yk_token_is(before, "("))
    before--;
  while (yk_token_is(after, ")"))
    after++;
  return yk_token_is_among(before, "& ++ --") || yk_token_is_among(after, CHANGES " .") ||
         (!own->is_pointer && yk_token_is(after, "["));
}

typedef struct outer_uses {
  bool changes, sees_launch;
} outer_uses;

static outer_uses uses_in(loop_reader *self, const yk_token *at, const yk_token *end) {
  outer_uses uses = {0};
  for (; at < end; at++) {
    const outer_name *own =
        yk_token_is_word(at) && !yk_token_is_among(at - 1, ". ->") ? find_name(self, at) : NULL;
    uses.changes |= own && may_change(own, at);
    uses.sees_launch |= (own && own->is_hidden) || knows_of_launch(at);
  }
  return uses;
}

// ---- Declarations

// Running it in more work-items must change nothing, so it calls no function but for the ids.
static bool read_declaration(loop_reader *self, const yk_token *first, const yk_token *end) {
  const yk_token *equals = find(first, end, "="), *name = equals - 1;
  if (self->count == YK_COUNT(self->names) || name <= first || !yk_token_is_word(first) ||
      !yk_token_is_word(name) ||
      find(first, end, "local __local static return goto else do typedef , {") < end)
    return false;
  for (const yk_token *at = first; at < end; at++)
    if (at < equals ? !yk_token_is_word(at) && !yk_token_is(at, "*")
                    : at > equals && (yk_token_is_among(at, CHANGES) || *at->text == '"' ||
                                      (yk_token_is_word(at) && yk_token_is(at + 1, "(") &&
                                       !value_of_factor(self, at, at + 4))))
      return false;
  outer_uses uses = uses_in(self, equals, end);
  outer_name own = {name, find(first, name, "*") < name, are_integer_words(first, name),
                    .is_hidden = uses.sees_launch || equals == end};
  own.value = own.is_integer && equals < end ? value_of(self, equals + 1, end) : 0;
  self->names[self->count++] = own;
  return !uses.changes;
}

static bool read_parameters(loop_reader *self, const yk_token *parameters) {
  for (yk_declaration own; (own = yk_parameter_at(parameters, self->count)).first;)
    if (!read_declaration(self, own.first, own.end))
      return false;
  for (size_t i = 0; i < self->count; i++)
    self->names[i].is_hidden = false;
  return true;
}

static bool has_plain_helpers(const yk_outline *outline) {
  YK_EACH (own, outline->declarations) {
    bool is_helper = own->body && find(own->first, own->body, "kernel __kernel") == own->body;
    for (const yk_token *at = own->body; is_helper && at < own->end; at++)
      if (knows_of_launch(at))
        return false;
  }
  return true;
}

// ---- The loop

// Returns its counter if it starts at the global id.
static outer_name *read_start(loop_reader *self, const yk_token *first, const yk_token *end) {
  if (!yk_token_is(first + 1, "=")) {
    outer_name *own =
        first < end && read_declaration(self, first, end) ? &self->names[self->count - 1] : NULL;
    return own && own->value == GLOBAL_ID ? own : NULL;
  }
  outer_name *own = find_name(self, first);
  return own && own->is_integer && value_of(self, first + 2, end) == GLOBAL_ID ? own : NULL;
}

static yk_grid_stride read_loop(loop_reader *self, const yk_token *open, const yk_token *close,
                                size_t parameter_count) {
  const yk_token *statement = yk_after(open), *test = find(open, statement, ";") + 1,
                 *step = test + 4;
  outer_name *counter = step + 3 < statement ? read_start(self, open + 1, test - 1) : NULL;
  const outer_name *limit = counter ? find_name(self, test + 2) : NULL;
  if (!limit || limit == counter || !limit->is_integer || limit >= self->names + parameter_count ||
      !yk_tokens_equal(test, counter->name) || !yk_token_is(test + 1, "<") ||
      !yk_token_is(test + 3, ";") || !yk_tokens_equal(step, counter->name) ||
      !yk_token_is(step + 1, "+="))
    return (yk_grid_stride){0};
  counter->is_hidden = false;
  counter->value = 0;
  const yk_token *end = yk_after(statement);
  while (end < close && !yk_token_is_among(end - 1, "; }"))
    end = yk_after(end);
  const yk_token *rest = end;
  while (rest < close && yk_token_is(rest, ";"))
    rest++;
  outer_uses uses = uses_in(self, statement, end);
  if (rest != close || value_of(self, step + 2, statement - 1) != GLOBAL_SIZE || uses.changes ||
      uses.sees_launch || find(statement, end, "break return goto") < end)
    return (yk_grid_stride){0};
  return (yk_grid_stride){statement, end, (size_t)(limit - self->names)};
}

yk_grid_stride yk_grid_stride_find(const yk_outline *outline, const yk_declaration *kernel,
                                   const yk_token *parameters) {
  loop_reader self = {0};
  bool is_plain = read_parameters(&self, parameters);
  size_t parameter_count = self.count;
  const yk_token *at = kernel->body + 1, *close = kernel->end - 1;
  for (const yk_token *end; is_plain && at < close && !yk_token_is(at, "for"); at = end + 1)
    is_plain = (end = find(at, close, ";")) == at || read_declaration(&self, at, end);
  return is_plain && at < close && has_plain_helpers(outline)
             ? read_loop(&self, at + 1, close, parameter_count)
             : (yk_grid_stride){0};
}
