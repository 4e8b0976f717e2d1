#include "compiler/footprint/affine.h"

#include "base/array.h"
#include "base/region.h"

// With these, no bound of a form overflows.
#define MOST_FACTOR ((yk_wide)1 << 52)
#define MOST_VALUE ((yk_wide)1 << 66)
#define MOST_CONSTANT ((yk_wide)1 << 100)

enum {
  ROUNDS = 3
};

static bool is_within(yk_wide number, yk_wide limit) {
  return number >= -limit && number <= limit;
}

yk_form yk_space_add(yk_space *space, yk_symbol symbol) {
  if (!is_within(symbol.range.least, MOST_VALUE) || !is_within(symbol.range.most, MOST_VALUE))
    symbol.range = (yk_interval){INT64_MIN, INT64_MAX};
  if (symbol.range.least == symbol.range.most)
    return yk_form_of(symbol.range.least);
  yk_form form = yk_form_of(0);
  if ((space->is_full |= space->symbol_count == YK_MOST_SYMBOLS))
    return form;
  form.factors[0] = form.count = 1;
  form.symbols[0] = (uint8_t)space->symbol_count;
  space->symbols[space->symbol_count++] = symbol;
  return form;
}

bool yk_form_add(yk_form *form, yk_wide factor, const yk_form *other) {
  yk_form sum = yk_form_of(0);
  if (__builtin_mul_overflow(factor, other->constant, &sum.constant) ||
      !is_within(sum.constant, MOST_CONSTANT) ||
      !is_within(sum.constant += form->constant, MOST_CONSTANT) ||
      (other->count && !is_within(factor, MOST_VALUE)))
    return false;
  if (!other->count) {
    form->constant = sum.constant;
    return true;
  }
  for (size_t i = 0, j = 0; i < form->count || j < other->count;) {
    uint8_t first = i < form->count ? form->symbols[i] : UINT8_MAX,
            second = j < other->count ? other->symbols[j] : UINT8_MAX;
    yk_wide own = first <= second ? form->factors[i++] : 0;
    own += second <= first ? factor * other->factors[j++] : 0;
    if (!own)
      continue;
    if (sum.count == YK_MOST_TERMS || !is_within(own, MOST_FACTOR))
      return false;
    sum.symbols[sum.count] = YK_MIN(first, second);
    sum.factors[sum.count++] = (int64_t)own;
  }
  *form = sum;
  return true;
}

int64_t yk_form_factor(const yk_form *form, size_t symbol) {
  for (size_t i = 0; i < form->count; i++)
    if (form->symbols[i] == symbol)
      return form->factors[i];
  return 0;
}

const yk_symbol *yk_form_vaguest(const yk_space *space, const yk_form *form) {
  const yk_symbol *found = NULL;
  for (size_t i = 0; i < form->count; i++)
    if (!found || space->symbols[form->symbols[i]].kind > found->kind)
      found = &space->symbols[form->symbols[i]];
  return found;
}

yk_interval yk_form_range(const yk_space *space, const yk_form *form) {
  yk_interval range = {form->constant, form->constant};
  for (size_t i = 0; i < form->count; i++) {
    yk_interval own = space->symbols[form->symbols[i]].range;
    int64_t factor = form->factors[i];
    range.least += factor * (factor > 0 ? own.least : own.most);
    range.most += factor * (factor > 0 ? own.most : own.least);
  }
  return range;
}

// Adding a constraint cannot lower a form, and may cancel the terms that made its bound loose.
static bool improve(const yk_space *space, const yk_form *constraint, yk_form *form,
                    yk_wide *most) {
  for (size_t i = 0; i < constraint->count; i++) {
    int64_t times = -yk_form_factor(form, constraint->symbols[i]);
    if (!times || (times /= constraint->factors[i]) <= 0)
      continue;
    yk_form other = *form;
    yk_wide own =
        yk_form_add(&other, times, constraint) ? yk_form_range(space, &other).most : *most;
    if (own < *most) {
      *form = other;
      *most = own;
      return true;
    }
  }
  return false;
}

static yk_wide upper_bound(const yk_space *space, yk_form form) {
  yk_wide most = yk_form_range(space, &form).most;
  bool has_improved = form.count > 1;
  for (int round = 0; has_improved && round < ROUNDS; round++) {
    has_improved = false;
    for (size_t i = space->constraint_count; i-- > 0;)
      has_improved |= space->constraints[i].form.count > 1 &&
                      improve(space, &space->constraints[i].form, &form, &most);
  }
  return most;
}

yk_interval yk_form_bounds(const yk_space *space, const yk_form *form) {
  yk_form negative = yk_form_of(0);
  if (form->count < 2 || !space->constraint_count || !yk_form_add(&negative, -1, form))
    return yk_form_range(space, form);
  yk_interval bounds = {-upper_bound(space, negative), upper_bound(space, *form)};
  bounds.most = YK_MAX(bounds.least, bounds.most); // No values are left, so any bounds hold.
  return bounds;
}

static void append(yk_form *form, uint8_t symbol, yk_wide factor) {
  form->symbols[form->count] = symbol;
  form->factors[form->count] = (int64_t)factor;
  form->count += factor != 0;
}

void yk_form_divide(const yk_form *form, yk_wide unit, yk_form *out_units, yk_form *out_rest) {
  *out_units = yk_form_of(0);
  *out_rest = yk_form_of(form->constant);
  for (size_t i = 0; i < form->count; i++) {
    yk_wide units = yk_floor_divide(form->factors[i] + (unit - 1) / 2, unit);
    append(out_units, form->symbols[i], units);
    append(out_rest, form->symbols[i], form->factors[i] - units * unit);
  }
}

// Narrows each symbol to where the others can still make up for it.
static void propagate(yk_space *space, const yk_form *form) {
  yk_wide slack = yk_form_range(space, form).most;
  space->is_empty |= slack < 0;
  for (size_t i = 0; slack >= 0 && i < form->count; i++) {
    yk_interval *range = &space->symbols[form->symbols[i]].range;
    yk_wide size = llabs(form->factors[i]);
    if (slack >= size * (range->most - range->least))
      continue;
    if (form->factors[i] > 0)
      range->least = range->most - slack / size;
    else
      range->most = range->least + slack / size;
  }
}

void yk_space_constrain(yk_space *space, yk_form form, int defines) {
  size_t unit = 0;
  for (size_t i = 0; i < form.count; i++)
    unit = yk_common_divisor(unit, (size_t)llabs(form.factors[i]));
  for (size_t i = 0; unit > 1 && i < form.count; i++)
    form.factors[i] /= (int64_t)unit;
  form.constant = unit > 1 ? yk_floor_divide(form.constant, unit) : form.constant;
  for (size_t i = 0; defines < 0 && i < form.count; i++)
    space->is_inexact |= space->symbols[form.symbols[i]].kind >= YK_SYMBOL_ESTIMATE;
  space->is_empty |= upper_bound(space, form) < 0;
  propagate(space, &form);
  for (size_t i = 0; i < space->constraint_count; i++)
    propagate(space, &space->constraints[i].form);
  if (form.count < 2 && defines < 0)
    return; // The symbol's interval says it all.
  if (space->constraint_count < YK_MOST_CONSTRAINTS)
    space->constraints[space->constraint_count++] = (yk_constraint){form, defines};
  else
    space->is_inexact = true;
}
