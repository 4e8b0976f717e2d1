#include "scheduler/plan/fuse/usage.h"

#include "base/tuning.h"
#include "compiler/footprint/touches.h"
#include "compiler/fusion/fused.h"

enum {
  MOST_WORDS = 512
};

typedef struct yk_known_usage {
  size_t word_count;
  const uint64_t *words; // All that it depends on. They follow the usages.
  yk_usage usages[];
} known_usage;

static yk_actual actual_of(const yk_sent_launch *launch, size_t index, const yk_binding *binding) {
  const yk_arg *args = yk_node_args(launch->graph, launch->node), *arg = &args[index];
  if (arg->kind != YOKE_ARG_BUFFER)
    return (yk_actual){arg->kind == YOKE_ARG_VALUE ? (const char *)(binding + 1) : NULL,
                       .size = arg->size};
  size_t lead = yk_arg_window(launch->graph, arg).lead;
  return (yk_actual){.start = lead, .end = lead + yk_region_end(arg->region) - arg->region.offset};
}

static size_t list_words(const yk_footprint *footprint, const yk_sent_launch *launch,
                         const yk_geometry *geometry, yk_actual *out_actuals, uint64_t *out_words) {
  const yk_binding *binding = yk_first_binding(launch->command);
  uint64_t *next = out_words;
  *next++ = geometry->dimensions;
  for (size_t i = 0; i < 3; i++) {
    *next++ = geometry->global[i];
    *next++ = geometry->local[i];
    *next++ = geometry->offset[i];
  }
  for (size_t i = 0; i < footprint->parameter_count; i++) {
    out_actuals[i] = actual_of(launch, i, binding);
    *next++ = out_actuals[i].start;
    *next++ = out_actuals[i].end;
    binding = yk_binding_next(binding, out_actuals[i].value);
  }
  YK_EACH (scalar, footprint->scalars) {
    const yk_actual *own = &out_actuals[scalar->parameter];
    *next = 0;
    if (own->value && scalar->offset + scalar->size <= own->size)
      memcpy(next, own->value + scalar->offset, scalar->size);
    next++;
  }
  return (size_t)(next - out_words);
}

static void find_elements(yk_evaluator *evaluator, size_t parameter, size_t size, yk_usage *usage) {
  const yk_evaluation *launch = evaluator->launch;
  const yk_pattern *own = &usage->items;
  if (own->is_unknown || own->start || own->period || own->end != own->strides[0] ||
      (size_t)own->end != size || launch->global[1] * launch->global[2] > 1 || launch->offset[0])
    return;
  yk_touches touches = yk_no_touches();
  yk_touches_add(&touches, evaluator, parameter);
  yk_region_set both = {0};
  yk_set_add(&both, yk_set_hull(&touches.read));
  yk_set_add(&both, yk_set_hull(&touches.written));
  yoke_region all = yk_set_hull(&both);
  if (!all.rows || all.offset % size || all.row_bytes % size)
    return;
  usage->element = size;
  usage->first = all.offset / size;
  usage->end = yk_region_end(all) / size;
  usage->overwrites = !touches.read.count && yk_set_contains(&touches.overwritten, all);
}

static bool evaluate(const yk_footprint *footprint, const yk_geometry *geometry,
                     const yk_actual *actuals, yk_usage *usages) {
  yk_evaluation evaluation = {footprint, actuals, .dimensions = geometry->dimensions};
  for (size_t i = 0; i < 3; i++) {
    evaluation.global[i] = evaluation.end[i] = geometry->global[i];
    evaluation.local[i] = geometry->local[i];
    evaluation.offset[i] = geometry->offset[i];
  }
  YK_SCOPED_FREE yk_evaluator *evaluator = yk_evaluator_create(&evaluation);
  for (size_t i = 0; evaluator && i < footprint->parameter_count; i++) {
    size_t size;
    usages[i].items.is_unknown = usages[i].groups.is_unknown = true;
    if (!footprint->parameters[i].is_buffer || footprint->parameters[i].escape)
      continue;
    evaluation.by_groups = true;
    usages[i].groups = yk_pattern_find(evaluator, i, &size);
    evaluation.by_groups = false;
    usages[i].items = yk_pattern_find(evaluator, i, &size);
    find_elements(evaluator, i, size, &usages[i]);
  }
  return evaluator;
}

const yk_usage *yk_usages_find(yk_usages *self, const yk_footprint *footprint,
                               const yk_sent_launch *launch, const yk_geometry *geometry) {
  yk_actual actuals[YK_MOST_FUSED_ARGS];
  uint64_t words[MOST_WORDS];
  size_t parameters = footprint->parameter_count;
  if (10 + 2 * parameters + footprint->scalars.count > MOST_WORDS)
    return NULL;
  size_t count = list_words(footprint, launch, geometry, actuals, words);
  for (size_t i = 0; i < YK_COUNT(self->items) && self->items[i]; i++)
    if (self->items[i]->word_count == count &&
        memcmp(self->items[i]->words, words, count * sizeof *words) == 0) {
      self->hits++;
      return self->items[i]->usages;
    }
  if (self->misses >= YK_FREE_EVALUATIONS + self->hits / YK_FREE_EVALUATIONS)
    return NULL;
  self->misses++;
  known_usage *own = calloc(1, sizeof *own + parameters * sizeof(yk_usage) + count * sizeof *words);
  if (!own || !evaluate(footprint, geometry, actuals, own->usages)) {
    free(own);
    return NULL;
  }
  own->word_count = count;
  own->words = memcpy(own->usages + parameters, words, count * sizeof *words);
  known_usage **place = &self->items[self->next++ % YK_COUNT(self->items)];
  free(*place);
  return (*place = own)->usages;
}

void yk_usages_destroy(yk_usages *self) {
  for (size_t i = 0; i < YK_COUNT(self->items); i++)
    free(self->items[i]);
}
