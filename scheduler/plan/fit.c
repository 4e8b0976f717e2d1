#include "scheduler/plan/fit.h"

#include "scheduler/graph/geometry.h"

#include <inttypes.h>

static yoke_status check_args(const yk_graph *graph, const yk_node *node,
                              const yk_function *function) {
  static const char *const kinds[] = {"a buffer", "a value", "local memory"};
  if (function->callback)
    return YOKE_OK;
  const yk_arg *args = yk_node_args(graph, node);
  size_t count = node->arg_count;
  while (count && args[count - 1].owner)
    count--;
  if (count != function->formal_count)
    return YK_FAIL(YOKE_ERROR_INVALID, "the kernel takes %zu arguments, and was given %zu",
                   function->formal_count, count);
  for (size_t i = 0; i < count; i++) {
    const yk_formal *formal = &function->formals[i];
    if (args[i].kind != formal->kind)
      return YK_FAIL(YOKE_ERROR_INVALID, "argument %zu (%s %s) must be %s, and is %s", i,
                     formal->type, formal->name, kinds[formal->kind], kinds[args[i].kind]);
    if (args[i].image_type != formal->image_type)
      return YK_FAIL(YOKE_ERROR_INVALID, "argument %zu (%s %s) is given %s", i, formal->type,
                     formal->name,
                     !args[i].image_type  ? "no image"
                     : formal->image_type ? "an image of another type"
                                          : "an image");
    if (formal->image_type && args[i].mode == YOKE_READ && !graph->windows.count &&
        formal->qualifiers & YOKE_QUALIFIER_WRITE_ONLY)
      return YK_FAIL(YOKE_ERROR_INVALID,
                     "argument %zu (%s %s) is write_only, and is given in YOKE_READ mode", i,
                     formal->type, formal->name);
    // Such an application has been written for its driver's checks.
    if (formal->size && args[i].size != formal->size && !node->kernel->head->has_primary)
      return YK_FAIL(YOKE_ERROR_INVALID, "argument %zu (%s %s) has %zu bytes, and was given %zu", i,
                     formal->type, formal->name, formal->size, args[i].size);
  }
  return YOKE_OK;
}

// The first dimension in which the last work-group would be partial, or 3.
static size_t find_partial_group(const yk_instance *instance, const yk_node *node) {
  const size_t *local = yk_geometry_fixed_local(instance, node);
  size_t i = instance->variant->block[0] || !local[0] ? 3 : 0;
  while (i < 3 && node->range.global[i] % local[i] == 0)
    i++;
  return i;
}

static bool may_have_partial_groups(const yk_node *node) {
  bool may = false;
  for (size_t i = 0; !node->split && i < node->kernel->machine->count; i++)
    may |= node->kernel->instances[i].function &&
           node->kernel->instances[i].function->has_partial_groups;
  return may;
}

static yoke_status check_range(const yk_instance *instance, const yk_node *node) {
  const yoke_range *range = &node->range;
  const size_t *local = yk_geometry_fixed_local(instance, node),
               *required = instance->function->required;
  bool has_blocks = instance->variant->block[0];
  for (size_t i = 0; i < 3; i++) {
    if (required[i] && local[i] != required[i])
      return YK_FAIL(YOKE_ERROR_INVALID, "the kernel requires work-groups of %zu x %zu x %zu",
                     required[0], required[1], required[2]);
    if (has_blocks && range->offset[i])
      return YK_FAIL(YOKE_ERROR_INVALID, "a variant with a block takes no global offset");
  }
  size_t partial = find_partial_group(instance, node);
  if (partial < 3 && !may_have_partial_groups(node))
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "in dimension %zu the local size, %zu, does not divide the global size, %zu",
                   partial, local[partial], range->global[partial]);
  return YOKE_OK;
}

static bool is_plain(const yk_node *node, const yk_arg *arg) {
  return yk_arg_touches(node, arg) && arg->layout != YOKE_LAYOUT_PACKED;
}

static bool are_aliases(const yk_node *node, const yk_arg *a, const yk_arg *b) {
  return a->slot == b->slot && is_plain(node, a) && is_plain(node, b) &&
         (a->mode != YOKE_READ || b->mode != YOKE_READ) && yk_regions_overlap(a->region, b->region);
}

// The hull of the argument, its aliases, and theirs.
static yoke_region hull_of_aliases(const yk_graph *graph, const yk_node *node, const yk_arg *arg) {
  const yk_arg *args = yk_node_args(graph, node), *members[YOKE_MAX_ARGS];
  uint64_t is_member[YOKE_MAX_ARGS / 64] = {0};
  size_t start = SIZE_MAX, end = 0, count = 1;
  members[0] = arg;
  for (size_t done = 0; done < count; done++) {
    start = YK_MIN(start, yk_arg_window(graph, members[done]).start);
    end = YK_MAX(end, yk_arg_window(graph, members[done]).end);
    for (size_t i = 0; i < node->arg_count; i++)
      if (&args[i] != arg && !(is_member[i / 64] >> i % 64 & 1) &&
          (are_aliases(node, members[done], &args[i]) ||
           yk_arg_parameter(args, i) == yk_arg_parameter(args, (size_t)(members[done] - args)))) {
        is_member[i / 64] |= UINT64_C(1) << i % 64;
        members[count++] = &args[i];
      }
  }
  return yk_range(start, end);
}

yk_extent yk_fit_extent(const yk_graph *graph, const yk_node *node, const yk_arg *arg,
                        bool shares_memory) {
  if (arg->image_type)
    return (yk_extent){.region = yk_range(0, yk_arg_window(graph, arg).end), .is_image = true};
  return arg->layout == YOKE_LAYOUT_PACKED
             ? (yk_extent){.region = arg->region}
             : (yk_extent){.region = hull_of_aliases(graph, node, arg), .is_view = shares_memory};
}

bool yk_fit_is_covered(const yk_graph *graph, const yk_node *node, const yk_arg *arg) {
  yoke_region own = yk_fit_extent(graph, node, arg, false).region;
  for (const yk_arg *other = yk_node_args(graph, node); other < arg; other++) {
    if (!yk_arg_touches(node, other) || other->slot != arg->slot)
      continue;
    yoke_region held = yk_fit_extent(graph, node, other, false).region;
    if (yk_region_equal(held, own) ||
        (held.rows == 1 && own.rows == 1 && held.offset <= own.offset &&
         held.offset % YK_VECTOR_ALIGNMENT == 0 && yk_region_end(held) >= yk_region_end(own)))
      return true;
  }
  return false;
}

// Returns `status`, after giving the reason if someone asks.
#define REFUSE(why, status, ...) ((why) ? yk_text_add(why, __VA_ARGS__) : (void)0, (status))

static yoke_status check_storage(const yk_graph *graph, const yk_node *node,
                                 const yk_context *context, yk_text *why) {
  const yk_arg *args = yk_node_args(graph, node);
  size_t reach = 0;
  for (size_t i = 0; i < node->arg_count; i++)
    if (yk_arg_touches(node, &args[i]))
      reach = YK_MAX(
          reach, yk_extent_bytes((yk_extent){
                     .region = yk_range(0, yk_arg_window(graph, &args[i]).end), .is_view = true}));
  if (reach <= context->allocation_bytes && reach * node->arg_count <= context->memory_bytes)
    return YOKE_OK; // However the arguments are stored.
  uint64_t total = 0;
  for (size_t i = 0; i < node->arg_count; i++) {
    if (!yk_arg_touches(node, &args[i]))
      continue;
    yk_extent extent = yk_fit_extent(graph, node, &args[i], context->shares_memory);
    size_t bytes = yk_extent_bytes(extent);
    if (bytes > context->allocation_bytes)
      return REFUSE(why, YOKE_ERROR_MEMORY,
                    "argument %zu needs %zu bytes in one allocation, and the limit is %" PRIu64, i,
                    bytes, context->allocation_bytes);
    total += extent.is_view || yk_fit_is_covered(graph, node, &args[i]) ? 0 : bytes;
  }
  if (total > context->memory_bytes)
    return REFUSE(why, YOKE_ERROR_MEMORY,
                  "the arguments need %" PRIu64 " bytes, and the limit is %" PRIu64, total,
                  context->memory_bytes);
  return YOKE_OK;
}

static yoke_status check_device(const yk_graph *graph, const yk_node *node, size_t index,
                                yk_text *why) {
  const yk_context *context = node->kernel->machine->contexts[index];
  const yk_instance *instance = &node->kernel->instances[index];
  const yk_device *device = context->device;
  if (node->kernel->machine->is_lost[index])
    return REFUSE(why, YOKE_ERROR_DEVICE, "it was lost");
  if (!instance->function)
    return REFUSE(why, instance->error.status, "%s", yk_error_message(&instance->error));
  const size_t *local = yk_geometry_fixed_local(instance, node), *most = device->work_item_sizes;
  if (local[0] > most[0] || local[1] > most[1] || local[2] > most[2] ||
      local[0] * local[1] * local[2] > instance->function->work_group_size)
    return REFUSE(why, YOKE_ERROR_NO_DEVICE,
                  "work-groups of %zu x %zu x %zu are over its limit of %zu (%zu x %zu x %zu)",
                  local[0], local[1], local[2], instance->function->work_group_size, most[0],
                  most[1], most[2]);
  if (!instance->function->has_partial_groups && find_partial_group(instance, node) < 3)
    return REFUSE(why, YOKE_ERROR_NO_DEVICE, "its work-groups must divide the global size");
  const yk_arg *args = yk_node_args(graph, node);
  uint64_t local_bytes = instance->function->local_memory_bytes;
  for (size_t i = 0; i < node->arg_count; i++)
    local_bytes += args[i].kind == YOKE_ARG_LOCAL ? args[i].size : 0;
  for (size_t i = 0; i < instance->function->formal_count && (!node->split || node->is_piece); i++)
    if (instance->function->formals[i].qualifiers & YOKE_QUALIFIER_CONSTANT &&
        yk_arg_touches(node, &args[i]) &&
        yk_region_bytes(yk_fit_extent(graph, node, &args[i], false).region) >
            device->constant_memory_bytes)
      return REFUSE(why, YOKE_ERROR_NO_DEVICE,
                    "argument %zu is over its limit of %" PRIu64 " bytes of constant memory", i,
                    device->constant_memory_bytes);
  if (local_bytes > device->local_memory_bytes)
    return REFUSE(why, YOKE_ERROR_NO_DEVICE,
                  "the launch needs %" PRIu64 " bytes of local memory, and the limit is %" PRIu64,
                  local_bytes, device->local_memory_bytes);
  // A launch that has yet to be cut is measured by its pieces.
  return node->split && !node->is_piece ? YOKE_OK : check_storage(graph, node, context, why);
}

static bool is_allowed(const yk_node *node, size_t device) {
  return node->pin == YK_ON_HOST || (size_t)node->pin == device;
}

static yoke_status fail_unable(const yk_graph *graph, yoke_node index) {
  const yk_node *node = &graph->nodes.items[index];
  const yk_machine *machine = node->kernel->machine;
  yk_text text = {0};
  yoke_status status = YOKE_ERROR_NO_DEVICE;
  yk_text_add(&text, "%s %s:", yk_node_describe(graph, index).text,
              node->pin == YK_ON_HOST ? "can run on no device" : "cannot run where it is pinned");
  for (size_t i = 0; i < machine->count; i++) {
    if (!is_allowed(node, i))
      continue;
    yk_text_add(&text, "\n%s: ", yk_device_name(machine, (int)i).text);
    yoke_status own = check_device(graph, node, i, &text);
    if (status == YOKE_ERROR_NO_DEVICE || own == YOKE_ERROR_MEMORY)
      status = own;
  }
  return yk_text_fail(&text, status);
}

yoke_status yk_fit_devices(const yk_graph *graph, yoke_node node, uint64_t *out_able) {
  const yk_node *own = &graph->nodes.items[node];
  *out_able = 0;
  for (size_t i = 0; i < own->kernel->machine->count; i++) {
    const yk_instance *instance = &own->kernel->instances[i];
    if (!is_allowed(own, i) || !instance->function)
      continue;
    if (check_args(graph, own, instance->function) || check_range(instance, own))
      return YK_FAIL(YOKE_ERROR_INVALID, "%s: %s", yk_node_describe(graph, node).text,
                     yoke_last_error());
    *out_able |= (uint64_t)(check_device(graph, own, i, NULL) == YOKE_OK) << i;
  }
  return *out_able ? YOKE_OK : fail_unable(graph, node);
}
