#include "runtime/draft.h"

#include "base/tuning.h"

#include <math.h>

#define MAX_SIZE ((size_t)1 << 48)

static yoke_status read_buffer(const yk_node *node, yoke_runtime *runtime, const yoke_arg *given,
                               yk_draft_arg *out_arg) {
  if (!given->buffer && given->value)
    return YK_FAIL(YOKE_ERROR_INVALID, "only a yoke_mpi_graph takes a distributed buffer");
  if (!given->buffer)
    return YK_NULL_HANDLE("the buffer");
  if (given->buffer->runtime != runtime)
    return YK_FAIL(YOKE_ERROR_INVALID, "the buffer belongs to another runtime");
  if ((unsigned)given->mode > YOKE_DISCARD || (unsigned)given->layout > YOKE_LAYOUT_PACKED)
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no mode %d with layout %d", given->mode,
                   given->layout);
  if (given->layout == YOKE_LAYOUT_PACKED && node->kind >= YK_NODE_HOST)
    return YK_FAIL(YOKE_ERROR_INVALID, "a host function cannot have a packed copy");
  yk_arg *arg = &out_arg->arg;
  out_arg->data = given->buffer->data;
  YK_TRY(yk_data_resolve(out_arg->data, given->region, &arg->region));
  arg->image_type = node->kind == YK_NODE_LAUNCH ? (uint8_t)out_arg->data->image.type : 0;
  if (arg->image_type &&
      (arg->region.row_bytes < out_arg->data->size || given->slices || given->reduction))
    return YK_FAIL(YOKE_ERROR_INVALID, "%s is an image, which a kernel takes whole",
                   out_arg->data->name);
  arg->mode = (uint8_t)given->mode;
  bool is_packed_already = given->layout == YOKE_LAYOUT_PACKED && arg->region.rows <= 1;
  arg->layout = is_packed_already ? YOKE_LAYOUT_REGION : (uint8_t)given->layout;
  return YOKE_OK;
}

static yoke_status read_arg(const yk_node *node, yoke_runtime *runtime, const yoke_arg *given,
                            yk_draft_arg *out_arg) {
  *out_arg =
      (yk_draft_arg){.arg.kind = (uint8_t)given->kind, .value = given->value, .is_new = true};
  if (given->reserved)
    return YK_FAIL(YOKE_ERROR_INVALID, "`reserved` is not NULL");
  if (given->kind == YOKE_ARG_BUFFER)
    return read_buffer(node, runtime, given, out_arg);
  out_arg->arg.size = given->size;
  if (given->kind == YOKE_ARG_VALUE)
    return given->value && given->size &&
                   (given->size <= YOKE_MAX_VALUE_BYTES || node->kind == YK_NODE_WRITE)
               ? YOKE_OK
               : YK_FAIL(YOKE_ERROR_INVALID, "a value has 1 to %d bytes, and is not NULL",
                         YOKE_MAX_VALUE_BYTES);
  if (given->kind != YOKE_ARG_LOCAL)
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no kind %d", given->kind);
  if (node->kind != YK_NODE_LAUNCH || yk_kernel_is_callback(node->kernel))
    return YK_FAIL(YOKE_ERROR_INVALID, "only a kernel in OpenCL C has local memory");
  return given->size && given->size <= MAX_SIZE
             ? YOKE_OK
             : YK_FAIL(YOKE_ERROR_INVALID, "local memory cannot have %zu bytes", given->size);
}

yoke_status yk_draft_set_arg(yk_draft *draft, yoke_runtime *runtime, size_t index,
                             const yoke_arg *given) {
  if (read_arg(&draft->node, runtime, given, &draft->args[index]) != YOKE_OK)
    return YK_FAIL(YOKE_ERROR_INVALID, "argument %zu: %s", index, yoke_last_error());
  return yk_rule_read(draft, runtime, index, given);
}

yoke_status yk_draft_set_args(yk_draft *draft, yoke_runtime *runtime, const yoke_arg *given,
                              size_t count) {
  if (count > YOKE_MAX_ARGS)
    return YK_FAIL(YOKE_ERROR_INVALID, "a node has at most %d arguments", YOKE_MAX_ARGS);
  if (count && !given)
    return YK_FAIL(YOKE_ERROR_INVALID, "the arguments are NULL");
  draft->node.arg_count = (uint16_t)count;
  for (size_t i = 0; i < count; i++)
    YK_TRY(yk_draft_set_arg(draft, runtime, i, &given[i]));
  return YOKE_OK;
}

yoke_status yk_draft_set_range(yk_draft *draft, const yoke_range *given) {
  yoke_range *range = &draft->node.range;
  if (given->dimensions > 3)
    return YK_FAIL(YOKE_ERROR_INVALID, "a launch has 1 to 3 dimensions, not %u", given->dimensions);
  range->dimensions = given->dimensions  ? given->dimensions
                      : given->global[2] ? 3
                      : given->global[1] ? 2
                                         : 1;
  if (!(given->work >= 0 && given->work < 1e30))
    return YK_FAIL(YOKE_ERROR_INVALID, "the launch's work cannot be %g", given->work);
  double items = 1;
  for (uint32_t i = 0; i < 3; i++) {
    bool is_used = i < range->dimensions;
    range->global[i] = is_used ? given->global[i] : 1;
    range->local[i] = is_used ? given->local[i] : given->local[0] != 0;
    range->offset[i] = is_used ? given->offset[i] : 0;
    if (!range->local[i] != !given->local[0])
      return YK_FAIL(YOKE_ERROR_INVALID, "the local size is given in some dimensions only");
    items *= (double)range->global[i];
    if (range->local[i] > YK_MAX_GROUP_SIDE || range->offset[i] > MAX_SIZE ||
        items > (double)MAX_SIZE)
      return YK_FAIL(YOKE_ERROR_INVALID, "in dimension %u the range is beyond any device", i);
  }
  range->work = items == 0        ? 0
                : given->work > 0 ? fmax(given->work, 1e-6)
                                  : items * YK_WORK_PER_ITEM;
  if (draft->node.split > range->dimensions)
    return YK_FAIL(YOKE_ERROR_INVALID, "it is split in dimension %u, and has only %u",
                   yk_split_dimension(&draft->node), range->dimensions);
  return YOKE_OK;
}

yoke_status yk_draft_check(const yk_draft *draft) {
  const yk_draft_arg *args = draft->args;
  if (draft->node.kind == YK_NODE_COPY && args[0].data == args[1].data &&
      yk_regions_overlap(args[0].arg.region, args[1].arg.region))
    return YK_FAIL(YOKE_ERROR_INVALID, "the target overlaps the source");
  if (draft->node.kind == YK_NODE_WRITE &&
      (args[0].arg.mode != YOKE_DISCARD || yk_region_bytes(args[0].arg.region) != args[1].arg.size))
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "a write's target is in YOKE_DISCARD mode, and has as many bytes as its value");
  for (size_t i = 0; i < draft->node.arg_count; i++)
    for (size_t j = 0; args[i].arg.layout == YOKE_LAYOUT_PACKED && j < draft->node.arg_count; j++)
      if (j != i && args[j].data == args[i].data &&
          (args[i].arg.mode != YOKE_READ || args[j].arg.mode != YOKE_READ) &&
          yk_regions_overlap(args[i].arg.region, args[j].arg.region) &&
          !(args[j].arg.layout == YOKE_LAYOUT_PACKED &&
            yk_region_equal(args[i].arg.region, args[j].arg.region)))
        return YK_FAIL(YOKE_ERROR_INVALID,
                       "argument %zu is a packed copy, so it and argument %zu cannot write each "
                       "other's bytes",
                       i, j);
  return draft->node.split ? yk_rules_check(draft) : YOKE_OK;
}
