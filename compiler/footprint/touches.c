#include "compiler/footprint/touches.h"

#include "compiler/footprint/explain.h"
#include "compiler/footprint/shapes.h"

// Programs that read this far past a buffer's end often work on their own drivers.
enum {
  STRAY_BYTES = 1 << 16
};

static void add_shape(yk_region_set *set, const yk_access_shape *shape) {
  for (size_t i = 0; i < shape->count; i++)
    yk_set_add(set, shape->regions[i]);
}

static void note(yk_touches *self, const yk_footprint *footprint, const yk_kernel_access *access,
                 const yk_access_shape *shape, const yk_symbol *vaguest) {
  bool writes = access->kind != YK_ACCESS_READ;
  bool is_unbounded = vaguest && vaguest->kind == YK_SYMBOL_DATA;
  if (writes)
    add_shape(&self->written, shape);
  if (access->kind != YK_ACCESS_WRITE)
    add_shape(&self->read, shape);
  if (is_unbounded && (!self->unbounded || (writes && !self->has_unbounded_write))) {
    self->unbounded = yk_footprint_note(footprint, access->note);
    self->cause = yk_cause_describe(footprint, vaguest->cause);
  }
  self->has_unbounded_write |= is_unbounded && writes;
}

// False if the evaluator has run out of room or time.
static bool add_case(yk_touches *self, yk_evaluator *evaluator, const yk_kernel_access *access) {
  const yk_actual *actual = &evaluator->launch->actuals[access->parameter];
  yk_space *space = &evaluator->cases.space;
  yk_evaluator_begin_case(evaluator);
  yk_verdict runs = yk_decide(evaluator, access->guard, YK_YES);
  bool is_plain = runs == YK_YES && !evaluator->cases.assumes_data;
  yk_form offset = yk_form_of(0), size = offset;
  if (runs != YK_NO && !space->is_empty) {
    offset = yk_evaluate(evaluator, access->offset, true);
    size = yk_evaluate(evaluator, access->size, false);
  }
  if (space->is_full || !evaluator->steps_left)
    return false;
  yk_wide most = yk_form_bounds(space, &size).most;
  if (space->is_empty || most <= 0)
    return true;
  yk_access_shape shape = yk_shape_outer(space, &offset, most, actual->start, actual->end);
  if (!shape.count) {
    yk_interval bytes = yk_form_bounds(space, &offset);
    self->is_astray |= bytes.most + STRAY_BYTES >= (yk_wide)actual->start &&
                       bytes.least - STRAY_BYTES < (yk_wide)actual->end;
    return true;
  }
  const yk_symbol *vaguest = yk_form_vaguest(space, &size);
  const yk_footprint *footprint = evaluator->launch->footprint;
  if (access->kind != YK_ACCESS_READ && !self->write)
    self->write = yk_footprint_note(footprint, access->note);
  self->is_read_first |= access->kind != YK_ACCESS_WRITE && access->flags & YK_ACCESS_IS_FIRST;
  note(self, footprint, access, &shape,
       vaguest && vaguest->kind == YK_SYMBOL_DATA ? vaguest : yk_form_vaguest(space, &offset));
  self->has_plain_write |= is_plain && access->kind == YK_ACCESS_WRITE;
  shape = is_plain && access->flags & YK_ACCESS_IS_REGULAR && !size.count
              ? yk_shape_inner(space, offset, most, actual->start, actual->end)
              : (yk_access_shape){0};
  add_shape(&self->overwritten, &shape);
  self->has_unsure_write |= access->kind != YK_ACCESS_READ && !shape.count;
  return true;
}

void yk_touches_add(yk_touches *touches, yk_evaluator *evaluator, size_t parameter) {
  const yk_footprint *footprint = evaluator->launch->footprint;
  const yk_actual *actual = &evaluator->launch->actuals[parameter];
  const yk_parameter_use *use = &footprint->parameters[parameter];
  yk_access_shape all = {1, {yk_range(actual->start, actual->end)}};
  for (const yk_kernel_access *own = use->first; all.regions->rows && own < use->end; own++) {
    if (own->kind == YK_ACCESS_READ && touches->is_read_first &&
        yk_set_contains(&touches->read, *all.regions))
      continue;
    evaluator->ignores_data = !(footprint->traits[own->offset] & YK_HAS_DATA);
    bool is_known;
    yk_cases_begin(&evaluator->cases);
    do
      is_known = add_case(touches, evaluator, own);
    while (is_known && yk_cases_next(&evaluator->cases));
    if (!is_known) {
      note(touches, footprint, own, &all,
           &(yk_symbol){.kind = YK_SYMBOL_DATA, .cause = own->offset});
      touches->has_plain_write |= own->kind == YK_ACCESS_WRITE;
      touches->has_unsure_write |= own->kind != YK_ACCESS_READ;
    }
  }
}
