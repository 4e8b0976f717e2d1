// Integer arithmetic on affine forms, one case at a time.
//
// Where a result is linear only in parts, as `(i + 1) % n` and `min(i, n)` are, a calculation takes
// one of the parts and constrains the space to it. It is then repeated from the start for each of
// the other cases. Once there are too many, results become estimates.
#pragma once

#include "compiler/footprint/affine.h"

typedef enum yk_verdict {
  YK_NO,
  YK_YES,
  YK_MAYBE
} yk_verdict;

enum {
  YK_MOST_CASES = 48,
  YK_MOST_CHOICES = 6,
  YK_MOST_DIVISIONS = 12
};

typedef struct yk_division {
  yk_form dividend, quotient;
  yk_wide divisor;
} yk_division;

typedef struct yk_cases {
  uint8_t taken[YK_MOST_CHOICES], options[YK_MOST_CHOICES];
  size_t replayed, choice_count;
  unsigned breadth; // The product of the options so far.
  bool may_choose;
  bool assumes_data; // This case holds only for some data.
  size_t division_count;
  yk_division divisions[YK_MOST_DIVISIONS];
  yk_space space;
} yk_cases;

// Begins the first case or the next, with an empty space. The second is false after the last.
void yk_cases_begin(yk_cases *self);
bool yk_cases_next(yk_cases *self);

// A new symbol, which is data if either form has any. Those may be NULL.
yk_form yk_approximate(yk_cases *self, yk_interval range, const yk_form *a, const yk_form *b);

// a + factor * b
yk_form yk_combine(yk_cases *self, yk_form a, yk_wide factor, const yk_form *b);
yk_form yk_multiply(yk_cases *self, const yk_form *a, const yk_form *b);

// These round down, and the divisor is positive.
yk_form yk_quotient(yk_cases *self, const yk_form *form, yk_wide divisor);
yk_form yk_remainder(yk_cases *self, const yk_form *form, yk_wide divisor);

// Either of the two.
yk_form yk_either(yk_cases *self, const yk_form *a, const yk_form *b);

// Whether the form is at least 0, or is 0. Unless `wanted` is YK_MAYBE, the caller cares only for
// that outcome, and no case is made for the other.
yk_verdict yk_test_sign(yk_cases *self, const yk_form *form, yk_verdict wanted);
yk_verdict yk_test_zero(yk_cases *self, const yk_form *form, yk_verdict wanted);

static inline yk_verdict yk_negate(yk_verdict verdict) {
  return verdict == YK_MAYBE ? YK_MAYBE : !verdict;
}

static inline yk_interval yk_type_range(unsigned width, bool is_signed) {
  yk_wide count = (yk_wide)1 << width, least = is_signed ? -count / 2 : 0;
  return (yk_interval){least, least + count - 1};
}

bool yk_fits(const yk_cases *self, const yk_form *form, yk_interval range);

// The value in the type's range that is equal modulo its size.
yk_form yk_wrap(yk_cases *self, const yk_form *form, unsigned width, bool is_signed);

// Whether it has one value in this case.
bool yk_is_fixed(const yk_cases *self, const yk_form *form, yk_wide *out_value);
