#include "scheduler/plan/infer/launch.h"

#include "scheduler/graph/geometry.h"

yk_parameter_use yk_launch_use(const yk_launch *self, size_t index) {
  uint64_t all = self->node->kernel->representatives;
  yk_parameter_use use = yk_launch_footprint(self, all)->parameters[index];
  for (uint64_t devices = all & (all - 1); devices; devices &= devices - 1) {
    const yk_parameter_use *other = &yk_launch_footprint(self, devices)->parameters[index];
    use.escape = use.escape ? use.escape : other->escape;
    use.write = use.write ? use.write : other->write;
    use.is_compared |= other->is_compared;
    use.is_reducible &= other->first == use.first;
  }
  return use;
}

yk_launch yk_launch_of(const yk_inferrer *inferrer, const yk_node *node) {
  yk_launch self = {inferrer, node, yk_node_args(inferrer->graph, node), node->split, false};
  // Whether it keeps to its declarations must not be left in doubt.
  for (size_t i = 0; inferrer->options->varying_count && i < node->arg_count; i++)
    self.is_exact |= self.args[i].kind == YOKE_ARG_BUFFER &&
                     (self.args[i].mode == YOKE_READ
                          ? yk_launch_use(&self, i).write != NULL
                          : self.args[i].mode == YOKE_DISCARD && !yk_launch_is_temporary(&self, i));
  return self;
}

yk_node yk_node_grouped(const yk_node *node) {
  yk_node own = *node;
  uint64_t devices = 0;
  bool uses_groups = false, is_fixed = node->split;
  for (size_t i = 0; i < node->kernel->machine->count; i++) {
    const yk_instance *instance = &node->kernel->instances[i];
    if (!instance->function)
      continue;
    const bool *uses = instance->footprint->uses_groups;
    devices |= UINT64_C(1) << i;
    uses_groups |= uses[0] || uses[1] || uses[2];
    is_fixed |= yk_geometry_fixed_local(instance, node)[0] || instance->variant->block[0];
  }
  own.split = (uint8_t)(YOKE_SPLIT_X + node->range.dimensions - 1);
  if (uses_groups && !is_fixed)
    yk_geometry_common_local(&own, devices, SIZE_MAX, own.range.local);
  own.split = node->split;
  return own;
}

const char *yk_launch_value(const yk_launch *self, size_t index) {
  const yk_inferrer *inferrer = self->inferrer;
  const yk_arg *arg = &self->args[index];
  return !self->is_exact && yk_inference_varies(inferrer->options, arg)
             ? NULL
             : yk_values_find(inferrer->values, inferrer->graph, arg);
}

// Where the kernel's pointer points, in the buffer.
static size_t base_of(const yk_launch *self, size_t index) {
  const yk_arg *arg = &self->args[index];
  return arg->region.offset - yk_arg_window(self->inferrer->graph, arg).lead;
}

static yk_actual actual_of(const yk_launch *self, size_t index) {
  const yk_arg *arg = &self->args[index];
  if (arg->kind == YOKE_ARG_VALUE)
    return (yk_actual){.value = yk_launch_value(self, index), .size = arg->size};
  if (arg->kind != YOKE_ARG_BUFFER)
    return (yk_actual){0};
  yk_actual actual = {.start = arg->region.offset - base_of(self, index)};
  actual.end = arg->layout == YOKE_LAYOUT_PACKED
                   ? yk_region_bytes(arg->region)
                   : yk_region_end(arg->region) - base_of(self, index);
  if (arg->image_type) {
    const yoke_image *image = &self->inferrer->origins[arg->slot].image;
    size_t sides[] = {image->width, YK_MAX(image->height, 1), YK_MAX(image->depth, 1)};
    memcpy(actual.image, sides, sizeof sides);
    actual.image[3] = actual.end / (sides[0] * sides[1] * sides[2]);
  }
  return actual;
}

static bool measure(void *launch, size_t index, size_t start, size_t end, size_t size,
                    yk_interval *out_range) {
  const yk_launch *self = launch;
  const yk_arg *arg = &self->args[index];
  size_t base = base_of(self, index);
  return arg->layout != YOKE_LAYOUT_PACKED && base % size == 0 &&
         (self->is_oversize || !self->inferrer->origins[arg->slot].has_changed) &&
         yk_measures_find(self->inferrer->measures, arg->slot, base + start, base + end, size,
                          out_range);
}

// What it has of a region that the kernel must keep within, or else the rows of that which it
// meets.
static yoke_region confine(yoke_region own, yoke_region declared) {
  if (declared.rows == 1 || yk_region_contains(declared, own))
    return own;
  size_t first = (own.offset - declared.offset) / declared.pitch,
         last = (yk_region_end(own) - 1 - declared.offset) / declared.pitch;
  return yk_region(declared.offset + first * declared.pitch, declared.row_bytes, last - first + 1,
                   declared.pitch);
}

static void move_to_buffer(yk_region_set *set, size_t base, yoke_region declared) {
  yk_region_set relative = *set;
  set->count = 0;
  for (yoke_region *own = relative.regions; own < relative.regions + relative.count; own++) {
    own->offset += base;
    if (set->kind != YK_SET_INNER)
      yk_set_add(set,
                 yk_regions_overlap(*own, declared) ? confine(*own, declared) : (yoke_region){0});
    else if (yk_region_contains(*own, declared))
      yk_set_add(set, declared);
    else if (yk_region_contains(declared, *own))
      yk_set_add(set, *own);
  }
}

static void conclude(const yk_launch *self, size_t index, yk_touched *own) {
  const yk_arg *arg = &self->args[index];
  yk_touches *touches = &own->touches;
  own->is_known = !yk_launch_use(self, index).escape && arg->layout != YOKE_LAYOUT_PACKED;
  if (!own->is_known) {
    touches->overwritten.count = 0;
    touches->has_unsure_write = true;
  }
  if (own->is_known) {
    move_to_buffer(&touches->read, base_of(self, index), arg->region);
    move_to_buffer(&touches->written, base_of(self, index), arg->region);
    move_to_buffer(&touches->overwritten, base_of(self, index), arg->region);
  } else {
    touches->read.count = touches->written.count = 0;
    yk_set_add(&touches->read, arg->region);
    yk_set_add(&touches->written, arg->mode == YOKE_READ ? (yoke_region){0} : arg->region);
  }
}

// Only what each form surely writes is sure.
static bool evaluate_form(const yk_launch *self, const yk_evaluation *evaluation, bool is_first,
                          yk_touched *all) {
  YK_SCOPED_FREE yk_evaluator *evaluator = yk_evaluator_create(evaluation);
  for (size_t i = 0; evaluator && i < self->node->arg_count; i++) {
    if (!yk_arg_touches(self->node, &self->args[i]))
      continue;
    yk_region_set *sure = &all[i].touches.overwritten, before = *sure;
    sure->count = 0;
    yk_touches_add(&all[i].touches, evaluator, i);
    size_t kept = 0;
    for (size_t j = 0; j < sure->count; j++)
      if (is_first || yk_set_contains(&before, sure->regions[j]))
        sure->regions[kept++] = sure->regions[j];
    all[i].touches.has_unsure_write |= kept < sure->count;
    sure->count = kept;
  }
  return evaluator != NULL;
}

static size_t divide_up(size_t size, size_t unit) {
  return (size + unit - 1) / unit;
}

// With a variant's block, the indices count elements, and the last work-group is filled up.
static void set_box(const yk_node *node, const yk_instance *instance, size_t dimension,
                    size_t first, size_t end, yk_evaluation *evaluation) {
  memcpy(evaluation->local, yk_geometry_fixed_local(instance, node), sizeof evaluation->local);
  for (size_t i = 0; i < 3; i++) {
    size_t block = YK_MAX(instance->variant->block[i], 1),
           group = instance->variant->block[i] ? YK_MAX(evaluation->local[i], 1) : 1;
    evaluation->global[i] = divide_up(node->range.global[i], block * group) * group;
    evaluation->offset[i] = node->range.offset[i];
    evaluation->first[i] = i == dimension ? first / block : 0;
    evaluation->end[i] =
        i == dimension ? divide_up(end, block * group) * group : evaluation->global[i];
  }
}

yk_touched *yk_launch_evaluate(const yk_launch *self, size_t dimension, size_t first, size_t end) {
  const yk_node *node = self->node;
  yk_actual actuals[YOKE_MAX_ARGS];
  yk_touched *all = malloc((node->arg_count + 1u) * sizeof *all);
  for (size_t i = 0; all && i < node->arg_count; i++) {
    actuals[i] = actual_of(self, i);
    all[i] = (yk_touched){.touches = yk_no_touches()};
  }
  yk_evaluation evaluation = {.actuals = actuals,
                              .dimensions = node->range.dimensions,
                              .measure = self->inferrer->measures ? measure : NULL,
                              .context = (void *)self};
  YK_EACH_FORM (devices, self) {
    const yk_instance *instance = &node->kernel->instances[__builtin_ctzll(devices)];
    evaluation.footprint = instance->footprint;
    set_box(node, instance, dimension, first, end, &evaluation);
    if (!all || !evaluate_form(self, &evaluation, devices == node->kernel->representatives, all)) {
      free(all);
      return NULL;
    }
  }
  for (size_t i = 0; all && i < node->arg_count; i++)
    if (yk_arg_touches(node, &self->args[i]))
      conclude(self, i, &all[i]);
  return all;
}
