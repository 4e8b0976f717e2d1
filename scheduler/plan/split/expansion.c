#include "scheduler/plan/split/expansion.h"

#include "scheduler/graph/derived.h"
#include "scheduler/plan/infer/infer.h"
#include "scheduler/plan/infer/piece.h"

// The node's arguments have been added.
static bool add_node(yk_graph *graph, yk_node node, size_t first_arg) {
  node.first_arg = first_arg;
  node.arg_count = (uint16_t)(graph->args.count - first_arg);
  node.last_edge = 0;
  return graph->nodes.count < UINT32_MAX / 2 && YK_PUSH(graph->nodes, node);
}

static bool add_arg(yk_graph *graph, yk_arg arg, yk_window window) {
  return YK_PUSH(graph->args, arg) && YK_PUSH(graph->windows, window);
}

static bool add_plain_arg(yk_graph *graph, yk_arg arg) {
  return add_arg(graph, arg, arg.kind == YOKE_ARG_BUFFER ? yk_plain_window(&arg) : (yk_window){0});
}

static bool add_edge(yk_graph *graph, yoke_node node, yoke_node before) {
  uint32_t *last_edge = &graph->nodes.items[node].last_edge;
  if (graph->edges.count == UINT32_MAX || !YK_PUSH(graph->edges, (yk_edge){before, *last_edge}))
    return false;
  *last_edge = (uint32_t)graph->edges.count;
  return true;
}

typedef struct launch {
  yk_rewrite *rewrite;
  const yk_graph *source;
  const yk_launch *inferred; // NULL if it is taken as it was declared.
  const yk_cut *cut;
  const yk_node *node;
  const yk_arg *args;
  const yk_rule *rules;
  size_t shares;
  size_t first_partials[YOKE_MAX_ARGS]; // The slot of the second share's, by reduced argument.
  uint8_t wanted[YOKE_MAX_DEVICES];     // By share.
} launch;

static bool is_reduced(const launch *self, size_t index) {
  return self->rules[index].kind == YK_RULE_REDUCED && self->args[index].region.rows;
}

static yk_arg partial_of(const launch *self, size_t index, size_t share, yoke_mode mode) {
  return (yk_arg){.kind = YOKE_ARG_BUFFER,
                  .mode = (uint8_t)mode,
                  .slot = (uint32_t)(self->first_partials[index] + share - 1),
                  .region = yk_range(0, self->args[index].region.row_bytes)};
}

// A work-item for each element, where `share` is unless the kernel cannot run there.
static bool add_helper(const launch *self, size_t index, yk_kernel *kernel, size_t share,
                       const yk_arg *args, size_t count) {
  yk_graph *graph = self->rewrite->graph;
  size_t first_arg = graph->args.count, bytes = self->args[index].region.row_bytes;
  for (size_t i = 0; i < count; i++)
    if (!add_plain_arg(graph, args[i]))
      return false;
  yk_node node = {.kind = YK_NODE_LAUNCH,
                  .pin = YK_ON_HOST,
                  .origin = self->node->origin,
                  .wanted = self->wanted[share],
                  .kernel = kernel,
                  .range = {.dimensions = 1,
                            .global = {bytes / self->rules[index].element_size, 1, 1},
                            .work = (double)bytes}};
  return add_node(graph, node, first_arg);
}

static bool start_reduction(launch *self, size_t index) {
  yk_rewrite *rewrite = self->rewrite;
  self->first_partials[index] = rewrite->first_temporary + rewrite->temporary_sizes.count;
  for (size_t share = 1; share < self->shares; share++) {
    yk_arg partial = partial_of(self, index, share, YOKE_DISCARD);
    if (!YK_PUSH(rewrite->temporary_sizes, partial.region.row_bytes) ||
        !add_helper(self, index, self->rules[index].clear, share, &partial, 1))
      return false;
  }
  return true;
}

static bool merge_reduction(const launch *self, size_t index) {
  for (size_t share = 1; share < self->shares; share++) {
    yk_arg args[] = {self->args[index], partial_of(self, index, share, YOKE_READ)};
    args[0].layout = YOKE_LAYOUT_REGION;
    if (!add_helper(self, index, self->rules[index].combine, 0, args, 2))
      return false;
  }
  return true;
}

// A halo that wraps needs storage from one end of the region to the other.
static void add_wrapped(const launch *self, yk_indices own, size_t index, yk_parts *parts) {
  const yk_arg *arg = &self->args[index];
  for (int is_after = 0; is_after < 2; is_after++) {
    yoke_region region = yk_slice_wrapped(arg, &self->rules[index], own, is_after);
    if (!region.rows)
      continue;
    if (!parts->args[index].region.rows || !yk_parts_add(parts, index, region, YOKE_READ))
      yk_parts_move(parts, index, arg->region, YOKE_READ);
    yk_parts_set_window(parts, index, arg->region.offset, yk_region_end(arg->region));
  }
}

static void apply_rule(const launch *self, const yk_piece *piece, size_t index, yk_parts *parts) {
  yk_arg *arg = &parts->args[index];
  const yk_rule *rule = &self->rules[index];
  bool is_all = piece->end - piece->first == self->cut->granularity.all.end;
  if (is_reduced(self, index) && piece->share) {
    *arg = partial_of(self, index, piece->share, YOKE_READ_WRITE);
    yk_parts_set_window(parts, index, 0, arg->region.row_bytes);
  } else if (rule->kind == YK_RULE_INFERRED ||
             (rule->kind == YK_RULE_SLICED && !piece->chunk_end)) {
    arg->mode = arg->mode == YOKE_DISCARD && !is_all ? YOKE_READ_WRITE : arg->mode;
  } else if (rule->kind == YK_RULE_SLICED) {
    yk_indices own = self->cut->granularity.all, chunk = own;
    own.first = piece->first;
    own.end = piece->end;
    chunk.first = piece->chunk_first;
    chunk.end = piece->chunk_end;
    yk_slice slice = yk_slice_of(arg, rule, own);
    yk_window window = yk_granularity_hull(arg, rule, chunk, self->cut->granularity.reach);
    yk_parts_move(parts, index, slice.region,
                  arg->mode == YOKE_DISCARD && !slice.is_exact ? YOKE_READ_WRITE : arg->mode);
    yk_parts_set_window(parts, index, window.start, window.end);
    add_wrapped(self, own, index, parts);
  }
}

static void choose_local(yk_node *node, const yk_granularity *granularity) {
  node->has_chosen_local = !node->range.local[0];
  if (node->has_chosen_local)
    memcpy(node->range.local, granularity->local, sizeof granularity->local);
}

static bool add_piece(const launch *self, yk_piece *piece) {
  yk_graph *graph = self->rewrite->graph;
  const yk_granularity *granularity = &self->cut->granularity;
  yk_parts parts;
  yk_parts_copy(&parts, self->source, self->node);
  for (size_t i = 0; i < self->node->arg_count; i++)
    apply_rule(self, piece, i, &parts);
  yk_stretch stretch = {piece->first, piece->end, piece->chunk_first, piece->chunk_end,
                        granularity->reach};
  if (self->inferred && !yk_infer_piece(self->inferred, stretch, &parts))
    return false;
  yk_node node = *self->node;
  if (piece->end - piece->first < granularity->all.end || node.is_oversize) {
    if (yk_derive_for_pieces(&node) != YOKE_OK)
      return false;
    yk_kernel_request(node.kernel);
  }
  node.is_piece = true;
  node.wanted = piece->wanted;
  node.first_index = piece->first;
  node.all_indices = granularity->all.end;
  choose_local(&node, granularity);
  node.range.global[yk_split_dimension(&node)] = piece->end - piece->first;
  node.range.work *= (double)(piece->end - piece->first) / (double)granularity->all.end;
  piece->node = (yoke_node)graph->nodes.count;
  node.last_edge = 0;
  return yk_parts_append(&parts, node, graph);
}

static yk_node unlisted_node(yoke_node origin, yoke_task_function *start) {
  return (yk_node){.kind = start ? YK_NODE_ASYNC : YK_NODE_HOST,
                   .pin = YK_ON_HOST,
                   .origin = origin,
                   .is_unlisted = true,
                   .is_barrier = start != NULL,
                   .start = start};
}

static bool needs_discard(const launch *self, size_t index) {
  const yk_arg *arg = &self->args[index];
  const yk_rule *rule = &self->rules[index];
  if (!yk_arg_touches(self->node, arg) || arg->mode != YOKE_DISCARD)
    return false;
  if (self->inferred)
    return yk_launch_is_temporary(self->inferred, index) &&
           (rule->kind == YK_RULE_INFERRED || arg->region.rows > 1);
  return rule->kind == YK_RULE_SLICED && arg->region.rows > 1 && !rule->slices.pitch &&
         !yk_slices_are_rows(arg, rule);
}

// Pieces that share a row must each keep the other's part of it, so they cannot discard it, and
// inferred ones may leave bytes of a temporary out. A node before them discards those, unless the
// launch also reads them.
static bool discard_first(const launch *self, size_t index) {
  yk_graph *graph = self->rewrite->graph;
  yk_arg arg = self->args[index];
  if (!needs_discard(self, index))
    return true;
  for (const yk_arg *other = self->args; other < self->args + self->node->arg_count; other++)
    if (yk_arg_touches(self->node, other) && other->slot == arg.slot &&
        other->mode != YOKE_DISCARD && yk_regions_overlap(other->region, arg.region))
      return true;
  return add_plain_arg(graph, arg) &&
         add_node(graph, unlisted_node(self->node->origin, NULL), graph->args.count - 1);
}

static int compare_turns(const void *first, const void *second) {
  const yk_piece *a = *(yk_piece *const *)first, *b = *(yk_piece *const *)second;
  return a->turn != b->turn ? YK_COMPARE(a->turn, b->turn) : YK_COMPARE(a, b);
}

bool yk_expansion_add(yk_rewrite *rewrite, const yk_graph *source, const yk_cut *cut,
                      const yk_inferrer *inferrer, yk_piece *pieces, size_t count) {
  const yk_node *node = &source->nodes.items[cut->node];
  yk_node grouped = *node;
  choose_local(&grouped, &cut->granularity);
  yk_launch inferred = {inferrer, &grouped, yk_node_args(source, node), true, node->is_oversize};
  launch self = {rewrite,
                 source,
                 inferrer && yk_node_has_footprints(node) ? &inferred : NULL,
                 cut,
                 node,
                 yk_node_args(source, node),
                 yk_node_rules(source, node),
                 .shares = pieces[count - 1].share + 1u};
  YK_SCOPED_FREE yk_piece **turns = yk_allocate(count, sizeof *turns);
  if (!turns)
    return false;
  for (size_t i = 0; i < count; i++)
    self.wanted[(turns[i] = &pieces[i])->share] = pieces[i].wanted;
  qsort(turns, count, sizeof *turns, compare_turns);
  bool done = true;
  for (size_t i = 0; i < node->arg_count; i++)
    done = done && (is_reduced(&self, i) ? start_reduction(&self, i)
                                         : !pieces->chunk_end || discard_first(&self, i));
  for (size_t i = 0; i < count; i++)
    done = done && add_piece(&self, turns[i]);
  for (size_t i = 0; i < node->arg_count; i++)
    done = done && (!is_reduced(&self, i) || merge_reduction(&self, i));
  return done;
}

bool yk_expansion_add_reader(yk_rewrite *rewrite, const yk_graph *source, yoke_node node,
                             bool has_run, yoke_task_function *start) {
  const yk_node *own = &source->nodes.items[node];
  size_t first_arg = rewrite->graph->args.count;
  for (size_t i = 0; i < own->arg_count; i++) {
    yk_arg arg = yk_node_args(source, own)[i];
    if (!yk_arg_touches(own, &arg) || (arg.mode == YOKE_DISCARD && !has_run))
      continue;
    arg.mode = YOKE_READ;
    arg.layout = YOKE_LAYOUT_REGION;
    if (!add_plain_arg(rewrite->graph, arg))
      return false;
  }
  return add_node(rewrite->graph, unlisted_node(node, start), first_arg);
}

static bool copy_node(yk_graph *graph, const yk_graph *source, yk_node node) {
  yk_parts parts;
  yk_parts_copy(&parts, source, &node);
  node.last_edge = 0;
  return yk_parts_append(&parts, node, graph);
}

// An explicit edge leads from a node's last part, which is made to follow the others, to each part.
static bool add_edges(yk_graph *graph, const yk_graph *source, const yoke_node *first_parts,
                      yoke_node node, bool is_checked, bool is_followed) {
  yoke_node first = first_parts[node], end = (yoke_node)graph->nodes.count;
  bool has_join = is_followed && end - first > 1;
  bool done = !has_join || add_node(graph, unlisted_node(node, NULL), graph->args.count);
  for (yoke_node part = first; done && part < end; part++) {
    done = (!is_checked || part == first || add_edge(graph, part, first)) &&
           (!has_join || add_edge(graph, end, part));
    for (uint32_t edge = source->nodes.items[node].last_edge; done && edge;
         edge = source->edges.items[edge - 1].previous)
      done = add_edge(graph, part, first_parts[source->edges.items[edge - 1].before + 1] - 1);
  }
  return done;
}

void yk_expansion_await(const yk_rewrite *rewrite) {
  YK_EACH (node, rewrite->graph->nodes)
    if (node->is_piece && node->kernel->unbuilt) {
      yk_workers_begin_wait();
      yk_kernel_await(node->kernel);
      yk_workers_end_wait();
    }
}

yoke_status yk_split_pass(const yk_plan_request *request, yk_rewrite *rewrite) {
  const yk_graph *source = request->graph;
  if (!source->has_splits)
    return YOKE_OK;
  yk_cuts *cuts = &rewrite->cuts;
  YK_TRY(yk_cuts_choose(request, cuts));
  yk_inferrer inferrer = yk_inferrer_of(request, rewrite);
  size_t count = source->nodes.count;
  yk_graph *graph = rewrite->graph = yk_graph_clone_empty(source);
  YK_SCOPED_FREE yoke_node *first_parts = yk_allocate(count + 1, sizeof *first_parts);
  YK_SCOPED_FREE bool *is_followed = yk_allocate(count, sizeof *is_followed);
  bool done = graph && first_parts && is_followed;
  for (size_t i = 0; done && i < source->edges.count; i++)
    is_followed[source->edges.items[i].before] = true;
  for (yoke_node node = 0; done && node < count; node++) {
    const yk_node *own = &source->nodes.items[node];
    const yk_cut *cut = own->split ? yk_cuts_find(cuts, node) : NULL;
    bool is_checked = request->check && cut && own->kind == YK_NODE_LAUNCH && !own->is_inferred &&
                      !cut->granularity.why_whole;
    done = (!is_checked || yk_expansion_add_reader(rewrite, source, node, false, request->check)) &&
           (cut ? yk_expansion_add(rewrite, source, cut, is_checked ? NULL : &inferrer,
                                   cuts->pieces.items + cut->first_piece, cut->piece_count)
                : copy_node(graph, source, *own)) &&
           add_edges(graph, source, first_parts, node, is_checked, is_followed[node]);
    first_parts[node + 1] = (yoke_node)graph->nodes.count;
  }
  if (!done)
    return YK_OUT_OF_MEMORY();
  yk_expansion_await(rewrite);
  return YOKE_OK;
}
