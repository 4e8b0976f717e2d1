#include "compiler/footprint/pattern.h"

#define LIMIT ((yk_wide)1 << 56) // Beyond any buffer.

// Any stride is true, since what it leaves over is bounded afterwards. Only the right one is
// useful.
static bool take_out(yk_form *rest, const yk_form *id, int64_t *out_stride) {
  *out_stride = id->count ? yk_form_factor(rest, id->symbols[0]) / id->factors[0] : 0;
  return yk_form_add(rest, -*out_stride, id);
}

// That of a loop in which all the owners stride on together.
static int64_t take_out_period(const yk_space *space, yk_form *rest, const yk_pattern *pattern) {
  yk_wide least = (yk_wide)llabs(pattern->strides[0]) * pattern->extents[0];
  for (size_t i = 0; i < rest->count; i++) {
    int64_t factor = rest->factors[i];
    yk_form counter = {0, {1}, {rest->symbols[i]}, 1};
    if (space->symbols[rest->symbols[i]].kind != YK_SYMBOL_ID && least && llabs(factor) >= least &&
        yk_form_bounds(space, &counter).most != 0) {
      yk_form_add(rest, -factor, &counter);
      return llabs(factor);
    }
  }
  return 0;
}

static void add_case(yk_pattern *pattern, yk_evaluator *evaluator, const yk_kernel_access *access,
                     size_t *least_size) {
  const yk_space *space = &evaluator->cases.space;
  yk_evaluator_begin_case(evaluator);
  bool runs = yk_decide(evaluator, access->guard, YK_YES) != YK_NO && !space->is_empty;
  yk_form rest = runs ? yk_evaluate(evaluator, access->offset, true) : yk_form_of(0),
          size = runs ? yk_evaluate(evaluator, access->size, false) : rest;
  pattern->is_unknown |= space->is_full || !evaluator->steps_left;
  if (!runs || space->is_empty || pattern->is_unknown)
    return;
  yk_pattern own = {0};
  for (size_t i = 0; i < 3; i++) {
    const yk_form *id =
        evaluator->launch->by_groups ? &evaluator->group_ids[i] : &evaluator->ids[i];
    yk_wide extent = yk_form_bounds(space, id).most + 1;
    own.is_unknown |= !take_out(&rest, id, &own.strides[i]) || extent > LIMIT;
    own.extents[i] = (int64_t)extent;
  }
  own.period = take_out_period(space, &rest, &own);
  yk_interval bytes = yk_form_bounds(space, &rest), sizes = yk_form_bounds(space, &size);
  own.is_unknown |= bytes.least < -LIMIT || bytes.most + sizes.most > LIMIT;
  own.start = (int64_t)bytes.least;
  own.end = (int64_t)(bytes.most + YK_MAX(sizes.most, 1));
  *least_size = YK_MIN(*least_size, (size_t)YK_MAX(sizes.least, 0));
  yk_pattern_add(pattern, &own, 0);
}

yk_pattern yk_pattern_find(yk_evaluator *evaluator, size_t parameter, size_t *out_least_size) {
  const yk_parameter_use *use = &evaluator->launch->footprint->parameters[parameter];
  yk_pattern pattern = {0};
  *out_least_size = SIZE_MAX;
  evaluator->ignores_data = true;
  for (const yk_kernel_access *own = use->first; !pattern.is_unknown && own < use->end; own++) {
    yk_cases_begin(&evaluator->cases);
    do
      add_case(&pattern, evaluator, own, out_least_size);
    while (!pattern.is_unknown && yk_cases_next(&evaluator->cases));
  }
  return pattern;
}

void yk_pattern_add(yk_pattern *pattern, const yk_pattern *other, size_t offset) {
  pattern->is_unknown |= other->is_unknown;
  if (pattern->is_unknown || other->start == other->end)
    return;
  int64_t start = other->start + (int64_t)offset, end = other->end + (int64_t)offset;
  if (pattern->start == pattern->end) {
    *pattern = *other;
    pattern->start = start;
    pattern->end = end;
    return;
  }
  pattern->is_unknown = memcmp(pattern->strides, other->strides, sizeof other->strides) != 0 ||
                        (pattern->period && other->period && pattern->period != other->period);
  pattern->start = YK_MIN(pattern->start, start);
  pattern->end = YK_MAX(pattern->end, end);
  pattern->period = YK_MAX(pattern->period, other->period);
  for (size_t i = 0; i < 3; i++)
    pattern->extents[i] = YK_MAX(pattern->extents[i], other->extents[i]);
}

// Each dimension in turn must step over all that the finer ones span.
bool yk_pattern_is_disjoint(const yk_pattern *pattern) {
  yk_wide span = (yk_wide)pattern->end - pattern->start;
  bool is_done[3] = {0};
  for (size_t round = 0; round < 3; round++) {
    size_t finest = 3;
    for (size_t i = 0; i < 3; i++)
      if (!is_done[i] && pattern->extents[i] > 1 &&
          (finest == 3 || llabs(pattern->strides[i]) < llabs(pattern->strides[finest])))
        finest = i;
    if (finest == 3)
      break;
    if (llabs(pattern->strides[finest]) < span)
      return false;
    span += (yk_wide)llabs(pattern->strides[finest]) * (pattern->extents[finest] - 1);
    is_done[finest] = true;
  }
  return !pattern->is_unknown && (!pattern->period || pattern->period >= span);
}
