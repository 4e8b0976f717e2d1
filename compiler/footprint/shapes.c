#include "compiler/footprint/shapes.h"

#include "base/array.h"

// Like a region, but anywhere.
typedef struct rows {
  yk_wide offset, width, count, pitch;
} rows;

static void add_range(yk_access_shape *shape, yk_wide start, yk_wide end) {
  if (start < end)
    shape->regions[shape->count++] = yk_range((size_t)start, (size_t)end);
}

static yk_access_shape cut_off(rows own, yk_wide start, yk_wide end) {
  yk_access_shape shape = {0};
  if (own.count == 1) {
    add_range(&shape, YK_MAX(start, own.offset), YK_MIN(end, own.offset + own.width));
    return shape;
  }
  yk_wide first = YK_MAX(yk_floor_divide(start - own.offset - own.width, own.pitch) + 1, 0),
          last = YK_MIN(yk_floor_divide(end - 1 - own.offset, own.pitch), own.count - 1);
  yk_wide head = own.offset + first * own.pitch, tail = own.offset + last * own.pitch;
  if (first <= last && head < start) {
    add_range(&shape, start, YK_MIN(head + own.width, end));
    first++;
  }
  if (first <= last && tail + own.width > end) {
    add_range(&shape, tail, end);
    last--;
  }
  if (first <= last)
    shape.regions[shape.count++] =
        yk_region((size_t)(own.offset + first * own.pitch), (size_t)own.width,
                  (size_t)(last - first + 1), (size_t)own.pitch);
  return shape;
}

yk_access_shape yk_shape_outer(const yk_space *space, const yk_form *offset, yk_wide size,
                               size_t start, size_t end) {
  yk_interval hull = yk_form_bounds(space, offset);
  yk_wide from = YK_MAX(hull.least, (yk_wide)start), to = YK_MIN(hull.most + size, (yk_wide)end);
  rows best = {from, to - from, 1, 0};
  for (size_t i = 0; from < to && i < offset->count; i++) {
    yk_wide pitch = llabs(offset->factors[i]);
    if (pitch < YK_LEAST_PITCH)
      continue;
    yk_form row, column;
    yk_form_divide(offset, pitch, &row, &column);
    yk_interval columns = yk_form_bounds(space, &column), numbers = yk_form_bounds(space, &row);
    yk_wide width = columns.most - columns.least + size;
    if (width >= pitch)
      continue;
    yk_wide first = YK_MAX(numbers.least, yk_floor_divide(from - columns.least - width, pitch) + 1),
            last = YK_MIN(numbers.most, yk_floor_divide(to - 1 - columns.least, pitch));
    if (first > last)
      return (yk_access_shape){0};
    if ((last - first + 1) * width < best.count * best.width)
      best = (rows){columns.least + first * pitch, width, last - first + 1, pitch};
  }
  return cut_off(best, from, to);
}

// ---- The bytes that are surely touched

// Lists the terms whose symbols have several values, by the size of their factors.
static size_t sort_terms(const yk_space *space, const yk_form *form, yk_wide *out_factors,
                         yk_wide *out_lengths) {
  size_t count = 0;
  for (size_t i = 0; i < form->count; i++) {
    yk_interval range = space->symbols[form->symbols[i]].range;
    if (range.least == range.most)
      continue;
    size_t at = count++;
    for (; at && out_factors[at - 1] > llabs(form->factors[i]); at--) {
      out_factors[at] = out_factors[at - 1];
      out_lengths[at] = out_lengths[at - 1];
    }
    out_factors[at] = llabs(form->factors[i]);
    out_lengths[at] = range.most - range.least;
  }
  return count;
}

// The bytes that it covers over the symbols' whole intervals. False if they are no region.
static bool cover(const yk_space *space, const yk_form *form, yk_wide size, rows *out_rows) {
  yk_wide factors[YK_MOST_TERMS], lengths[YK_MOST_TERMS];
  rows own = {yk_form_range(space, form).least, size, 1, 0};
  for (size_t i = 0, count = sort_terms(space, form, factors, lengths); i < count; i++) {
    own.pitch = own.pitch || factors[i] <= own.width ? own.pitch : factors[i];
    if (!own.pitch)
      own.width += factors[i] * lengths[i];
    else if (factors[i] % own.pitch == 0 && factors[i] / own.pitch <= own.count)
      own.count += factors[i] / own.pitch * lengths[i];
    else
      return false;
  }
  *out_rows = own;
  return true;
}

static void drop_implied(yk_space *space) {
  size_t kept = 0;
  for (size_t i = 0; i < space->constraint_count; i++)
    if (yk_form_range(space, &space->constraints[i].form).least < 0)
      space->constraints[kept++] = space->constraints[i];
  space->constraint_count = kept;
}

static void fix_symbol(yk_form *form, size_t symbol, yk_wide value) {
  yk_form own = {-value, {1}, {(uint8_t)symbol}, 1};
  yk_form_add(form, -yk_form_factor(form, symbol), &own);
}

// A quotient that only its definition names confines its dividend, and no more. Any other stays.
static void eliminate_quotients(yk_space *space, const yk_form *offset) {
  for (size_t symbol = space->symbol_count; symbol-- > 0;) {
    yk_interval range = space->symbols[symbol].range;
    bool is_unused =
        space->symbols[symbol].kind >= YK_SYMBOL_QUOTIENT && !yk_form_factor(offset, symbol);
    for (size_t i = 0; is_unused && i < space->constraint_count; i++)
      is_unused = space->constraints[i].defines == (int)symbol ||
                  !yk_form_factor(&space->constraints[i].form, symbol);
    for (size_t i = 0; is_unused && i < space->constraint_count; i++) {
      yk_form *form = &space->constraints[i].form;
      fix_symbol(form, symbol, yk_form_factor(form, symbol) > 0 ? range.most : range.least);
    }
    if (is_unused)
      drop_implied(space);
  }
}

// An iteration runs only if those before it did, so the space must have those too.
static bool is_exact(const yk_space *space, const yk_form *offset) {
  for (size_t i = 0; i <= space->constraint_count; i++) {
    const yk_form *form = i ? &space->constraints[i - 1].form : offset;
    for (size_t j = 0; j < form->count; j++) {
      yk_symbol_kind kind = space->symbols[form->symbols[j]].kind;
      if (kind > YK_SYMBOL_COUNTER || (kind == YK_SYMBOL_COUNTER && i && form->factors[j] > 0))
        return false;
    }
  }
  for (size_t i = 0; i < space->symbol_count; i++)
    if (space->symbols[i].kind == YK_SYMBOL_COUNTER && space->symbols[i].range.least)
      return false;
  return true;
}

// Replaces a multiple of `sum` by that of `symbol`. False if the form has its terms otherwise.
static bool substitute(yk_form *form, const yk_form *sum, const yk_form *symbol) {
  int64_t times = yk_form_factor(form, sum->symbols[0]) / sum->factors[0];
  if (!yk_form_add(form, -times, sum))
    return false;
  for (size_t i = 0; i < sum->count; i++)
    if (yk_form_factor(form, sum->symbols[i]))
      return false;
  return yk_form_add(form, times, symbol);
}

// Where a constraint's terms take every value between their bounds, as a work-group's and a local
// id do, one symbol can stand for them, and its interval for the constraint.
static bool merge(yk_space *space, yk_form *offset, yk_form sum) {
  yk_wide least = -sum.constant;
  rows values;
  sum.constant = 0;
  if (!cover(space, &sum, 1, &values) || values.count > 1 || space->symbol_count == YK_MOST_SYMBOLS)
    return false;
  yk_form symbol = {0, {1}, {(uint8_t)space->symbol_count}, 1};
  for (int is_real = 0; is_real < 2; is_real++)
    for (size_t i = 0; i <= space->constraint_count; i++) {
      yk_form *form = i ? &space->constraints[i - 1].form : offset, copy = *form;
      if (!substitute(is_real ? form : &copy, &sum, &symbol))
        return false;
    }
  space->symbols[space->symbol_count++] = (yk_symbol){
      {YK_MAX(values.offset, least), values.offset + values.width - 1}, YK_SYMBOL_ID, 0};
  return true;
}

// Gives up the values of the largest term for which the constraint might not hold.
static bool shrink(yk_space *space, const yk_form *form) {
  size_t largest = 0;
  for (size_t i = 1; i < form->count; i++)
    largest = llabs(form->factors[i]) > llabs(form->factors[largest]) ? i : largest;
  yk_interval *range = &space->symbols[form->symbols[largest]].range;
  yk_wide lost = -yk_floor_divide(yk_form_range(space, form).least, llabs(form->factors[largest]));
  if (form->factors[largest] > 0)
    range->least += lost;
  else
    range->most -= lost;
  return range->least <= range->most;
}

yk_access_shape yk_shape_inner(yk_space *space, yk_form offset, yk_wide size, size_t start,
                               size_t end) {
  drop_implied(space);
  eliminate_quotients(space, &offset);
  if (space->is_inexact || !is_exact(space, &offset))
    return (yk_access_shape){0};
  for (; space->constraint_count; drop_implied(space)) {
    const yk_form *form = &space->constraints[0].form;
    for (size_t i = 1; i < space->constraint_count; i++)
      form = space->constraints[i].form.count < form->count ? &space->constraints[i].form : form;
    if (yk_form_range(space, form).most < 0 ||
        (!merge(space, &offset, *form) && !shrink(space, form)))
      return (yk_access_shape){0};
  }
  rows own;
  return cover(space, &offset, size, &own) ? cut_off(own, start, end) : (yk_access_shape){0};
}
