// Affine forms of integer symbols, each of which lies in an interval, under linear constraints.
//
// The symbols stand for ids, loop counters and whatever is not linear in those. Forms keep the
// relations that intervals alone would lose, so that `x < width` bounds `y * width + x`.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

__extension__ typedef __int128 yk_wide;

typedef struct yk_interval {
  yk_wide least, most;
} yk_interval;

enum {
  YK_MOST_TERMS = 8,
  YK_MOST_SYMBOLS = 64,
  YK_MOST_CONSTRAINTS = 48
};

// Its terms are in the order of their symbols, and none is 0.
typedef struct yk_form {
  yk_wide constant;
  int64_t factors[YK_MOST_TERMS];
  uint8_t symbols[YK_MOST_TERMS], count;
} yk_form;

typedef enum yk_symbol_kind {
  YK_SYMBOL_ID,
  YK_SYMBOL_COUNTER,
  YK_SYMBOL_QUOTIENT, // Two constraints define it.
  YK_SYMBOL_ESTIMATE, // It may not take every value of its interval,
  YK_SYMBOL_DATA      // nor may this, which depends on something that is not known.
} yk_symbol_kind;

typedef struct yk_symbol {
  yk_interval range;
  yk_symbol_kind kind;
  uint32_t cause; // For data: the expression that is not known.
} yk_symbol;

// The form is not negative.
typedef struct yk_constraint {
  yk_form form;
  int defines; // A quotient's symbol, or -1.
} yk_constraint;

typedef struct yk_space {
  size_t symbol_count, constraint_count;
  bool is_empty;   // No values meet the constraints.
  bool is_inexact; // Some that meet them may never occur.
  bool is_full;    // It had no room for a symbol, so nothing that follows from it holds.
  yk_symbol symbols[YK_MOST_SYMBOLS];
  yk_constraint constraints[YK_MOST_CONSTRAINTS];
} yk_space;

static inline yk_form yk_form_of(yk_wide constant) {
  yk_form form;
  form.constant = constant;
  form.count = 0;
  return form;
}

// `divisor` is positive.
static inline yk_wide yk_floor_divide(yk_wide number, yk_wide divisor) {
  if (number >= 0 && number < divisor)
    return 0;
  return number / divisor - (number % divisor < 0);
}

// A range that is too wide to calculate with becomes that of 64 bits, which is the same modulo
// 2^64.
yk_form yk_space_add(yk_space *space, yk_symbol symbol);

// Adds `factor` times `other`. False, with the form unchanged, if it would be too large.
bool yk_form_add(yk_form *form, yk_wide factor, const yk_form *other);

int64_t yk_form_factor(const yk_form *form, size_t symbol);

// The symbol of the least exact kind, or NULL for a constant.
const yk_symbol *yk_form_vaguest(const yk_space *space, const yk_form *form);

// The first uses only the symbols' intervals, and the second the constraints too.
yk_interval yk_form_range(const yk_space *space, const yk_form *form);
yk_interval yk_form_bounds(const yk_space *space, const yk_form *form);

// Writes the form as `unit` times one and another, whose factors are as small as can be.
void yk_form_divide(const yk_form *form, yk_wide unit, yk_form *out_units, yk_form *out_rest);

void yk_space_constrain(yk_space *space, yk_form form, int defines);
