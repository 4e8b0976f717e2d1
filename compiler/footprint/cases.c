#include "compiler/footprint/cases.h"

#include "base/array.h"

enum {
  MOST_PERIODS = 3 // As in (i + k + n) % n, for k of either sign.
};

static void start_case(yk_cases *self) {
  self->choice_count = self->division_count = 0;
  self->breadth = 1;
  self->may_choose = true;
  self->assumes_data = false;
  self->space.symbol_count = self->space.constraint_count = 0;
  self->space.is_empty = self->space.is_inexact = self->space.is_full = false;
}

void yk_cases_begin(yk_cases *self) {
  self->replayed = 0;
  start_case(self);
}

bool yk_cases_next(yk_cases *self) {
  size_t count = self->choice_count;
  while (count && ++self->taken[count - 1] == self->options[count - 1])
    count--;
  self->replayed = count;
  start_case(self);
  return count;
}

// One of that many, or -1 if there would be too many cases.
static int choose(yk_cases *self, unsigned options) {
  if (!self->may_choose || self->space.is_empty || self->breadth * options > YK_MOST_CASES)
    return -1;
  size_t index = self->choice_count++;
  self->breadth *= options;
  self->options[index] = (uint8_t)options;
  return self->taken[index] = index < self->replayed ? self->taken[index] : 0;
}

static const yk_symbol *data_in(const yk_cases *self, const yk_form *form) {
  const yk_symbol *vaguest = form ? yk_form_vaguest(&self->space, form) : NULL;
  return vaguest && vaguest->kind == YK_SYMBOL_DATA ? vaguest : NULL;
}

yk_form yk_approximate(yk_cases *self, yk_interval range, const yk_form *a, const yk_form *b) {
  const yk_symbol *data = data_in(self, a) ? data_in(self, a) : data_in(self, b);
  return yk_space_add(&self->space, (yk_symbol){range, data ? YK_SYMBOL_DATA : YK_SYMBOL_ESTIMATE,
                                                data ? data->cause : 0});
}

static yk_interval multiply_ranges(yk_interval a, yk_interval b) {
  yk_wide corners[4];
  for (size_t i = 0; i < 4; i++)
    if (__builtin_mul_overflow(i & 1 ? a.most : a.least, i & 2 ? b.most : b.least, &corners[i]) ||
        YK_MAX(corners[i], ~corners[i]) >> 120)
      return yk_type_range(64, true);
  return (yk_interval){YK_MIN(YK_MIN(corners[0], corners[1]), YK_MIN(corners[2], corners[3])),
                       YK_MAX(YK_MAX(corners[0], corners[1]), YK_MAX(corners[2], corners[3]))};
}

yk_form yk_combine(yk_cases *self, yk_form a, yk_wide factor, const yk_form *b) {
  if (yk_form_add(&a, factor, b))
    return a;
  yk_interval first = yk_form_range(&self->space, &a),
              second =
                  multiply_ranges(yk_form_range(&self->space, b), (yk_interval){factor, factor});
  return yk_approximate(self, (yk_interval){first.least + second.least, first.most + second.most},
                        &a, b);
}

bool yk_is_fixed(const yk_cases *self, const yk_form *form, yk_wide *out_value) {
  yk_interval range = yk_form_range(&self->space, form);
  *out_value = range.least;
  return range.least == range.most;
}

yk_form yk_multiply(yk_cases *self, const yk_form *a, const yk_form *b) {
  yk_wide factor;
  if (yk_is_fixed(self, b, &factor))
    return yk_combine(self, yk_form_of(0), factor, a);
  if (yk_is_fixed(self, a, &factor))
    return yk_combine(self, yk_form_of(0), factor, b);
  return yk_approximate(
      self, multiply_ranges(yk_form_bounds(&self->space, a), yk_form_bounds(&self->space, b)), a,
      b);
}

// Has the form lie from `times` * `unit` to just before the next multiple.
static void confine(yk_cases *self, const yk_form *form, const yk_form *times, yk_wide unit,
                    int defines) {
  yk_form above = *form, below = yk_form_of(unit - 1);
  if (yk_form_add(&above, -unit, times) && yk_form_add(&below, -1, &above)) {
    yk_space_constrain(&self->space, above, defines);
    yk_space_constrain(&self->space, below, defines);
  } else {
    self->space.is_inexact = true;
  }
}

static bool are_equal(const yk_form *a, const yk_form *b) {
  return a->constant == b->constant && a->count == b->count &&
         memcmp(a->symbols, b->symbols, a->count) == 0 &&
         memcmp(a->factors, b->factors, a->count * sizeof *a->factors) == 0;
}

static yk_form new_quotient(yk_cases *self, const yk_form *form, yk_wide divisor) {
  yk_interval bounds = yk_form_bounds(&self->space, form),
              range = {yk_floor_divide(bounds.least, divisor),
                       yk_floor_divide(bounds.most, divisor)};
  if (range.least == range.most)
    return yk_form_of(range.least);
  int chosen = range.most - range.least < MOST_PERIODS && !data_in(self, form)
                   ? choose(self, (unsigned)(range.most - range.least + 1))
                   : -1;
  bool is_exact = yk_form_vaguest(&self->space, form)->kind < YK_SYMBOL_ESTIMATE;
  yk_form quotient = chosen >= 0 ? yk_form_of(range.least + chosen)
                     : is_exact
                         ? yk_space_add(&self->space, (yk_symbol){range, YK_SYMBOL_QUOTIENT, 0})
                         : yk_approximate(self, range, form, NULL);
  confine(self, form, &quotient, divisor, quotient.count ? quotient.symbols[0] : -1);
  return quotient;
}

// The terms that the divisor divides pass through, and equal divisions share their symbol.
yk_form yk_quotient(yk_cases *self, const yk_form *form, yk_wide divisor) {
  yk_form whole = yk_form_of(0), rest = yk_form_of(form->constant);
  if (!form->count)
    return yk_form_of(yk_floor_divide(form->constant, divisor));
  for (size_t i = 0; i < form->count; i++) {
    bool divides = divisor <= INT64_MAX && form->factors[i] % (int64_t)divisor == 0;
    yk_form *part = divides ? &whole : &rest;
    part->symbols[part->count] = form->symbols[i];
    part->factors[part->count++] = divides ? form->factors[i] / (int64_t)divisor : form->factors[i];
  }
  for (const yk_division *own = self->divisions; own < self->divisions + self->division_count;
       own++)
    if (own->divisor == divisor && are_equal(&own->dividend, &rest))
      return yk_combine(self, whole, 1, &own->quotient);
  yk_form quotient = new_quotient(self, &rest, divisor);
  if (quotient.count && self->division_count < YK_MOST_DIVISIONS)
    self->divisions[self->division_count++] = (yk_division){rest, quotient, divisor};
  return yk_combine(self, whole, 1, &quotient);
}

yk_form yk_remainder(yk_cases *self, const yk_form *form, yk_wide divisor) {
  yk_form quotient = yk_quotient(self, form, divisor), rest = *form;
  yk_interval range = {0, divisor - 1};
  bool is_data = data_in(self, &quotient);
  return !is_data && yk_form_add(&rest, -divisor, &quotient) && yk_fits(self, &rest, range)
             ? rest
             : yk_approximate(self, range, form, NULL);
}

yk_form yk_either(yk_cases *self, const yk_form *a, const yk_form *b) {
  yk_form common = yk_form_of(0), first = *a, second = *b;
  for (size_t i = 0; i < a->count; i++)
    if (yk_form_factor(b, a->symbols[i]) == a->factors[i]) {
      common.symbols[common.count] = a->symbols[i];
      common.factors[common.count++] = a->factors[i];
    }
  yk_form_add(&first, -1, &common);
  yk_form_add(&second, -1, &common);
  yk_interval x = yk_form_bounds(&self->space, &first), y = yk_form_bounds(&self->space, &second);
  yk_form rest = yk_approximate(
      self, (yk_interval){YK_MIN(x.least, y.least), YK_MAX(x.most, y.most)}, &first, &second);
  return yk_combine(self, common, 1, &rest);
}

// Has `sign` times the form be at least `least`.
static void assume(yk_cases *self, const yk_form *form, int sign, int least) {
  yk_form own = yk_form_of(-least);
  self->assumes_data |= data_in(self, form) != NULL;
  if (yk_form_add(&own, sign, form))
    yk_space_constrain(&self->space, own, -1);
  else
    self->space.is_inexact = true;
}

yk_verdict yk_test_sign(yk_cases *self, const yk_form *form, yk_verdict wanted) {
  yk_interval range = yk_form_range(&self->space, form);
  range = range.least < 0 && range.most >= 0 ? yk_form_bounds(&self->space, form) : range;
  if (range.least >= 0 || range.most < 0)
    return range.least >= 0;
  int holds = wanted == YK_MAYBE ? choose(self, 2) : (int)wanted;
  if (holds < 0)
    return YK_MAYBE;
  assume(self, form, holds ? 1 : -1, !holds);
  return (yk_verdict)holds;
}

yk_verdict yk_test_zero(yk_cases *self, const yk_form *form, yk_verdict wanted) {
  yk_interval range = yk_form_bounds(&self->space, form);
  if (range.least > 0 || range.most < 0 || range.least == range.most)
    return !range.least && !range.most;
  int signs[3], count = 0;
  for (int sign = -1; sign <= 1; sign++)
    if ((sign ? wanted != YK_YES : wanted != YK_NO) && (sign >= 0 || range.least) &&
        (sign <= 0 || range.most))
      signs[count++] = sign;
  int chosen = count == 1 ? 0 : count ? choose(self, (unsigned)count) : -1;
  if (chosen < 0)
    return YK_MAYBE;
  assume(self, form, signs[chosen] ? signs[chosen] : 1, signs[chosen] != 0);
  if (!signs[chosen])
    assume(self, form, -1, 0);
  return !signs[chosen];
}

bool yk_fits(const yk_cases *self, const yk_form *form, yk_interval range) {
  yk_interval own = yk_form_range(&self->space, form);
  if (own.least < range.least || own.most > range.most)
    own = yk_form_bounds(&self->space, form);
  return own.least >= range.least && own.most <= range.most;
}

yk_form yk_wrap(yk_cases *self, const yk_form *form, unsigned width, bool is_signed) {
  yk_interval range = yk_type_range(width, is_signed);
  if (yk_fits(self, form, range))
    return *form;
  yk_form shifted = *form;
  shifted.constant -= range.least;
  shifted = yk_remainder(self, &shifted, (yk_wide)1 << width);
  shifted.constant += range.least;
  return shifted;
}
