#include "scheduler/plan/split/granularity.h"

#include "compiler/piece.h"
#include "scheduler/graph/geometry.h"
#include "scheduler/plan/fit.h"

#include <math.h>

// Saturates above any launch's size.
static size_t common_multiple(size_t a, size_t b) {
  size_t product;
  bool overflows = __builtin_mul_overflow(a / yk_common_divisor(b, a), b, &product);
  return overflows ? SIZE_MAX / 4 : YK_MIN(product, SIZE_MAX / 4);
}

static bool is_written(const yk_node *node, const yk_arg *arg) {
  return yk_arg_touches(node, arg) && arg->mode != YOKE_READ;
}

// Returns whether the devices' work-groups all cover as many indices.
static bool fit_groups(const yk_node *node, yk_granularity *granularity) {
  yk_node piece = *node;
  if (!node->range.local[0]) {
    yk_geometry_common_local(node, granularity->able, granularity->longest_group,
                             piece.range.local);
    piece.has_chosen_local = true;
  }
  memcpy(granularity->local, piece.range.local, sizeof granularity->local);
  bool are_alike = true;
  for (uint64_t left = granularity->able; left; left &= left - 1) {
    size_t group = yk_geometry_group_indices(&piece, (size_t)__builtin_ctzll(left));
    are_alike &= !granularity->all.group || group == granularity->all.group;
    granularity->all.group = granularity->all.group ? YK_MIN(granularity->all.group, group) : group;
    granularity->granule = common_multiple(granularity->granule, group);
  }
  return are_alike;
}

static void fit_rules(const yk_graph *graph, const yk_node *node, bool has_one_group,
                      yk_granularity *granularity, yk_text *why) {
  const yk_arg *args = yk_node_args(graph, node);
  const yk_rule *rules = yk_node_rules(graph, node);
  for (size_t i = 0; i < node->arg_count && !why->bytes.count; i++) {
    const char *fault = NULL;
    if (rules[i].kind == YK_RULE_SLICED) {
      bool is_by_group = rules[i].slices.indices == YOKE_EACH_GROUP;
      size_t each = yk_slice_indices(&rules[i], granularity->all.group);
      double reach =
          fmin((double)rules[i].slices.halo * (double)each, (double)granularity->all.end);
      granularity->halo = YK_MAX(granularity->halo, (size_t)reach);
      if (is_written(node, &args[i]))
        granularity->granule = common_multiple(granularity->granule, each);
      if (is_by_group && !has_one_group)
        fault = "has a slice for each work-group, and the devices' variants have different ones";
      else if (!is_by_group && is_written(node, &args[i]) && granularity->all.offset % each)
        fault = "is written, and the global offset falls inside one of its slices";
    } else if (rules[i].kind == YK_RULE_INFERRED) {
      granularity->halo = YK_MAX(granularity->halo, rules[i].halo);
      granularity->granule = common_multiple(granularity->granule, rules[i].granule);
    } else if (rules[i].kind == YK_RULE_WHOLE && is_written(node, &args[i])) {
      fault = "is written, and has neither slices nor a reduction";
    }
    if (fault)
      yk_text_add(why, "%s %s", yk_parameter_describe(node->kernel, i).text, fault);
  }
}

static void check_sharing(const yk_graph *graph, const yk_node *node,
                          const yk_granularity *granularity, yk_text *why) {
  const yk_arg *args = yk_node_args(graph, node);
  const yk_rule *rules = yk_node_rules(graph, node);
  for (size_t i = 0; i < node->arg_count; i++)
    for (size_t j = 0; is_written(node, &args[i]) && j < node->arg_count && !why->bytes.count; j++)
      if (j != i && yk_arg_touches(node, &args[j]) && args[j].slot == args[i].slot &&
          rules[i].kind != YK_RULE_INFERRED && rules[j].kind != YK_RULE_INFERRED &&
          !node->is_inferred &&
          yk_slices_cross(&args[i], &rules[i], &args[j], &rules[j], granularity->all,
                          granularity->granule))
        yk_text_add(why, "one piece would write bytes of %s that another has as %s",
                    yk_parameter_describe(node->kernel, i).text,
                    yk_parameter_describe(node->kernel, j).text);
}

static void find_obstacle(const yk_graph *graph, const yk_node *node, yk_granularity *granularity,
                          yk_text *why) {
  if (node->kernel->why_uncut) {
    yk_text_add(why, "%s", node->kernel->why_uncut);
    return;
  }
  fit_rules(graph, node, fit_groups(node, granularity), granularity, why);
  check_sharing(graph, node, granularity, why);
  if (!why->bytes.count && granularity->granule >= granularity->all.end)
    yk_text_add(why, "no place in it lies both between work-groups and between written slices");
}

static size_t hull_halo(const yk_rule *rule, size_t group, size_t reach) {
  size_t each = yk_slice_indices(rule, group);
  return YK_MAX(rule->slices.halo, (reach + each - 1) / each);
}

// It starts where any vector may, since a kernel's pointer keeps the alignment that it has in the
// buffer only then.
yk_window yk_granularity_hull(const yk_arg *arg, const yk_rule *rule, yk_indices indices,
                              size_t reach) {
  yk_rule wide = *rule;
  wide.slices.halo = hull_halo(rule, indices.group, reach);
  yoke_region region = rule->slices.pitch ? arg->region : yk_slice_of(arg, &wide, indices).region;
  return (yk_window){0, region.offset / YK_VECTOR_ALIGNMENT * YK_VECTOR_ALIGNMENT,
                     yk_region_end(region)};
}

// A window is widened to the reach, and then to whole indices.
static size_t inferred_bytes(const yk_rule *rule, const yk_granularity *granularity,
                             size_t granules) {
  double indices = (double)granules * (double)granularity->granule - (double)rule->granule +
                   2 * (double)(granularity->reach - YK_MIN(granularity->reach, rule->halo) + 1);
  return rule->fixed_bytes + (size_t)(rule->bytes_per_index * indices) + YK_VECTOR_ALIGNMENT;
}

static size_t arg_bytes(const yk_arg *arg, const yk_rule *rule, const yk_granularity *granularity,
                        size_t granules) {
  yoke_region region = arg->region;
  size_t span = yk_region_end(region) - region.offset;
  if (rule->kind == YK_RULE_INFERRED && arg->layout != YOKE_LAYOUT_PACKED && !arg->image_type)
    return YK_MIN(span, inferred_bytes(rule, granularity, granules)) +
           region.offset % YK_VECTOR_ALIGNMENT;
  if (rule->kind != YK_RULE_SLICED)
    return arg->layout == YOKE_LAYOUT_PACKED ? yk_region_bytes(region) : span;
  double whole = (double)(span + region.offset % YK_VECTOR_ALIGNMENT);
  size_t each = yk_slice_indices(rule, granularity->all.group);
  double steps = ceil(((double)granules * (double)granularity->granule - 1) / (double)each) +
                 2 * (double)hull_halo(rule, granularity->all.group, granularity->reach);
  double part =
      steps * (double)rule->slices.step + (double)rule->slices.bytes + YK_VECTOR_ALIGNMENT +
      (region.rows > 1 && !yk_slices_are_rows(arg, rule) ? 2 * (double)region.row_bytes : 0);
  return (size_t)(rule->slices.pitch || rule->slices.wraps ? whole : fmin(whole, part));
}

// Whether an earlier argument has the same bytes whole, and so the same storage.
static bool is_repeated(const yk_arg *args, const yk_rule *rules, size_t index) {
  for (size_t i = 0; yk_rule_is_whole(&rules[index]) && i < index; i++)
    if (args[i].kind == YOKE_ARG_BUFFER && args[i].slot == args[index].slot &&
        args[i].layout == args[index].layout &&
        yk_region_equal(args[i].region, args[index].region) && yk_rule_is_whole(&rules[i]) &&
        (rules[i].kind == YK_RULE_WHOLE || rules[i].fixed_bytes >= args[i].region.row_bytes))
      return true;
  return false;
}

uint64_t yk_granularity_bytes(const yk_graph *graph, const yk_node *node,
                              const yk_granularity *granularity, size_t granules, yk_room room) {
  const yk_arg *args = yk_node_args(graph, node);
  const yk_rule *rules = yk_node_rules(graph, node);
  uint64_t total = 0;
  for (size_t i = 0; i < node->arg_count; i++) {
    if (!yk_arg_touches(node, &args[i]) || is_repeated(args, rules, i))
      continue;
    bool is_view =
        room.shares_memory && args[i].layout != YOKE_LAYOUT_PACKED && !args[i].image_type;
    size_t bytes = yk_extent_bytes(
        (yk_extent){.region = yk_range(0, arg_bytes(&args[i], &rules[i], granularity, granules)),
                    .is_view = is_view});
    if (bytes > room.allocation_bytes)
      return UINT64_MAX;
    total += is_view ? 0 : bytes;
  }
  return total;
}

size_t yk_granularity_longest(const yk_graph *graph, const yk_node *node,
                              const yk_granularity *granularity, yk_room room) {
  size_t fits = 0, too_long = granularity->granules + 1;
  for (size_t tried = granularity->granules; fits + 1 < too_long; tried = (fits + too_long) / 2)
    *(yk_granularity_bytes(graph, node, granularity, tried, room) <= room.memory_bytes
          ? &fits
          : &too_long) = tried;
  return fits;
}

static yoke_status fail_too_large(const yk_graph *graph, const yk_node *node,
                                  const yk_granularity *granularity) {
  const yk_arg *args = yk_node_args(graph, node);
  size_t largest = 0, most = 0, total = 0;
  for (size_t i = 0; i < node->arg_count; i++) {
    size_t bytes = yk_arg_touches(node, &args[i])
                       ? arg_bytes(&args[i], &yk_node_rules(graph, node)[i], granularity, 1)
                       : 0;
    largest = bytes > most ? i : largest;
    most = YK_MAX(most, bytes);
    total += bytes;
  }
  return YK_FAIL(YOKE_ERROR_MEMORY,
                 "%s: even a piece of %zu indices is over every device's limit on memory or on one "
                 "allocation: "
                 "it needs %zu bytes, %zu of them for %s",
                 yk_node_describe(graph, node->origin).text, granularity->granule, total, most,
                 yk_parameter_describe(node->kernel, largest).text);
}

static uint64_t roomy_devices(const yk_graph *graph, const yk_node *node,
                              const yk_granularity *granularity) {
  const yk_machine *machine = node->kernel->machine;
  uint64_t roomy = 0;
  for (size_t i = 0; i < machine->count; i++) {
    yk_room room = yk_room_of(machine->contexts[i]);
    roomy |=
        (uint64_t)(yk_granularity_bytes(graph, node, granularity, 1, room) <= room.memory_bytes)
        << i;
  }
  return roomy & granularity->able;
}

void yk_granularity_widen(const yk_graph *graph, const yk_node *node, yk_granularity *granularity,
                          size_t reach) {
  granularity->reach = reach;
  if (roomy_devices(graph, node, granularity) != granularity->able)
    granularity->reach = 0;
}

// Also where it would not run this time, so that a later cut brings no surprise.
static yoke_status check_combiners(const yk_graph *graph, const yk_node *node) {
  for (size_t i = 0; i < node->arg_count; i++) {
    const yk_rule *rule = &yk_node_rules(graph, node)[i];
    yoke_status status =
        rule->kind == YK_RULE_REDUCED && !rule->type ? yk_kernel_check(rule->combine) : YOKE_OK;
    for (size_t device = 0; rule->kind == YK_RULE_REDUCED && device < node->kernel->machine->count;
         device++) {
      const yk_function *function = rule->combine->instances[device].function;
      if (function && !function->callback &&
          (function->formal_count != 2 || function->formals[0].kind != YOKE_ARG_BUFFER ||
           function->formals[1].kind != YOKE_ARG_BUFFER))
        status =
            YK_FAIL(YOKE_ERROR_INVALID, "kernel '%s' must take two buffers", rule->combine->name);
    }
    if (status != YOKE_OK)
      return YK_FAIL(status, "%s: the reduction of %s: %s",
                     yk_node_describe(graph, node->origin).text,
                     yk_parameter_describe(node->kernel, i).text, yoke_last_error());
  }
  return YOKE_OK;
}

// It leaves no device able if none has room.
static yoke_status find_with(const yk_graph *graph, yoke_node node, size_t longest_group,
                             yk_granularity *out_granularity) {
  const yk_node *own = &graph->nodes.items[node];
  uint32_t dimension = yk_split_dimension(own);
  *out_granularity = (yk_granularity){
      .all = {.end = own->range.global[dimension], .offset = own->range.offset[dimension]},
      .longest_group = longest_group,
      .granule = 1,
      .granules = 1};
  YK_TRY(yk_fit_devices(graph, node, &out_granularity->able));
  YK_TRY(check_combiners(graph, own));
  yk_text why = {0};
  find_obstacle(graph, own, out_granularity, &why);
  out_granularity->why_whole = why.bytes.items;
  if (why.failed)
    return YK_OUT_OF_MEMORY();
  if (out_granularity->all.group &&
      out_granularity->all.end / out_granularity->all.group >= YK_MAX_PIECE_GROUPS)
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "%s: a split launch has fewer than %zu work-groups along its dimension",
                   yk_node_describe(graph, node).text, YK_MAX_PIECE_GROUPS);
  if (out_granularity->why_whole)
    return YOKE_OK;
  out_granularity->granules = (out_granularity->all.end - 1) / out_granularity->granule + 1;
  out_granularity->able = roomy_devices(graph, own, out_granularity);
  return YOKE_OK;
}

// Where yoke chooses the work-groups, it shortens them until a piece fits.
yoke_status yk_granularity_find(const yk_graph *graph, yoke_node node,
                                yk_granularity *out_granularity) {
  const yk_node *own = &graph->nodes.items[node];
  size_t longest_group = SIZE_MAX;
  do {
    YK_TRY(find_with(graph, node, longest_group, out_granularity));
    longest_group = out_granularity->local[yk_split_dimension(own)] / 2;
  } while (!out_granularity->able && !own->range.local[0] && longest_group);
  if (out_granularity->able)
    return YOKE_OK;
  if (!yk_node_may_run_on_host(own))
    return fail_too_large(graph, own, out_granularity);
  return (out_granularity->why_whole = strdup("no device has room for a piece"))
             ? YOKE_OK
             : YK_OUT_OF_MEMORY();
}
