#include "compiler/footprint/evaluator.h"

#include <math.h>

#define FOR_ALL_CASES UINT32_MAX
#define NO_TRIAL UINT32_MAX

enum {
  MOST_STEPS = 400000,    // About 10 ms. The largest kernels that have been tried take a tenth.
  LONGEST_GROUP = 1 << 20 // Beyond any device.
};

static const yk_expression *expression_at(const yk_evaluator *self, yk_expression_id id) {
  return &self->launch->footprint->expressions.items[id];
}

yk_evaluator *yk_evaluator_create(const yk_evaluation *launch) {
  const yk_footprint *footprint = launch->footprint;
  size_t count = footprint->expressions.count;
  yk_evaluator *self = malloc(sizeof *self + 2 * count * sizeof(yk_known));
  if (!self)
    return NULL;
  self->launch = launch;
  self->steps_left = MOST_STEPS;
  self->ignores_data = false;
  self->last_stamp = 0;
  self->known = (yk_known *)(self + 1);
  self->trial = self->known + count;
  self->tried = NO_TRIAL;
  for (size_t i = 0; i < 2 * count; i++)
    self->known[i].stamp = 0;
  return self;
}

static yk_form new_id(yk_evaluator *self, size_t first, size_t end) {
  return yk_space_add(&self->cases.space, (yk_symbol){{first, (yk_wide)end - 1}, YK_SYMBOL_ID, 0});
}

// 0 unless all the work-groups have that size.
static size_t local_size(const yk_evaluation *launch, size_t dimension) {
  size_t size = launch->local[dimension];
  return size && launch->global[dimension] % size == 0 ? size : 0;
}

void yk_evaluator_begin_case(yk_evaluator *self) {
  const yk_evaluation *launch = self->launch;
  self->stamp = ++self->last_stamp;
  for (size_t i = 0; i < 3; i++) {
    size_t size =
        launch->footprint->uses_groups[i] || launch->by_groups ? local_size(launch, i) : 0;
    if (size) {
      self->local_ids[i] = new_id(self, 0, size);
      self->group_ids[i] =
          new_id(self, launch->first[i] / size, (launch->end[i] + size - 1) / size);
      self->ids[i] = yk_combine(&self->cases, self->local_ids[i], size, &self->group_ids[i]);
    } else {
      self->ids[i] = new_id(self, launch->first[i], launch->end[i]);
    }
    self->ids[i].constant += launch->offset[i];
  }
}

static yk_form unknown_within(yk_evaluator *self, yk_expression_id id, yk_interval range) {
  return yk_space_add(&self->cases.space, (yk_symbol){range, YK_SYMBOL_DATA, id});
}

static yk_form unknown(yk_evaluator *self, yk_expression_id id) {
  return unknown_within(self, id, yk_type_range(expression_at(self, id)->width, true));
}

// ---- Leaves

static yk_form of_scalar(yk_evaluator *self, yk_expression_id id) {
  const yk_expression *own = expression_at(self, id);
  const yk_actual *actual = &self->launch->actuals[own->parameter];
  uint64_t bits = 0;
  if (!actual->value || own->number < 0 || (size_t)own->number + own->width / 8 > actual->size)
    return unknown(self, id);
  memcpy(&bits, actual->value + own->number, own->width / 8);
  return yk_form_of((int64_t)(bits << (64 - own->width)) >> (64 - own->width));
}

static yk_form of_position(yk_evaluator *self, yk_expression_id id) {
  const yk_evaluation *launch = self->launch;
  const yk_expression *own = expression_at(self, id);
  size_t i = (size_t)own->number, size = local_size(launch, i);
  if (own->op == YK_GLOBAL_ID)
    return self->ids[i];
  if (own->op == YK_GLOBAL_SIZE || own->op == YK_GLOBAL_OFFSET)
    return yk_form_of(own->op == YK_GLOBAL_SIZE ? launch->global[i] : launch->offset[i]);
  if (!size) {
    bool is_count = own->op == YK_LOCAL_SIZE || own->op == YK_GROUP_COUNT;
    size_t most = own->op == YK_LOCAL_ID || own->op == YK_LOCAL_SIZE
                      ? YK_MAX(YK_MIN(launch->global[i], LONGEST_GROUP), launch->local[i])
                      : launch->global[i];
    return unknown_within(self, id, (yk_interval){is_count, most - !is_count});
  }
  return own->op == YK_LOCAL_ID ? self->local_ids[i]
         : own->op == YK_GROUP_ID
             ? self->group_ids[i]
             : yk_form_of(own->op == YK_LOCAL_SIZE ? size : launch->global[i] / size);
}

static yk_form of_load(yk_evaluator *self, yk_expression_id id) {
  const yk_evaluation *launch = self->launch;
  const yk_expression *own = expression_at(self, id);
  if (!launch->measure)
    return unknown(self, id);
  const yk_actual *actual = &launch->actuals[own->parameter];
  yk_form offset = yk_evaluate(self, own->operands[0], true);
  yk_interval bytes = yk_form_bounds(&self->cases.space, &offset), range;
  size_t size = own->width / 8;
  yk_wide start = YK_MAX(bytes.least, (yk_wide)actual->start),
          end = YK_MIN(bytes.most + (yk_wide)size, (yk_wide)actual->end);
  bool is_aligned = size && offset.constant % size == 0;
  for (size_t i = 0; is_aligned && i < offset.count; i++)
    is_aligned = offset.factors[i] % (int64_t)size == 0;
  return is_aligned && start < end &&
                 launch->measure(launch->context, own->parameter, (size_t)start, (size_t)end, size,
                                 &range)
             ? yk_approximate(&self->cases, range, NULL, NULL)
             : unknown(self, id);
}

// ---- Loops
//
// A count at which the loop's condition is false for every work-item bounds its counter. So one is
// guessed, and then tried. A trial makes no cases, and leaves nothing behind.

typedef struct checkpoint {
  size_t symbol_count, constraint_count, division_count;
  uint32_t stamp;
  bool ignores_data;
} checkpoint;

static checkpoint begin_trial(yk_evaluator *self, yk_expression_id counter, yk_wide count) {
  yk_cases *cases = &self->cases;
  checkpoint saved = {cases->space.symbol_count, cases->space.constraint_count,
                      cases->division_count, self->stamp, self->ignores_data};
  cases->may_choose = self->ignores_data = false;
  self->tried = counter;
  self->trial[counter] = (yk_known){yk_form_of(count), ++self->last_stamp};
  return saved;
}

static void end_trial(yk_evaluator *self, checkpoint saved) {
  yk_cases *cases = &self->cases;
  cases->space.symbol_count = saved.symbol_count;
  cases->space.constraint_count = saved.constraint_count;
  cases->division_count = saved.division_count;
  cases->may_choose = true;
  self->ignores_data = saved.ignores_data;
  self->tried = NO_TRIAL;
}

static bool has_ended(yk_evaluator *self, yk_expression_id counter, yk_wide count) {
  checkpoint saved = begin_trial(self, counter, count);
  bool is_false =
      yk_decide(self, (uint32_t)expression_at(self, counter)->number, YK_MAYBE) == YK_NO;
  end_trial(self, saved);
  return is_false;
}

static yk_form difference(yk_evaluator *self, const yk_expression *test) {
  bool is_signed = test->flag || test->op == YK_EQUAL;
  yk_form first = yk_evaluate(self, test->operands[0], is_signed),
          second = yk_evaluate(self, test->operands[1], is_signed);
  return yk_combine(&self->cases, first, -1, &second);
}

// Lowers `*most` to where the two sides of a comparison in the condition meet, if the loop ends
// there.
static void try_comparisons(yk_evaluator *self, yk_expression_id counter, yk_expression_id id,
                            yk_wide *most) {
  const yk_expression *test = expression_at(self, id);
  bool is_logical = test->width == 1 && test->op >= YK_AND && test->op <= YK_XOR;
  for (size_t i = 0; is_logical && i < 2 && self->steps_left;
       i++, self->steps_left -= !!self->steps_left)
    try_comparisons(self, counter, test->operands[i], most);
  if (test->op != YK_LESS && test->op != YK_EQUAL)
    return;
  yk_interval gaps[2];
  for (int count = 0; count < 2; count++) {
    checkpoint saved = begin_trial(self, counter, count);
    yk_form gap = difference(self, test);
    gaps[count] = yk_form_bounds(&self->cases.space, &gap);
    end_trial(self, saved);
  }
  bool rises = gaps[1].least > gaps[0].least;
  yk_wide step = rises ? gaps[1].least - gaps[0].least : gaps[0].most - gaps[1].most,
          distance = YK_MAX(rises ? -gaps[0].least : gaps[0].most, 0);
  for (int more = 0; step > 0 && more < 2; more++) {
    yk_wide count = (distance + step - 1) / step + more;
    if (count < *most && has_ended(self, counter, count))
      *most = count;
  }
}

static yk_form of_counter(yk_evaluator *self, yk_expression_id id) {
  const yk_expression *own = expression_at(self, id);
  const yk_wide endless = (yk_wide)1 << 56;
  yk_wide most = endless;
  if (self->tried != NO_TRIAL && self->known[id].stamp == self->stamp)
    return self->known[id].form;
  for (int count = 0; self->tried == NO_TRIAL && own->flag && count < most && count <= 64; count++)
    most = has_ended(self, id, count) ? count : most;
  if (self->tried == NO_TRIAL)
    try_comparisons(self, id, (yk_expression_id)own->number, &most);
  return yk_space_add(
      &self->cases.space,
      (yk_symbol){{0, most}, most == endless ? YK_SYMBOL_DATA : YK_SYMBOL_COUNTER, id});
}

// ---- Arithmetic

static yk_form negative_of(yk_evaluator *self, const yk_form *form) {
  return yk_combine(&self->cases, yk_form_of(0), -1, form);
}

static yk_form of_division(yk_evaluator *self, yk_expression_id id) {
  const yk_expression *own = expression_at(self, id);
  yk_cases *cases = &self->cases;
  yk_form a = yk_evaluate(self, own->operands[0], own->flag),
          b = yk_evaluate(self, own->operands[1], own->flag);
  yk_interval divisor = yk_form_bounds(&cases->space, &b);
  if (divisor.least <= 0)
    return unknown(self, id);
  yk_verdict is_positive =
      divisor.least == divisor.most ? yk_test_sign(cases, &a, YK_MAYBE) : YK_MAYBE;
  if (is_positive != YK_MAYBE) {
    a = is_positive ? a : negative_of(self, &a);
    a = own->op == YK_DIVIDE ? yk_quotient(cases, &a, divisor.least)
                             : yk_remainder(cases, &a, divisor.least);
    return is_positive ? a : negative_of(self, &a);
  }
  yk_interval x = yk_form_bounds(&cases->space, &a);
  yk_interval range = own->op == YK_DIVIDE
                          ? (yk_interval){x.least / (x.least < 0 ? divisor.least : divisor.most),
                                          x.most / (x.most < 0 ? divisor.most : divisor.least)}
                          : (yk_interval){YK_MAX(YK_MIN(x.least, 0), 1 - divisor.most),
                                          YK_MIN(YK_MAX(x.most, 0), divisor.most - 1)};
  return yk_approximate(cases, range, &a, &b);
}

static yk_form raw(yk_evaluator *self, yk_expression_id id);

static yk_form of_shift(yk_evaluator *self, const yk_expression *own) {
  yk_cases *cases = &self->cases;
  yk_form a = own->op == YK_SHIFT_LEFT ? raw(self, own->operands[0])
                                       : yk_evaluate(self, own->operands[0], own->flag),
          b = yk_evaluate(self, own->operands[1], false);
  yk_interval count = yk_form_bounds(&cases->space, &b);
  // The bounds of a form may be looser than its type's.
  yk_interval powers = {(yk_wide)1 << YK_MIN(YK_MAX(count.least, 0), own->width),
                        (yk_wide)1 << YK_MIN(YK_MAX(count.most, 0), own->width)};
  if (own->op == YK_SHIFT_LEFT) {
    yk_form power = yk_approximate(cases, powers, &b, NULL);
    return yk_multiply(cases, &a, &power);
  }
  if (powers.least == powers.most)
    return yk_quotient(cases, &a, powers.least);
  yk_interval x = yk_form_bounds(&cases->space, &a);
  return yk_approximate(
      cases,
      (yk_interval){yk_floor_divide(x.least, x.least < 0 ? powers.least : powers.most),
                    yk_floor_divide(x.most, x.most < 0 ? powers.most : powers.least)},
      &a, &b);
}

// The least power of two above a number that is not negative.
static yk_wide power_above(yk_wide number) {
  yk_wide power = 1;
  while (power <= number)
    power *= 2;
  return power;
}

// For a mask whose bits lie together, or else an estimate.
static yk_form masked(yk_cases *cases, const yk_form *a, uint64_t mask, unsigned width) {
  yk_wide low = mask & -mask, high = low + mask;
  if (!mask || high & (high - 1))
    return yk_approximate(cases, (yk_interval){0, mask}, a, NULL);
  yk_form upper = high >> width ? *a : yk_remainder(cases, a, high),
          lower = yk_remainder(cases, a, low);
  return yk_combine(cases, upper, -1, &lower);
}

static yk_form of_bits(yk_evaluator *self, const yk_expression *own) {
  yk_cases *cases = &self->cases;
  yk_form a = raw(self, own->operands[0]), b = raw(self, own->operands[1]);
  uint64_t all = UINT64_MAX >> (64 - own->width);
  yk_wide x, y;
  bool is_first_fixed = yk_is_fixed(cases, &a, &x), is_second_fixed = yk_is_fixed(cases, &b, &y);
  if (is_first_fixed && is_second_fixed) {
    yk_form bits = yk_form_of(own->op == YK_AND ? x & y : own->op == YK_OR ? x | y : x ^ y);
    return yk_wrap(cases, &bits, own->width, true);
  }
  if (own->op == YK_AND && (is_first_fixed || is_second_fixed))
    return masked(cases, is_first_fixed ? &b : &a, (uint64_t)(is_first_fixed ? x : y) & all,
                  own->width);
  if (own->op == YK_XOR && is_second_fixed && y == -1)
    return yk_combine(cases, b, -1, &a);
  a = yk_evaluate(self, own->operands[0], false);
  b = yk_evaluate(self, own->operands[1], false);
  yk_wide first = yk_form_bounds(&cases->space, &a).most,
          second = yk_form_bounds(&cases->space, &b).most;
  if (own->op == YK_AND)
    return yk_approximate(cases, (yk_interval){0, YK_MAX(YK_MIN(first, second), 0)}, &a, &b);
  // The smaller changes only the low bits of the larger.
  const yk_form *large = first >= second ? &a : &b, *small = first >= second ? &b : &a;
  yk_wide power = power_above(YK_MIN(first, second));
  yk_form low = yk_remainder(cases, large, power);
  if (yk_is_fixed(cases, &low, &x) && !x)
    return yk_combine(cases, *large, 1, small);
  yk_form bits = yk_approximate(cases, (yk_interval){0, power - 1}, small, &low);
  return yk_combine(cases, yk_combine(cases, *large, -1, &low), 1, &bits);
}

static yk_form of_select(yk_evaluator *self, const yk_expression *own) {
  yk_verdict holds = yk_decide(self, own->operands[0], YK_MAYBE);
  if (holds != YK_MAYBE)
    return raw(self, own->operands[holds ? 1 : 2]);
  yk_form yes = raw(self, own->operands[1]), no = raw(self, own->operands[2]);
  return yk_either(&self->cases, &yes, &no);
}

static yk_form calculate(yk_evaluator *self, yk_expression_id id) {
  const yk_expression *own = expression_at(self, id);
  yk_cases *cases = &self->cases;
  yk_form a, b;
  switch ((yk_operator)own->op) {
  case YK_CONSTANT:
    return yk_form_of(own->number);
  case YK_SCALAR:
    return of_scalar(self, id);
  case YK_IMAGE:
    return yk_form_of(self->launch->actuals[own->parameter].image[own->number]);
  case YK_GLOBAL_ID ... YK_GLOBAL_OFFSET:
    return of_position(self, id);
  case YK_DIMENSIONS:
    return yk_form_of(self->launch->dimensions);
  case YK_COUNTER:
    return of_counter(self, id);
  case YK_LOAD:
    return of_load(self, id);
  case YK_TRUNCATE:
    return raw(self, own->operands[0]);
  case YK_EXTEND:
    return yk_evaluate(self, own->operands[0], own->flag);
  case YK_24_BITS:
    a = yk_evaluate(self, own->operands[0], own->flag);
    return yk_fits(cases, &a, yk_type_range(24, own->flag)) ? a : unknown(self, id);
  case YK_BETWEEN:
    return yk_approximate(cases,
                          (yk_interval){expression_at(self, own->operands[0])->number,
                                        expression_at(self, own->operands[1])->number},
                          NULL, NULL);
  case YK_ADD ... YK_MULTIPLY:
    a = raw(self, own->operands[0]);
    b = raw(self, own->operands[1]);
    return own->op == YK_MULTIPLY ? yk_multiply(cases, &a, &b)
                                  : yk_combine(cases, a, own->op == YK_ADD ? 1 : -1, &b);
  case YK_DIVIDE:
  case YK_REMAINDER:
    return of_division(self, id);
  case YK_SHIFT_LEFT:
  case YK_SHIFT_RIGHT:
    return of_shift(self, own);
  case YK_AND ... YK_XOR:
    return of_bits(self, own);
  case YK_SELECT:
    return of_select(self, own);
  default:
    return unknown(self, id);
  }
}

// ---- What has been evaluated

static bool is_current(const yk_evaluator *self, const yk_known *known) {
  return known->stamp == FOR_ALL_CASES ||
         known->stamp == (self->tried == NO_TRIAL ? self->stamp : self->last_stamp);
}

static yk_known *place_of(const yk_evaluator *self, yk_expression_id id) {
  return self->tried == NO_TRIAL || self->known[id].stamp == FOR_ALL_CASES ? &self->known[id]
                                                                           : &self->trial[id];
}

// A constant that depends only on others that hold for all cases does so too, unless it was reached
// through a new symbol. The space had `symbol_count` of those before.
static yk_form remember(yk_evaluator *self, yk_expression_id id, size_t symbol_count,
                        yk_form form) {
  const yk_expression *own = expression_at(self, id);
  bool is_general = !form.count && self->cases.space.symbol_count == symbol_count &&
                    !(self->launch->footprint->traits[id] & YK_VARIES) &&
                    !self->cases.space.is_full && self->steps_left;
  for (size_t i = 0; is_general && i < yk_operand_count(own->op); i++)
    is_general = self->known[own->operands[i]].stamp == FOR_ALL_CASES;
  *(is_general ? &self->known[id] : place_of(self, id)) =
      (yk_known){form, is_general                ? FOR_ALL_CASES
                       : self->tried == NO_TRIAL ? self->stamp
                                                 : self->last_stamp};
  return form;
}

static bool take_step(yk_evaluator *self) {
  return self->steps_left && --self->steps_left;
}

// Its value modulo 2 to the power of its width. A sum that has not wrapped has its true value.
static yk_form raw(yk_evaluator *self, yk_expression_id id) {
  if (expression_at(self, id)->width == 1) {
    yk_verdict holds = yk_decide(self, id, YK_MAYBE);
    return holds == YK_MAYBE ? yk_approximate(&self->cases, (yk_interval){0, 1}, NULL, NULL)
                             : yk_form_of(holds);
  }
  const yk_known *known = place_of(self, id);
  if (is_current(self, known))
    return known->form;
  size_t symbol_count = self->cases.space.symbol_count;
  return take_step(self) ? remember(self, id, symbol_count, calculate(self, id)) : yk_form_of(0);
}

// A signed sum that overflows may wrap, or a compiler may calculate it in more bits.
yk_form yk_evaluate(yk_evaluator *self, yk_expression_id id, bool is_signed) {
  const yk_expression *own = expression_at(self, id);
  yk_form form = raw(self, id);
  if (yk_fits(&self->cases, &form, yk_type_range(own->width, is_signed)))
    return form;
  const yk_symbol *vaguest = yk_form_vaguest(&self->cases.space, &form);
  bool is_data = vaguest && vaguest->kind == YK_SYMBOL_DATA;
  if (is_signed && own->width == 32 &&
      ((own->op >= YK_ADD && own->op <= YK_MULTIPLY) || own->op == YK_SELECT))
    return unknown_within(self, is_data ? vaguest->cause : id, yk_type_range(64, true));
  if (!is_data)
    return yk_wrap(&self->cases, &form, own->width, is_signed);
  // A guard and an address then share the symbol.
  return remember(self, id, 0,
                  unknown_within(self, vaguest->cause, yk_type_range(own->width, is_signed)));
}

// ---- Conditions

// A device may take a denormal number for 0, and with fast arithmetic do anything with a NaN.
static yk_verdict test_floats(yk_evaluator *self, const yk_expression *own) {
  double numbers[2];
  for (size_t i = 0; i < 2; i++) {
    yk_form form = raw(self, own->operands[i]);
    union {
      uint64_t bits;
      double wide;
      float narrow;
    } number = {(uint64_t)form.constant};
    bool is_wide = expression_at(self, own->operands[i])->width == 64;
    int class = is_wide ? fpclassify(number.wide) : fpclassify(number.narrow);
    if (form.count || (class != FP_NORMAL && class != FP_ZERO))
      return YK_MAYBE;
    numbers[i] = is_wide ? number.wide : number.narrow;
  }
  // A device without doubles compares floats.
  if (numbers[0] != numbers[1] && (float)numbers[0] == (float)numbers[1])
    return YK_MAYBE;
  return !!(own->number & (numbers[0] == numbers[1]  ? YK_FLOATS_EQUAL
                           : numbers[0] > numbers[1] ? YK_FLOAT_GREATER
                                                     : YK_FLOAT_LESS));
}

// One operand with the `decisive` outcome gives the whole that outcome.
static yk_verdict test_junction(yk_evaluator *self, const yk_expression *own, yk_verdict wanted) {
  yk_verdict decisive = own->op == YK_OR;
  bool needs_both = wanted == yk_negate(decisive);
  yk_verdict first = yk_decide(self, own->operands[0], needs_both ? wanted : YK_MAYBE);
  if (first == decisive)
    return decisive;
  yk_verdict second =
      yk_decide(self, own->operands[1], needs_both || first != YK_MAYBE ? wanted : YK_MAYBE);
  return second == decisive || first != YK_MAYBE ? second : YK_MAYBE;
}

static yk_verdict test(yk_evaluator *self, yk_expression_id id, yk_verdict wanted) {
  const yk_expression *own = expression_at(self, id);
  const yk_actual *actual = &self->launch->actuals[own->parameter];
  yk_verdict other;
  yk_form form;
  if (own->op == YK_AND || own->op == YK_OR)
    return test_junction(self, own, wanted);
  if (own->op == YK_XOR) {
    other = yk_decide(self, own->operands[1], YK_MAYBE);
    return other == YK_MAYBE ? YK_MAYBE
           : other           ? yk_negate(yk_decide(self, own->operands[0], yk_negate(wanted)))
                             : yk_decide(self, own->operands[0], wanted);
  }
  if (own->op == YK_SELECT) {
    other = yk_decide(self, own->operands[0], YK_MAYBE);
    return other == YK_MAYBE ? YK_MAYBE : yk_decide(self, own->operands[other ? 1 : 2], wanted);
  }
  if (self->launch->footprint->traits[id] & YK_HAS_DATA &&
      (self->ignores_data || own->op == YK_FLOAT_TEST))
    return YK_MAYBE;
  switch (own->op) {
  case YK_CONSTANT:
    return own->number & 1;
  case YK_IS_GIVEN:
    return actual->start < actual->end;
  case YK_FLOAT_TEST:
    return test_floats(self, own);
  case YK_LESS:
    form = difference(self, own);
    return yk_negate(yk_test_sign(&self->cases, &form, yk_negate(wanted)));
  case YK_EQUAL:
    form = difference(self, own);
    return yk_test_zero(&self->cases, &form, wanted);
  case YK_TRUNCATE:
    form = raw(self, own->operands[0]);
    form = yk_remainder(&self->cases, &form, 2);
    return yk_negate(yk_test_zero(&self->cases, &form, yk_negate(wanted)));
  default:
    return YK_MAYBE;
  }
}

yk_verdict yk_decide(yk_evaluator *self, yk_expression_id id, yk_verdict wanted) {
  const yk_known *known = place_of(self, id);
  if (is_current(self, known) && (known->form.constant != YK_MAYBE || wanted == YK_MAYBE))
    return (yk_verdict)known->form.constant;
  size_t symbol_count = self->cases.space.symbol_count;
  yk_verdict verdict =
      take_step(self) && !self->cases.space.is_empty ? test(self, id, wanted) : YK_MAYBE;
  if (!self->cases.space.is_empty)
    remember(self, id, symbol_count, yk_form_of(verdict));
  return verdict;
}
