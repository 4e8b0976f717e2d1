#include "scheduler/plan/infer/infer.h"

#include "scheduler/graph/derived.h"
#include "scheduler/plan/fit.h"
#include "scheduler/plan/infer/partition.h"
#include "scheduler/plan/infer/whole.h"

bool yk_node_may_be_cut(const yk_node *node) {
  if (node->kind != YK_NODE_LAUNCH || node->split || node->pin != YK_ON_HOST ||
      node->kernel->analysis_time == YK_NEVER_ANALYSED || node->kernel->why_uncut)
    return false;
  const yoke_range *range = &node->range;
  return (!node->kernel->is_analysed || node->kernel->representatives) &&
         range->global[0] * range->global[1] * range->global[2] >
             YK_MAX(range->local[0] * range->local[1] * range->local[2], 1);
}

yk_inferrer yk_inferrer_of(const yk_plan_request *request, yk_rewrite *rewrite) {
  rewrite->measures.origins = request->origins;
  rewrite->measures.summaries = request->summaries;
  return (yk_inferrer){request->graph, request->values, request->origins, &request->inference,
                       &rewrite->measures};
}

// ---- The new graph

// It is made once a node differs, and then has all those before it.
typedef struct output {
  const yk_graph *source;
  yk_graph *graph;
} output;

static bool add_node(yk_graph *graph, yk_node node, const yk_parts *parts, const yk_rule *rules) {
  node.first_rule = node.split ? graph->rules.count : node.first_rule;
  graph->has_splits |= node.split;
  return (!rules || YK_APPEND(graph->rules, rules, node.arg_count)) &&
         yk_parts_append(parts, node, graph);
}

static bool catch_up(output *self, size_t count) {
  const yk_graph *source = self->source;
  if (!self->graph && (!(self->graph = yk_graph_clone_empty(source)) ||
                       !YK_APPEND(self->graph->edges, source->edges.items, source->edges.count)))
    return false;
  yk_parts parts;
  for (size_t i = self->graph->nodes.count; i < count; i++) {
    const yk_node *node = &source->nodes.items[i];
    yk_parts_copy(&parts, source, node);
    if (!add_node(self->graph, *node, &parts, node->split ? yk_node_rules(source, node) : NULL))
      return false;
  }
  return true;
}

static yoke_status replace(output *self, yk_node node, const yk_parts *parts,
                           const yk_rule *rules) {
  return catch_up(self, node.origin) && add_node(self->graph, node, parts, rules)
             ? YOKE_OK
             : YK_OUT_OF_MEMORY();
}

static yoke_status finish(output *self, yoke_status status) {
  return status == YOKE_OK && self->graph && !catch_up(self, self->source->nodes.count)
             ? YK_OUT_OF_MEMORY()
             : status;
}

static yoke_status narrow(const yk_launch *launch, output *out, yk_narrowing *out_outcome) {
  yk_parts parts;
  YK_TRY(yk_infer_whole(launch, &parts, out_outcome));
  if (!out_outcome->is_changed)
    return YOKE_OK;
  if (!out->source->is_compact || launch->inferrer->options->cuts != YK_UNPLANNED)
    return replace(out, *launch->node, &parts, NULL);
  return (out->graph = yk_graph_create_beside(parts.count)) &&
                 yk_parts_append(&parts, *launch->node, out->graph)
             ? YOKE_OK
             : YK_OUT_OF_MEMORY();
}

yoke_status yk_infer_graph(const yk_inferrer *inferrer, yk_graph **out_graph) {
  output out = {inferrer->graph, NULL};
  yoke_status status = YOKE_OK;
  YK_EACH (node, inferrer->graph->nodes) {
    if (status != YOKE_OK || !yk_node_has_footprints(node))
      continue;
    yk_launch launch = yk_launch_of(inferrer, node);
    status = narrow(&launch, &out, &(yk_narrowing){0});
  }
  if ((status = finish(&out, status)) != YOKE_OK)
    yk_graph_release(out.graph);
  *out_graph = status == YOKE_OK ? out.graph : NULL;
  return status;
}

// ---- Launches that are cut

typedef struct pass {
  const yk_plan_request *request;
  yk_rewrite *rewrite;
  output out;
} pass;

static yoke_status assume_values(const pass *self, const yk_launch *launch) {
  YK_EACH_FORM (devices, launch)
    YK_EACH (scalar, yk_launch_footprint(launch, devices)->scalars) {
      const yk_arg *arg = &launch->args[scalar->parameter];
      if (arg->kind == YOKE_ARG_VALUE && yk_launch_value(launch, scalar->parameter) &&
          !yk_rewrite_assume(self->rewrite, self->request, arg))
        return YK_OUT_OF_MEMORY();
    }
  return YOKE_OK;
}

// Whether it has been built, and runs wherever the launch's own kernel does.
static bool is_ready(const pass *self, yk_kernel *kernel, const yk_node *node, bool must_wait) {
  if (!yk_kernel_request(kernel) && must_wait) {
    yk_workers_begin_wait();
    yk_kernel_await(kernel);
    yk_workers_end_wait();
  }
  if (kernel->unbuilt) {
    self->rewrite->awaited = kernel;
    return false;
  }
  for (size_t i = 0; i < kernel->machine->count; i++)
    if (node->kernel->instances[i].function && !kernel->instances[i].function)
      return false;
  return true;
}

// A piece's kernel may need more registers than the launch's own.
static bool takes_groups(const yk_kernel *kernel, const yk_node *node) {
  const size_t *local = node->range.local;
  for (size_t i = 0; i < kernel->machine->count; i++) {
    const yk_function *own = kernel->instances[i].function,
                      *whole = node->kernel->instances[i].function;
    if (own && whole &&
        own->work_group_size < YK_MIN(local[0] * local[1] * local[2], whole->work_group_size))
      return false;
  }
  return true;
}

// Each offset in another dimension than that of the cuts takes a build of its own.
static bool may_build_for_pieces(const pass *self, const yk_node *node) {
  bool has_offset = false;
  for (size_t i = 0; i < 3; i++)
    has_offset |= i != yk_split_dimension(node) && node->range.offset[i];
  return !has_offset || (self->request->runs >= YK_HOPEFUL_RUNS &&
                         yk_derived_for_pieces_fit(node, YK_MOST_UNASKED_BUILDS));
}

// The copies have only the elements that may be written.
static yoke_status make_reduction(const pass *self, const yk_launch *launch, size_t index,
                                  const yk_touches *touches, yk_parts *parts, yk_rule *out_rule) {
  const yk_footprint *footprint =
      yk_launch_footprint(launch, launch->node->kernel->representatives);
  const yk_kernel_access *access = footprint->parameters[index].write;
  size_t size = (size_t)footprint->expressions.items[access->size].number;
  yoke_region hull = yk_set_hull(&touches->written);
  size_t base = parts->args[index].region.offset - parts->windows[index].lead,
         start = (hull.offset - base + size - 1) / size * size + base,
         end = (yk_region_end(hull) - base) / size * size + base;
  yk_parts_move(parts, index, yk_range(start, YK_MAX(start, end)), YOKE_READ_WRITE);
  yk_parts_set_window(parts, index, start, YK_MAX(start, end));
  return yk_derive_for_accesses(launch->node->kernel, access, size, self->request->costs,
                                self->request->inference.reduction_label, out_rule);
}

static bool needs_rules(const yk_launch *launch) {
  for (size_t i = 0; launch->node->split && i < launch->node->arg_count; i++)
    if (yk_arg_touches(launch->node, &launch->args[i]) &&
        yk_node_rules(launch->inferrer->graph, launch->node)[i].kind == YK_RULE_WHOLE)
      return true;
  return !launch->node->split;
}

// Sets `out_is_cut` if it has given the launch rules.
static yoke_status cut(pass *self, const yk_launch *launch, yk_node node, bool *out_is_cut) {
  const yk_inference_options *options = &self->request->inference;
  YK_SCOPED_FREE yk_touched *whole = yk_launch_evaluate_all(launch);
  YK_TRY(whole ? yk_parts_check(launch, whole) : YK_OUT_OF_MEMORY());
  YK_TRY(assume_values(self, launch));
  if (!needs_rules(launch) || (node.split && self->request->check))
    return YOKE_OK;
  yk_partition partition;
  if (!yk_partition_find(launch, whole, node.is_oversize, &partition))
    return YK_OUT_OF_MEMORY();
  if (!partition.split)
    return YOKE_OK;
  bool must_wait = node.split || node.is_oversize || options->cuts >= YK_CUTS_AT_ONCE,
       can_cut = true;
  yk_parts parts;
  yk_parts_copy(&parts, self->out.source, launch->node);
  for (size_t i = 0; i < node.arg_count; i++) {
    yk_rule *rule = &partition.rules[i];
    if (rule->kind != YK_RULE_REDUCED || rule->combine)
      continue;
    YK_TRY(make_reduction(self, launch, i, &whole[i].touches, &parts, rule));
    can_cut &= is_ready(self, rule->clear, &node, must_wait);
    can_cut &= is_ready(self, rule->combine, &node, must_wait);
  }
  node.is_inferred = !node.split;
  node.split = (uint8_t)partition.split;
  yk_node piece = node;
  if (node.is_inferred) {
    if (!must_wait && !may_build_for_pieces(self, &node))
      return YOKE_OK;
    YK_TRY(yk_derive_for_pieces(&piece));
    can_cut &= is_ready(self, piece.kernel, &node, must_wait) && takes_groups(piece.kernel, &node);
  }
  return (*out_is_cut = can_cut) ? replace(&self->out, node, &parts, partition.rules) : YOKE_OK;
}

// For a launch that stays whole, and fits only if its storage has no more than it touches.
static yoke_status shrink(pass *self, const yk_launch *launch) {
  YK_SCOPED_FREE yk_touched *whole = yk_launch_evaluate_all(launch);
  YK_TRY(whole ? yk_parts_check(launch, whole) : YK_OUT_OF_MEMORY());
  yk_parts parts;
  yk_parts_copy(&parts, self->out.source, launch->node);
  yk_parts_narrow_all(&parts, launch, whole);
  bool takes_offsets = true;
  YK_EACH_FORM (devices, launch)
    takes_offsets &= !launch->node->kernel->instances[__builtin_ctzll(devices)].function->is_direct;
  for (size_t i = 0; i < launch->node->arg_count; i++) {
    yoke_region hull = yk_touches_hull(&whole[i].touches);
    if (hull.rows && yk_region_contains(hull, parts.args[i].region) &&
        !launch->args[i].image_type && !whole[i].touches.is_astray)
      yk_parts_set_window(
          &parts, i, takes_offsets ? hull.offset / YK_VECTOR_ALIGNMENT * YK_VECTOR_ALIGNMENT : 0,
          yk_region_end(hull));
  }
  YK_TRY(assume_values(self, launch));
  return replace(&self->out, *launch->node, &parts, NULL);
}

static yoke_status await_analysis(const pass *self, yk_kernel *kernel, bool is_needed) {
  if (kernel->is_analysed || (!is_needed && !self->request->inference.is_useful) ||
      yk_kernel_request_analysis(kernel))
    return YOKE_OK;
  if (!is_needed) {
    self->rewrite->awaited = kernel;
    return YOKE_OK;
  }
  if (!self->request->may_block)
    return YOKE_PENDING;
  yk_workers_begin_wait();
  yk_kernel_await_analysis(kernel);
  yk_workers_end_wait();
  return YOKE_OK;
}

static yoke_status infer_node(pass *self, yk_node node) {
  const yk_inference_options *options = &self->request->inference;
  const yk_node *own = &self->out.source->nodes.items[node.origin];
  yoke_status fit = yk_fit_devices(self->out.source, node.origin, &(uint64_t){0});
  if (fit != YOKE_OK && fit != YOKE_ERROR_MEMORY)
    return YOKE_OK; // The plan will say so.
  node.is_oversize = fit == YOKE_ERROR_MEMORY;
  YK_TRY(await_analysis(self, node.kernel,
                        node.is_oversize || options->cuts == YK_ALL_CUTS || options->is_awaited));
  if (!yk_node_has_footprints(own))
    return YOKE_OK;
  yk_inferrer inferrer = yk_inferrer_of(self->request, self->rewrite), unmeasured = inferrer;
  unmeasured.measures = NULL; // Kernels remember what is found without them.
  yk_launch launch = yk_launch_of(&unmeasured, own),
            exact = {&inferrer, own, launch.args, true, node.is_oversize};
  bool is_cut = false;
  if (node.split || (yk_node_may_be_cut(own) && (node.is_oversize || options->cuts > YK_NO_CUTS))) {
    if (!self->request->may_block)
      return YOKE_PENDING;
    yk_node grouped = yk_node_grouped(&node);
    YK_TRY(cut(self, &(yk_launch){&inferrer, &grouped, launch.args, true, node.is_oversize},
               grouped, &is_cut));
  }
  if (is_cut || node.split)
    return YOKE_OK;
  if (node.is_oversize)
    return shrink(self, &exact);
  yk_narrowing outcome;
  YK_TRY(narrow(&launch, &self->out, &outcome));
  return outcome.relies_on_values ? assume_values(self, &launch) : YOKE_OK;
}

yoke_status yk_infer_pass(const yk_plan_request *request, yk_rewrite *rewrite) {
  pass self = {request, rewrite, .out.source = request->graph};
  yoke_status status = YOKE_OK;
  YK_EACH (node, request->graph->nodes)
    if (status == YOKE_OK && node->kind == YK_NODE_LAUNCH && node->range.work > 0 &&
        node->kernel->analysis_time != YK_NEVER_ANALYSED)
      status = infer_node(&self, *node);
  status = finish(&self.out, status);
  rewrite->graph = self.out.graph ? self.out.graph : rewrite->graph;
  return status;
}
