#include "compiler/analyser/expressions.h"

#include "base/text.h"

void yk_expressions_start(yk_expressions *self) {
  *self = (yk_expressions){0};
  yk_constant(self, 1, 0);
  yk_constant(self, 1, 1);
}

uint32_t yk_note(yk_expressions *self, const char *text, LLVMValueRef instruction) {
  yk_text note = {0};
  unsigned length = 0, line = instruction && LLVMIsAInstruction(instruction)
                                  ? LLVMGetDebugLocLine(instruction)
                                  : 0;
  const char *file = line ? LLVMGetDebugLocFilename(instruction, &length) : NULL;
  yk_text_add(&note, "%s", text ? text : "");
  if (line)
    yk_text_add(&note, "%sline %u", text ? " at " : "", line);
  else if (!text)
    yk_text_add(&note, "an unknown line");
  if (length && *file != '<' && strncmp(file, "-", length) != 0)
    yk_text_add(&note, " of %.*s", (int)length, file);
  yk_key key = yk_key_of(note.bytes.items, note.bytes.count);
  const yk_table_value *known = yk_table_find(&self->known_notes, key);
  if (known)
    return (uint32_t)known->index;
  yk_require(!note.failed &&
             yk_table_set(&self->known_notes, key, (yk_table_value){.index = self->notes.count}));
  YK_ADD_TO(self->notes, note.bytes.items);
  return (uint32_t)self->notes.count - 1;
}

// What is too deep is taken to change with everything, and so lies in no particular block.
yk_expression_id yk_make_unique(yk_expressions *self, yk_expression expression, uint32_t block) {
  yk_made made = {expression, block, 1, 0};
  for (size_t i = 0; i < yk_operand_count(expression.op); i++)
    made.depth = YK_MAX(made.depth, self->all.items[expression.operands[i]].depth + 1);
  if (made.depth > YK_DEEPEST_EXPRESSION)
    made = (yk_made){{yk_note(self, "a very long calculation", NULL), .op = YK_UNKNOWN,
                      .width = expression.width},
                     YK_NONE,
                     1,
                     0};
  YK_ADD_TO(self->all, made);
  return (yk_expression_id)self->all.count - 1;
}

yk_expression_id yk_make(yk_expressions *self, yk_expression expression) {
  yk_key key = yk_key_of(&expression, sizeof expression);
  const yk_table_value *known = yk_table_find(&self->known, key);
  if (known)
    return (yk_expression_id)known->index;
  yk_expression_id id = yk_make_unique(self, expression, YK_NONE);
  yk_require(yk_table_set(&self->known, key, (yk_table_value){.index = id}));
  return id;
}

yk_expression_id yk_constant(yk_expressions *self, unsigned width, int64_t number) {
  number = width == 1 ? number & 1 : (int64_t)((uint64_t)number << (64 - width)) >> (64 - width);
  return yk_make(self, (yk_expression){number, .op = YK_CONSTANT, .width = (uint8_t)width});
}

static bool is_number(yk_expression own, int64_t number) {
  return own.op == YK_CONSTANT && own.number == number;
}

// A condition that has been widened, as comparisons of vectors are, or else YK_NONE.
static yk_expression_id condition_in(const yk_expressions *self, yk_expression own) {
  return own.op == YK_EXTEND && yk_expression_at(self, own.operands[0]).width == 1 ? own.operands[0]
                                                                                   : YK_NONE;
}

// YK_NONE if it is no simpler. If only one of the two is a constant and they commute, it is `b`.
static yk_expression_id simplify(yk_expressions *self, yk_operator op, bool is_signed,
                                 yk_expression_id a, yk_expression_id b) {
  yk_expression first = yk_expression_at(self, a), second = yk_expression_at(self, b);
  uint64_t x = (uint64_t)first.number, y = (uint64_t)second.number;
  if (first.op == YK_CONSTANT && second.op == YK_CONSTANT) {
    if (op == YK_ADD || op == YK_MULTIPLY || op == YK_XOR)
      return yk_constant(self, first.width,
                         (int64_t)(op == YK_ADD   ? x + y
                                   : op == YK_XOR ? x ^ y
                                                  : x * y));
    if (op == YK_EQUAL)
      return x == y;
  }
  if (is_number(second, 0) && (op == YK_ADD || op == YK_SUBTRACT || op == YK_OR || op == YK_XOR))
    return a;
  if ((is_number(second, 0) && (op == YK_AND || op == YK_MULTIPLY)) ||
      (b == YK_TRUE && op == YK_OR))
    return b;
  if ((is_number(second, 1) && op == YK_MULTIPLY) || (b == YK_TRUE && op == YK_AND) ||
      (a == b && (op == YK_AND || op == YK_OR)))
    return a;
  if (op == YK_XOR && first.op == YK_XOR && first.operands[1] == b)
    return first.operands[0];
  yk_expression_id condition = is_number(second, 0) ? condition_in(self, first) : YK_NONE;
  if (condition != YK_NONE && op == YK_EQUAL)
    return yk_not(self, condition);
  return op == YK_LESS && is_signed && first.flag ? condition : YK_NONE;
}

yk_expression_id yk_binary(yk_expressions *self, yk_operator op, bool is_signed, yk_expression_id a,
                           yk_expression_id b) {
  bool commutes = op == YK_ADD || op == YK_MULTIPLY || (op >= YK_AND && op <= YK_EQUAL);
  if (commutes && yk_expression_at(self, a).op == YK_CONSTANT &&
      yk_expression_at(self, b).op != YK_CONSTANT)
    return yk_binary(self, op, is_signed, b, a);
  yk_expression_id simpler = simplify(self, op, is_signed, a, b);
  uint8_t width = op == YK_EQUAL || op == YK_LESS ? 1 : yk_expression_at(self, a).width;
  return simpler != YK_NONE ? simpler
                            : yk_make(self, (yk_expression){.operands = {a, b},
                                                            .op = (uint8_t)op,
                                                            .width = width,
                                                            .flag = is_signed});
}

yk_expression_id yk_resize(yk_expressions *self, yk_expression_id id, unsigned width,
                           bool is_signed) {
  yk_expression own = yk_expression_at(self, id);
  if (own.width == width)
    return id;
  if (own.op == YK_CONSTANT && own.width > 1 && (is_signed || own.number >= 0 || width < own.width))
    return yk_constant(self, width, own.number);
  if (own.op == YK_EXTEND && width < own.width)
    return yk_resize(self, own.operands[0], width, own.flag);
  return yk_make(self, (yk_expression){.operands = {id},
                                       .op = width < own.width ? YK_TRUNCATE : YK_EXTEND,
                                       .width = (uint8_t)width,
                                       .flag = is_signed && width > own.width});
}

yk_expression_id yk_not(yk_expressions *self, yk_expression_id condition) {
  return yk_binary(self, YK_XOR, false, condition, YK_TRUE);
}

yk_expression_id yk_select(yk_expressions *self, yk_expression_id condition, yk_expression_id yes,
                           yk_expression_id no) {
  if (yes == no || condition <= YK_TRUE)
    return condition == YK_FALSE ? no : yes;
  if (yes <= YK_TRUE)
    return yes ? yk_binary(self, YK_OR, false, condition, no)
               : yk_both(self, yk_not(self, condition), no);
  if (no <= YK_TRUE)
    return yk_select(self, yk_not(self, condition), no, yes);
  return yk_make(self, (yk_expression){.operands = {condition, yes, no},
                                       .op = YK_SELECT,
                                       .width = yk_expression_at(self, yes).width});
}

yk_expression_id yk_extreme(yk_expressions *self, bool is_greater, bool is_signed,
                            yk_expression_id a, yk_expression_id b) {
  return yk_select(
      self, yk_binary(self, YK_LESS, is_signed, is_greater ? a : b, is_greater ? b : a), b, a);
}

static bool search(yk_expressions *self, yk_expression_id id, yk_leaf_test *test,
                   const void *context) {
  yk_made *own = &self->all.items[id];
  if (own->visit == self->visit)
    return false;
  own->visit = self->visit;
  if ((own->block != YK_NONE || own->expression.op == YK_UNKNOWN) && test(own, context))
    return true;
  for (size_t i = 0; i < yk_operand_count(own->expression.op); i++)
    if (search(self, own->expression.operands[i], test, context))
      return true;
  return false;
}

bool yk_has_leaf(yk_expressions *self, yk_expression_id id, yk_leaf_test *test,
                 const void *context) {
  self->visit++;
  return search(self, id, test, context);
}
