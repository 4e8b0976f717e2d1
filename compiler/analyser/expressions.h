// Makes expressions. Equal ones are made once, and those that say nothing are left out.
#pragma once

#include "compiler/analyser/common.h"
#include "compiler/footprint/expression.h"

enum {
  YK_FALSE,
  YK_TRUE
};

typedef struct yk_made {
  yk_expression expression;
  uint32_t block; // Of one that stands for itself alone: where it gets its value. Else YK_NONE.
  uint32_t depth, visit;
} yk_made;

typedef struct yk_expressions {
  YK_ARRAY(yk_made) all;
  YK_ARRAY(char *) notes;
  yk_table known, known_notes;
  uint32_t visit;
} yk_expressions;

void yk_expressions_start(yk_expressions *self);

static inline yk_expression yk_expression_at(const yk_expressions *self, yk_expression_id id) {
  return self->all.items[id].expression;
}

// The text, if any, and then the instruction's line.
uint32_t yk_note(yk_expressions *self, const char *text, LLVMValueRef instruction);

yk_expression_id yk_make(yk_expressions *self, yk_expression expression);
yk_expression_id yk_make_unique(yk_expressions *self, yk_expression expression, uint32_t block);
yk_expression_id yk_constant(yk_expressions *self, unsigned width, int64_t number);

// The result has the width of the operands, or is a condition.
yk_expression_id yk_binary(yk_expressions *self, yk_operator op, bool is_signed, yk_expression_id a,
                           yk_expression_id b);
yk_expression_id yk_resize(yk_expressions *self, yk_expression_id id, unsigned width,
                           bool is_signed);
yk_expression_id yk_not(yk_expressions *self, yk_expression_id condition);
yk_expression_id yk_select(yk_expressions *self, yk_expression_id condition, yk_expression_id yes,
                           yk_expression_id no);

// The lesser of the two, or the greater.
yk_expression_id yk_extreme(yk_expressions *self, bool is_greater, bool is_signed,
                            yk_expression_id a, yk_expression_id b);

static inline yk_expression_id yk_sum(yk_expressions *self, yk_expression_id a,
                                      yk_expression_id b) {
  return yk_binary(self, YK_ADD, false, a, b);
}

static inline yk_expression_id yk_product(yk_expressions *self, yk_expression_id a,
                                          yk_expression_id b) {
  return yk_binary(self, YK_MULTIPLY, false, a, b);
}

static inline yk_expression_id yk_both(yk_expressions *self, yk_expression_id a,
                                       yk_expression_id b) {
  return yk_binary(self, YK_AND, false, a, b);
}

// Whether the test holds for some part of it that stands for itself alone.
typedef bool yk_leaf_test(const yk_made *leaf, const void *context);
bool yk_has_leaf(yk_expressions *self, yk_expression_id id, yk_leaf_test *test,
                 const void *context);
