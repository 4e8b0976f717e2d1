#include "runtime/builtin.h"

#include "base/tuning.h"

static yoke_status check_copy(const yk_draft_arg *target, const yk_draft_arg *source) {
  size_t bytes = yk_region_bytes(target->arg.region),
         source_bytes = yk_region_bytes(source->arg.region);
  if (bytes != source_bytes)
    return YK_FAIL(YOKE_ERROR_INVALID, "the target has %zu bytes, and the source %zu", bytes,
                   source_bytes);
  return YOKE_OK;
}

static yoke_status repeat_pattern(yk_draft_arg *pattern, size_t row_bytes,
                                  yk_builtin_values *storage) {
  size_t size = pattern->arg.size;
  if (size > sizeof storage->pattern)
    return YK_FAIL(YOKE_ERROR_INVALID, "a pattern has at most %zu bytes", sizeof storage->pattern);
  if (row_bytes % size)
    return YK_FAIL(YOKE_ERROR_INVALID, "a row of %zu bytes is no whole number of patterns of %zu",
                   row_bytes, size);
  for (size_t i = 0; i < sizeof storage->pattern; i++)
    storage->pattern[i] = ((const unsigned char *)pattern->value)[i % size];
  storage->shape.pattern_size = size;
  pattern->value = storage->pattern;
  pattern->arg.size = sizeof storage->pattern;
  return YOKE_OK;
}

static bool overflows_a_device(const yk_machine *machine, const yk_draft *draft) {
  uint64_t total = 0, largest = 0;
  for (const yk_draft_arg *own = draft->args; own < draft->args + 2 && own->data; own++) {
    yoke_region region = own->arg.region;
    bool is_packed = own->arg.layout == YOKE_LAYOUT_PACKED;
    uint64_t bytes = yk_extent_bytes(
        (yk_extent){.region = is_packed ? region : yk_range(region.offset, yk_region_end(region)),
                    .is_view = !is_packed});
    total += bytes;
    largest = YK_MAX(largest, bytes);
  }
  for (size_t i = 0; i < machine->count; i++)
    if (largest > machine->contexts[i]->allocation_bytes ||
        total > machine->contexts[i]->memory_bytes)
      return true;
  return false;
}

// Packs the regions whose rows are at least this far apart.
static void set_layouts(yk_draft *draft, size_t least_gap) {
  for (yk_draft_arg *own = draft->args; own < draft->args + 2; own++) {
    yoke_region region = own->arg.region;
    own->arg.layout = own->data && region.rows > 1 && region.pitch - region.row_bytes >= least_gap
                          ? YOKE_LAYOUT_PACKED
                          : YOKE_LAYOUT_REGION;
  }
}

// Rows are packed if a device would hold little but their gaps, or has no room for those and then
// has.
static void choose_layouts(const yk_machine *machine, yk_draft *draft) {
  size_t usual_gap = SIZE_MAX;
  for (size_t i = 0; i < machine->count; i++)
    usual_gap =
        machine->contexts[i]->shares_memory ? usual_gap : YK_SPARSE_SHARE * (size_t)YK_SPARSE_BLOCK;
  const size_t gaps[] = {usual_gap, 0, SIZE_MAX};
  for (size_t i = 0; i < YK_COUNT(gaps) && (!i || overflows_a_device(machine, draft)); i++)
    set_layouts(draft, gaps[i]);
}

static size_t pitch_of(const yk_arg *arg) {
  return arg->layout == YOKE_LAYOUT_PACKED ? arg->region.row_bytes : arg->region.pitch;
}

// The target is cut between its rows, or between the bytes of its one row. A source whose rows have
// nothing in common with those stays whole, and so does an image whose pixels would be cut.
static void add_rule(yk_draft_arg *own, yoke_region target) {
  yoke_region region = own->arg.region;
  size_t unit = target.rows > 1 ? target.row_bytes : 1;
  yoke_slices slices = {.bytes = unit, .indices = 1, .step = unit};
  if (region.rows > 1 && region.row_bytes % unit == 0) {
    slices = (yoke_slices){
        .bytes = region.row_bytes, .indices = region.row_bytes / unit, .step = region.pitch};
  } else if (region.rows > 1 && unit % region.row_bytes == 0) {
    slices.bytes = slices.step = unit / region.row_bytes * region.pitch;
  } else if (region.rows > 1 || (target.rows > 1 && own->data->image.type &&
                                 unit % yk_image_pixel(&own->data->image))) {
    return;
  }
  own->rule.kind = YK_RULE_SLICED;
  own->rule.slices = slices;
}

static yoke_status split_if_large(const yoke_runtime *runtime, yk_draft *draft) {
  yoke_region target = draft->args[0].arg.region;
  draft->node.split = YOKE_SPLIT_NONE;
  if (!target.rows || !overflows_a_device(&runtime->machine, draft))
    return YOKE_OK;
  for (yk_draft_arg *own = draft->args; own < draft->args + draft->node.arg_count; own++) {
    memset(&own->rule, 0, sizeof own->rule);
    if (own->data)
      add_rule(own, target);
  }
  draft->node.split = target.rows > 1 ? YOKE_SPLIT_Y : YOKE_SPLIT_X;
  return YOKE_OK;
}

yoke_status yk_builtin_complete(const yoke_runtime *runtime, yk_draft *draft) {
  yk_builtin_values *storage = &draft->values;
  yk_draft_arg *target = &draft->args[0], *other = &draft->args[1];
  yoke_region region = target->arg.region;
  bool is_copy = draft->node.kind == YK_NODE_COPY;
  choose_layouts(&runtime->machine, draft);
  *storage = (yk_builtin_values){.shape = {.row_bytes = region.row_bytes,
                                           .rows = region.rows,
                                           .pitch = pitch_of(&target->arg)}};
  if (is_copy) {
    YK_TRY(check_copy(target, other));
    storage->shape.source_row_bytes = other->arg.region.row_bytes;
    storage->shape.source_pitch = pitch_of(&other->arg);
  } else {
    YK_TRY(repeat_pattern(other, region.row_bytes, storage));
  }
  target->arg.mode = YOKE_DISCARD;
  other->arg.mode = YOKE_READ;
  draft->args[2] = (yk_draft_arg){.arg = {.kind = YOKE_ARG_VALUE, .size = sizeof storage->shape},
                                  .value = &storage->shape,
                                  .is_new = true};
  draft->node.arg_count = 3;
  draft->node.kernel = runtime->builtins[is_copy ? YK_BUILTIN_COPY : YK_BUILTIN_FILL];
  draft->node.range = (yoke_range){.dimensions = 2,
                                   .global = {region.row_bytes, region.rows, 1},
                                   .work = (double)yk_region_bytes(region)};
  return split_if_large(runtime, draft);
}

void yk_builtin_reopen(yk_draft *draft) {
  yk_builtin_shape shape;
  memcpy(&shape, draft->args[2].value, sizeof shape);
  if (draft->node.kind == YK_NODE_FILL)
    draft->args[1].arg.size = shape.pattern_size;
  draft->node.arg_count = 2;
}
