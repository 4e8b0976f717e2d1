#include "scheduler/split/expansion.h"

#include "scheduler/split/relatives.h"

// The node's arguments have been added.
static bool add_node(yk_recipe *recipe, yk_node node, size_t first_arg) {
  node.first_arg = first_arg;
  node.arg_count = (uint16_t)(recipe->args.count - first_arg);
  node.last_edge = 0;
  return recipe->nodes.count < UINT32_MAX / 2 && YK_PUSH(recipe->nodes, node);
}

static bool add_arg(yk_recipe *recipe, yk_arg arg, yk_window window) {
  return YK_PUSH(recipe->args, arg) && YK_PUSH(recipe->windows, window);
}

static bool add_plain_arg(yk_recipe *recipe, yk_arg arg) {
  return add_arg(recipe, arg, arg.kind == YOKE_ARG_BUFFER ? yk_plain_window(&arg) : (yk_window){0});
}

static bool add_edge(yk_recipe *recipe, yoke_node node, yoke_node before) {
  uint32_t *last_edge = &recipe->nodes.items[node].last_edge;
  if (recipe->edges.count == UINT32_MAX || !YK_PUSH(recipe->edges, (yk_edge){before, *last_edge}))
    return false;
  *last_edge = (uint32_t)recipe->edges.count;
  return true;
}

typedef struct launch {
  yk_expansion *expansion;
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
  yk_recipe *recipe = self->expansion->recipe;
  size_t first_arg = recipe->args.count, bytes = self->args[index].region.row_bytes;
  for (size_t i = 0; i < count; i++)
    if (!add_plain_arg(recipe, args[i]))
      return false;
  yk_node node = {.kind = YK_NODE_LAUNCH,
                  .pin = YK_ON_HOST,
                  .origin = self->node->origin,
                  .wanted = self->wanted[share],
                  .kernel = kernel,
                  .range = {.dimensions = 1,
                            .global = {bytes / self->rules[index].element_size, 1, 1},
                            .work = (double)bytes}};
  return add_node(recipe, node, first_arg);
}

static bool start_reduction(launch *self, size_t index) {
  yk_expansion *expansion = self->expansion;
  self->first_partials[index] = expansion->first_partial + expansion->partial_sizes.count;
  for (size_t share = 1; share < self->shares; share++) {
    yk_arg partial = partial_of(self, index, share, YOKE_DISCARD);
    if (!YK_PUSH(expansion->partial_sizes, partial.region.row_bytes) ||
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

static bool add_piece_arg(const launch *self, const yk_piece *piece, size_t index) {
  yk_recipe *recipe = self->expansion->recipe;
  yk_arg arg = self->args[index];
  const yk_rule *rule = &self->rules[index];
  if (is_reduced(self, index) && piece->share)
    return add_arg(recipe, partial_of(self, index, piece->share, YOKE_READ_WRITE),
                   (yk_window){yk_plain_window(&arg).lead, 0, arg.region.row_bytes});
  if (rule->kind != YK_RULE_SLICED)
    return add_plain_arg(recipe, arg);
  if (!piece->chunk_end) {
    bool is_all = piece->end - piece->first == self->cut->grain.all.end;
    arg.mode = arg.mode == YOKE_DISCARD && !is_all ? YOKE_READ_WRITE : arg.mode;
    return add_plain_arg(recipe, arg);
  }
  yk_indices own = self->cut->grain.all, chunk = own;
  own.first = piece->first;
  own.end = piece->end;
  chunk.first = piece->chunk_first;
  chunk.end = piece->chunk_end;
  yk_slice slice = yk_slice_of(&arg, rule, own);
  yk_window window = yk_grain_hull(&arg, rule, chunk, self->cut->grain.reach);
  window.lead = yk_plain_window(&arg).lead + slice.region.offset - arg.region.offset;
  arg.region = slice.region;
  arg.mode = arg.mode == YOKE_DISCARD && !slice.is_exact ? YOKE_READ_WRITE : arg.mode;
  return add_arg(recipe, arg, window);
}

static bool add_piece(const launch *self, yk_piece *piece) {
  yk_recipe *recipe = self->expansion->recipe;
  const yk_grain *grain = &self->cut->grain;
  size_t first_arg = recipe->args.count;
  for (size_t i = 0; i < self->node->arg_count; i++)
    if (!add_piece_arg(self, piece, i))
      return false;
  yk_node node = *self->node;
  if (piece->end - piece->first < grain->all.end) {
    if (yk_relatives_for_pieces(&node) != YOKE_OK)
      return false;
    yk_kernel_request(node.kernel);
  }
  node.is_piece = true;
  node.wanted = piece->wanted;
  node.first_index = piece->first;
  node.all_indices = grain->all.end;
  node.has_chosen_local = !node.range.local[0];
  if (node.has_chosen_local)
    memcpy(node.range.local, grain->local, sizeof grain->local);
  node.range.global[yk_split_dimension(&node)] = piece->end - piece->first;
  node.range.work *= (double)(piece->end - piece->first) / (double)grain->all.end;
  piece->node = (yoke_node)recipe->nodes.count;
  return add_node(recipe, node, first_arg);
}

static yk_node unlisted_node(yoke_node origin, yoke_task_function *start) {
  return (yk_node){.kind = start ? YK_NODE_ASYNC : YK_NODE_HOST,
                   .pin = YK_ON_HOST,
                   .origin = origin,
                   .is_unlisted = true,
                   .is_barrier = start != NULL,
                   .start = start};
}

// Pieces that share a row must each keep the other's part of it, so they cannot discard it. A node
// before them does, unless the launch also reads those bytes.
static bool discard_shared_rows(const launch *self, size_t index) {
  yk_recipe *recipe = self->expansion->recipe;
  yk_arg arg = self->args[index];
  const yk_rule *rule = &self->rules[index];
  if (rule->kind != YK_RULE_SLICED || arg.mode != YOKE_DISCARD || arg.region.rows < 2 ||
      rule->slices.pitch || yk_slices_are_rows(&arg, rule))
    return true;
  for (const yk_arg *other = self->args; other < self->args + self->node->arg_count; other++)
    if (yk_arg_touches(self->node, other) && other->slot == arg.slot &&
        other->mode != YOKE_DISCARD && yk_regions_overlap(other->region, arg.region))
      return true;
  return add_plain_arg(recipe, arg) &&
         add_node(recipe, unlisted_node(self->node->origin, NULL), recipe->args.count - 1);
}

static int compare_turns(const void *first, const void *second) {
  const yk_piece *a = *(yk_piece *const *)first, *b = *(yk_piece *const *)second;
  return a->turn != b->turn ? (a->turn > b->turn) - (a->turn < b->turn) : (a > b) - (a < b);
}

bool yk_expansion_add(yk_expansion *expansion, const yk_recipe *source, const yk_cut *cut,
                      yk_piece *pieces, size_t count) {
  const yk_node *node = &source->nodes.items[cut->node];
  launch self = {expansion,
                 cut,
                 node,
                 yk_node_args(source, node),
                 yk_node_rules(source, node),
                 pieces[count - 1].share + 1u,
                 {0},
                 {0}};
  yk_piece **turns = malloc(count * sizeof *turns);
  if (!turns)
    return false;
  for (size_t i = 0; i < count; i++)
    self.wanted[(turns[i] = &pieces[i])->share] = pieces[i].wanted;
  qsort(turns, count, sizeof *turns, compare_turns);
  bool done = true;
  for (size_t i = 0; i < node->arg_count; i++)
    done = done && (is_reduced(&self, i) ? start_reduction(&self, i)
                                         : !pieces->chunk_end || discard_shared_rows(&self, i));
  for (size_t i = 0; i < count; i++)
    done = done && add_piece(&self, turns[i]);
  for (size_t i = 0; i < node->arg_count; i++)
    done = done && (!is_reduced(&self, i) || merge_reduction(&self, i));
  free(turns);
  return done;
}

bool yk_expansion_add_reader(yk_expansion *expansion, const yk_recipe *source, yoke_node node,
                             bool has_run, yoke_task_function *start) {
  const yk_node *own = &source->nodes.items[node];
  size_t first_arg = expansion->recipe->args.count;
  for (size_t i = 0; i < own->arg_count; i++) {
    yk_arg arg = yk_node_args(source, own)[i];
    if (!yk_arg_touches(own, &arg) || (arg.mode == YOKE_DISCARD && !has_run))
      continue;
    arg.mode = YOKE_READ;
    arg.layout = YOKE_LAYOUT_REGION;
    if (!add_plain_arg(expansion->recipe, arg))
      return false;
  }
  return add_node(expansion->recipe, unlisted_node(node, start), first_arg);
}

static bool copy_node(yk_recipe *recipe, const yk_recipe *source, const yk_node *node) {
  size_t first_arg = recipe->args.count;
  for (size_t i = 0; i < node->arg_count; i++)
    if (!add_plain_arg(recipe, yk_node_args(source, node)[i]))
      return false;
  return add_node(recipe, *node, first_arg);
}

// An explicit edge leads from a node's last part, which is made to follow the others, to each part.
static bool add_edges(yk_expansion *expansion, const yk_recipe *source, yoke_node node,
                      bool is_checked, bool is_followed) {
  yk_recipe *recipe = expansion->recipe;
  yoke_node first = expansion->first_parts[node], end = (yoke_node)recipe->nodes.count;
  bool has_join = is_followed && end - first > 1;
  bool done = !has_join || add_node(recipe, unlisted_node(node, NULL), recipe->args.count);
  for (yoke_node part = first; done && part < end; part++) {
    done = (!is_checked || part == first || add_edge(recipe, part, first)) &&
           (!has_join || add_edge(recipe, end, part));
    for (uint32_t edge = source->nodes.items[node].last_edge; done && edge;
         edge = source->edges.items[edge - 1].previous)
      done = add_edge(recipe, part,
                      expansion->first_parts[source->edges.items[edge - 1].before + 1] - 1);
  }
  return done;
}

void yk_expansion_await(const yk_expansion *expansion) {
  YK_EACH (node, expansion->recipe->nodes)
    if (node->is_piece && node->kernel->unbuilt) {
      yk_workers_begin_wait();
      yk_kernel_await(node->kernel);
      yk_workers_end_wait();
    }
}

bool yk_expand(const yk_recipe *source, size_t slot_count, yk_cuts *cuts, yoke_task_function *check,
               yk_expansion *out_expansion) {
  size_t count = source->nodes.count;
  *out_expansion = (yk_expansion){.recipe = yk_recipe_clone_empty(source),
                                  .first_partial = slot_count,
                                  .first_parts = calloc(count + 1, sizeof(yoke_node))};
  bool *is_followed = calloc(count + 1, sizeof *is_followed);
  bool done = out_expansion->recipe && out_expansion->first_parts && is_followed;
  for (size_t i = 0; done && i < source->edges.count; i++)
    is_followed[source->edges.items[i].before] = true;
  for (yoke_node node = 0; done && node < count; node++) {
    const yk_cut *cut = source->nodes.items[node].split ? yk_cuts_find(cuts, node) : NULL;
    bool is_checked =
        check && cut && source->nodes.items[node].kind == YK_NODE_LAUNCH && !cut->grain.why_whole;
    done = (!is_checked || yk_expansion_add_reader(out_expansion, source, node, false, check)) &&
           (cut ? yk_expansion_add(out_expansion, source, cut,
                                   cuts->pieces.items + cut->first_piece, cut->piece_count)
                : copy_node(out_expansion->recipe, source, &source->nodes.items[node])) &&
           add_edges(out_expansion, source, node, is_checked, is_followed[node]);
    out_expansion->first_parts[node + 1] = (yoke_node)out_expansion->recipe->nodes.count;
  }
  free(is_followed);
  if (done)
    yk_expansion_await(out_expansion);
  return done;
}

void yk_expansion_destroy(yk_expansion *expansion) {
  yk_recipe_release(expansion->recipe);
  free(expansion->partial_sizes.items);
  free(expansion->first_parts);
}
