#include "runtime/draft.h"

#include "base/checks.h"
#include "scheduler/graph/derived.h"
#include "scheduler/plan/split/slices.h"

#define MAX_SIZE ((size_t)1 << 56)

enum {
  MAX_ELEMENT_BYTES = 128
};

static yoke_status read_slices(const yoke_slices *given, yk_draft_arg *arg) {
  yoke_slices *slices = &arg->rule.slices;
  yoke_region region = arg->arg.region;
  YK_TRY(YK_READ_SIZED(slices, given, pitch));
  arg->rule.kind = YK_RULE_SLICED;
  slices->struct_size = 0;
  slices->indices = YK_MAX(slices->indices, 1);
  slices->step = slices->step ? slices->step : slices->bytes;
  if (slices->reserved)
    return YK_FAIL(YOKE_ERROR_INVALID, "`reserved` is not 0 in its slices");
  if (!slices->bytes)
    return YK_FAIL(YOKE_ERROR_INVALID, "its slices have no bytes");
  if ((slices->bytes | slices->step | slices->halo | slices->pitch |
       (slices->indices == YOKE_EACH_GROUP ? 0 : slices->indices)) >= MAX_SIZE)
    return YK_FAIL(YOKE_ERROR_INVALID, "a size in its slices is beyond any buffer");
  if (arg->arg.layout == YOKE_LAYOUT_PACKED)
    return YK_FAIL(YOKE_ERROR_INVALID, "a packed copy cannot be sliced");
  if (slices->pitch &&
      (region.rows > 1 ? region.pitch != slices->pitch
                       : region.row_bytes > slices->pitch && region.row_bytes % slices->pitch))
    return YK_FAIL(YOKE_ERROR_INVALID, "its region is not whole rows of the slices' pitch, %zu",
                   slices->pitch);
  return YOKE_OK;
}

static yoke_status check_combination(const yoke_reduction *reduction, yoke_runtime *runtime) {
  if ((unsigned)reduction->combine > YOKE_COMBINE_KERNEL)
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no way %d to combine", reduction->combine);
  if (reduction->combine != YOKE_COMBINE_KERNEL)
    return reduction->type >= YOKE_TYPE_INT32 && reduction->type <= YOKE_TYPE_FLOAT64 &&
                   !reduction->kernel
               ? YOKE_OK
               : YK_FAIL(YOKE_ERROR_INVALID,
                         "a sum, minimum or maximum takes a yoke_type, and no kernel");
  if (!reduction->kernel)
    return YK_NULL_HANDLE("its reduction's kernel");
  if (reduction->kernel->runtime != runtime)
    return YK_FAIL(YOKE_ERROR_INVALID, "its reduction's kernel belongs to another runtime");
  if (!reduction->identity || !reduction->element_size ||
      reduction->element_size > MAX_ELEMENT_BYTES)
    return YK_FAIL(YOKE_ERROR_INVALID, "its reduction needs an identity of 1 to %d bytes",
                   MAX_ELEMENT_BYTES);
  return YOKE_OK;
}

static yoke_status read_reduction(const yk_node *node, yoke_runtime *runtime,
                                  const yoke_reduction *given, yk_draft_arg *arg) {
  yoke_reduction reduction;
  YK_TRY(YK_READ_SIZED(&reduction, given, element_size));
  YK_TRY(check_combination(&reduction, runtime));
  if (arg->arg.mode != YOKE_READ_WRITE)
    return YK_FAIL(YOKE_ERROR_INVALID, "a reduction's mode is YOKE_READ_WRITE");
  uint16_t label;
  YK_TRY(yk_counters_label(&runtime->counters, "reduce", &label));
  YK_TRY(yk_derive_for_reduction(node->kernel, &reduction,
                                 reduction.kernel ? reduction.kernel->kernel : NULL, runtime->costs,
                                 label, &arg->rule));
  if (arg->arg.region.rows > 1 || arg->arg.region.row_bytes % arg->rule.element_size)
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "a reduction's region is one row of whole elements, here of %zu bytes",
                   arg->rule.element_size);
  return YOKE_OK;
}

static yoke_status read_rule(const yk_node *node, yoke_runtime *runtime, const yoke_arg *given,
                             yk_draft_arg *arg) {
  if (node->kind != YK_NODE_LAUNCH || given->kind != YOKE_ARG_BUFFER ||
      (given->slices && given->reduction))
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "only a buffer of a split launch has slices or a reduction, and not both");
  if (!node->split)
    return YOKE_OK;
  return given->slices ? read_slices(given->slices, arg)
                       : read_reduction(node, runtime, given->reduction, arg);
}

static yk_name name_of(const yk_draft *draft, size_t index) {
  yk_kernel *kernel = draft->node.kind == YK_NODE_LAUNCH ? draft->node.kernel : NULL;
  if (kernel && draft->may_wait)
    yk_kernel_await(kernel);
  return yk_parameter_describe(kernel, index);
}

yoke_status yk_rule_read(yk_draft *draft, yoke_runtime *runtime, size_t index,
                         const yoke_arg *given) {
  yk_draft_arg *arg = &draft->args[index];
  memset(&arg->rule, 0, sizeof arg->rule);
  yoke_status status =
      given->slices || given->reduction ? read_rule(&draft->node, runtime, given, arg) : YOKE_OK;
  if (status == YOKE_OK || status == YOKE_ERROR_MEMORY)
    return status;
  return YK_FAIL(status, "%s%s%s: %s", name_of(draft, index).text, arg->data ? ", " : "",
                 arg->data ? arg->data->name : "", yoke_last_error());
}

static bool writes_slices(const yk_draft_arg *arg) {
  return arg->rule.kind == YK_RULE_SLICED && arg->arg.mode != YOKE_READ;
}

// The work-groups may be unknown as yet, so the cuts tried are those that any size of them allows.
static bool write_over_each_other(const yk_node *node, const yk_draft_arg *a,
                                  const yk_draft_arg *b) {
  uint32_t dimension = yk_split_dimension(node);
  size_t group = node->range.local[dimension], first = yk_slice_indices(&a->rule, group),
         second = yk_slice_indices(&b->rule, group);
  yk_indices all = {0, node->range.global[dimension], node->range.offset[dimension], group};
  size_t granule = YK_MAX(first, second);
  return first && second && all.end && granule % first == 0 && granule % second == 0 &&
         all.offset % granule == 0 &&
         yk_slices_cross(&a->arg, &a->rule, &b->arg, &b->rule, all, granule);
}

yoke_status yk_rules_check(const yk_draft *draft) {
  const yk_draft_arg *args = draft->args;
  for (size_t i = 0; i < draft->node.arg_count; i++) {
    const yoke_slices *slices = &args[i].rule.slices;
    if (!writes_slices(&args[i]))
      continue;
    if (slices->halo)
      return YK_FAIL(YOKE_ERROR_INVALID, "%s, %s, is written, so it cannot have a halo",
                     name_of(draft, i).text, args[i].data->name);
    if (slices->step < slices->bytes)
      return YK_FAIL(YOKE_ERROR_INVALID,
                     "the slices of %s, %s, would write over each other: they have %zu bytes, and "
                     "are %zu apart",
                     name_of(draft, i).text, args[i].data->name, slices->bytes, slices->step);
    for (size_t j = 0; j < i; j++)
      if (writes_slices(&args[j]) && args[j].data == args[i].data &&
          write_over_each_other(&draft->node, &args[i], &args[j]))
        return YK_FAIL(YOKE_ERROR_INVALID,
                       "the slices of %s and %s would write over each other in %s",
                       name_of(draft, j).text, name_of(draft, i).text, args[i].data->name);
  }
  return YOKE_OK;
}
