#include "runtime/graph.h"

#include "base/checks.h"
#include "base/process.h"

#include <stdalign.h>

yoke_status yoke_graph_create(yoke_runtime *runtime, yoke_graph **out_graph) {
  YK_CLEAR_OUT(out_graph);
  if (!runtime)
    return YK_NULL_HANDLE("the runtime");
  YK_TRY(yk_process_check());
  yoke_graph *graph = calloc(1, sizeof *graph);
  if (!graph || !(graph->ir = yk_graph_create())) {
    free(graph);
    return YK_OUT_OF_MEMORY();
  }
  uv_mutex_init(&graph->mutex);
  yoke_runtime_retain(graph->runtime = runtime);
  *out_graph = graph;
  return YOKE_OK;
}

void yoke_graph_retain(yoke_graph *graph) {
  if (graph)
    yk_retain(&graph->refcount);
}

void yoke_graph_release(yoke_graph *graph) {
  if (!graph || yk_process_is_forked() || !yk_release(&graph->refcount))
    return;
  yoke_runtime *runtime = graph->runtime;
  yk_slots_destroy(&graph->slots);
  yk_table_clear(&graph->known_kernels);
  yk_history_release(graph->history);
  yk_graph_release(graph->ir);
  yk_values_release(graph->values);
  free(graph->is_written.items);
  yk_error_clear(&graph->error);
  uv_mutex_destroy(&graph->mutex);
  free(graph);
  yoke_runtime_release(runtime);
}

yoke_status yk_recorder_lock(yoke_graph *graph) {
  if (!graph)
    return YK_NULL_HANDLE("the graph");
  YK_TRY(yk_process_check());
  uv_mutex_lock(&graph->mutex);
  return YOKE_OK;
}

yoke_status yk_recorder_unlock(yoke_graph *graph, yoke_status status) {
  yk_error_keep(&graph->error, status);
  uv_mutex_unlock(&graph->mutex);
  return status;
}

size_t yoke_graph_node_count(yoke_graph *graph) {
  if (!graph || yk_process_is_forked())
    return 0;
  uv_mutex_lock(&graph->mutex);
  size_t count = graph->ir->nodes.count;
  uv_mutex_unlock(&graph->mutex);
  return count;
}

void yoke_graph_clear_error(yoke_graph *graph) {
  if (!graph || yk_process_is_forked())
    return;
  uv_mutex_lock(&graph->mutex);
  yk_error_clear(&graph->error);
  uv_mutex_unlock(&graph->mutex);
}

yoke_status yoke_graph_keep_error(yoke_graph *graph, yoke_status status) {
  return graph && yk_recorder_lock(graph) == YOKE_OK ? yk_recorder_unlock(graph, status) : status;
}

yoke_status yk_recorder_own(yoke_graph *graph) {
  if (yk_is_shared(&graph->ir->refcount)) {
    yk_graph *clone = yk_graph_clone(graph->ir);
    if (!clone)
      return YK_OUT_OF_MEMORY();
    yk_graph_release(graph->ir);
    graph->ir = clone;
  }
  yk_values_apply(graph->values, graph->ir);
  yk_values_release(graph->values);
  graph->values = NULL;
  return YOKE_OK;
}

void yk_recorder_forget_plan(yoke_graph *graph) {
  yk_history_release(graph->history);
  graph->history = NULL;
}

// Offset 0 is never given out: it stands for no name.
bool yk_recorder_store_bytes(yoke_graph *graph, const void *bytes, size_t size, size_t *out_start) {
  yk_graph *ir = graph->ir;
  size_t alignment = size ? YK_MIN(size & -size, alignof(max_align_t)) : 1;
  size_t start = (YK_MAX(ir->bytes.count, 1) + alignment - 1) / alignment * alignment;
  if (!YK_RESERVE(ir->bytes, start + size))
    return false;
  if (size)
    memcpy(ir->bytes.items + start, bytes, size);
  ir->bytes.count = start + size;
  *out_start = start;
  return true;
}

static bool know_kernel(yoke_graph *graph, yk_kernel *kernel) {
  yk_graph *ir = graph->ir;
  yk_key key = yk_key_of(&kernel, sizeof kernel);
  if (!kernel || yk_table_find(&graph->known_kernels, key))
    return true;
  if (!YK_RESERVE(ir->kernels, ir->kernels.count + 1) ||
      !yk_table_set(&graph->known_kernels, key, (yk_table_value){0}))
    return false;
  yk_kernel_retain(kernel);
  ir->kernels.items[ir->kernels.count++] = kernel;
  return true;
}

static bool know_kernels(yoke_graph *graph, const yk_draft *draft) {
  for (size_t i = 0; draft->node.split && i < draft->node.arg_count; i++) {
    const yk_rule *rule = &draft->args[i].rule;
    if (rule->kind == YK_RULE_REDUCED &&
        !(know_kernel(graph, rule->clear) && know_kernel(graph, rule->combine)))
      return false;
  }
  return know_kernel(graph, draft->node.kernel);
}

// Gives the argument its slot or its bytes. A value that fits where the old one is will go there.
static bool claim(yoke_graph *graph, yk_draft_arg *own, const yk_arg *old) {
  if (own->arg.kind == YOKE_ARG_BUFFER)
    return yk_slots_use(&graph->slots, own->data, &own->arg.slot);
  if (own->arg.kind == YOKE_ARG_LOCAL)
    return true;
  if (!old || old->size != own->arg.size)
    return yk_recorder_store_bytes(graph, own->value, own->arg.size, &own->arg.start);
  own->arg.start = old->start;
  return true;
}

static bool claim_all(yoke_graph *graph, yk_draft *draft, const yk_arg *old) {
  size_t done = 0;
  while (done < draft->node.arg_count && claim(graph, &draft->args[done], old ? &old[done] : NULL))
    done++;
  if (done == draft->node.arg_count)
    return true;
  while (done--)
    if (draft->args[done].arg.kind == YOKE_ARG_BUFFER)
      yk_slots_leave(&graph->slots, draft->args[done].arg.slot);
  return false;
}

// A copy or a fill may become split when an argument changes.
static bool make_room_for_rules(yk_graph *ir, yk_draft *draft) {
  size_t count = draft->node.split ? draft->node.arg_count : 0;
  if (count && !YK_RESERVE(ir->rules, ir->rules.count + count))
    return false;
  draft->node.first_rule = ir->rules.count;
  ir->rules.count += count;
  return true;
}

static void store_rules(yk_graph *ir, const yk_draft *draft) {
  ir->has_splits |= draft->node.split != YOKE_SPLIT_NONE;
  for (size_t i = 0; draft->node.split && i < draft->node.arg_count; i++)
    ir->rules.items[draft->node.first_rule + i] = draft->args[i].rule;
}

yoke_status yk_recorder_append(yoke_graph *graph, yk_draft *draft) {
  if (graph->ir->nodes.count == YOKE_MAX_NODES)
    return YK_FAIL(YOKE_ERROR_INVALID, "a graph has at most %u nodes", YOKE_MAX_NODES);
  YK_TRY(yk_recorder_own(graph));
  yk_graph *ir = graph->ir;
  if (!YK_RESERVE(ir->nodes, ir->nodes.count + 1) ||
      !YK_RESERVE(ir->args, ir->args.count + draft->node.arg_count) ||
      !make_room_for_rules(ir, draft) || !know_kernels(graph, draft) ||
      !claim_all(graph, draft, NULL))
    return YK_OUT_OF_MEMORY();
  yk_recorder_forget_plan(graph);
  ir->hears_skips |= draft->node.kind == YK_NODE_ASYNC && draft->node.skipped;
  draft->node.origin = (yoke_node)ir->nodes.count;
  store_rules(ir, draft);
  draft->node.first_arg = ir->args.count;
  for (size_t i = 0; i < draft->node.arg_count; i++)
    ir->args.items[ir->args.count++] = draft->args[i].arg;
  ir->nodes.items[ir->nodes.count++] = draft->node;
  return YOKE_OK;
}

static bool plans_alike(const yoke_graph *graph, const yk_arg *old, const yk_draft_arg *own) {
  if (old->kind != YOKE_ARG_BUFFER)
    return old->size == own->arg.size;
  return old->mode == own->arg.mode && old->layout == own->arg.layout &&
         yk_region_equal(old->region, own->arg.region) &&
         yk_slots_can_bind(&graph->slots, old->slot, own->data);
}

static bool ranges_equal(const yoke_range *a, const yoke_range *b) {
  return a->dimensions == b->dimensions && a->work == b->work &&
         memcmp(a->global, b->global, sizeof a->global) == 0 &&
         memcmp(a->local, b->local, sizeof a->local) == 0 &&
         memcmp(a->offset, b->offset, sizeof a->offset) == 0;
}

// Whether the draft differs from the node only in values, and in what its own slots are bound to.
static bool keeps_plan(const yoke_graph *graph, const yk_node *old, const yk_draft *draft) {
  const yk_graph *ir = graph->ir;
  bool is_alike = old->split == draft->node.split &&
                  (!old->kernel || ranges_equal(&old->range, &draft->node.range));
  for (size_t i = 0; is_alike && i < old->arg_count; i++)
    is_alike = plans_alike(graph, &yk_node_args(ir, old)[i], &draft->args[i]) &&
               (!old->split || yk_rules_equal(&yk_node_rules(ir, old)[i], &draft->args[i].rule));
  return is_alike;
}

static bool has_new_value(const yk_draft_arg *own) {
  return own->arg.kind == YOKE_ARG_VALUE && own->is_new;
}

static yoke_status change_values(yoke_graph *graph, yoke_node node, const yk_draft *draft) {
  bool is_in_place =
      !yk_is_shared(&graph->ir->refcount) || yk_values_outweigh(graph->values, graph->ir);
  if (is_in_place)
    YK_TRY(yk_recorder_own(graph));
  const yk_graph *ir = graph->ir;
  const yk_arg *old = yk_node_args(ir, &ir->nodes.items[node]);
  for (size_t i = 0; !is_in_place && i < draft->node.arg_count; i++)
    if (has_new_value(&draft->args[i]) && !yk_values_add(&graph->values, ir, &old[i]))
      return YK_OUT_OF_MEMORY();
  for (size_t i = 0; i < draft->node.arg_count; i++) {
    if (has_new_value(&draft->args[i]))
      memcpy(yk_values_find(graph->values, ir, &old[i]), draft->args[i].value, old[i].size);
    else if (old[i].kind == YOKE_ARG_BUFFER)
      yk_slots_bind(&graph->slots, old[i].slot, draft->args[i].data);
  }
  return YOKE_OK;
}

yoke_status yk_recorder_replace(yoke_graph *graph, yoke_node node, yk_draft *draft) {
  if (keeps_plan(graph, &graph->ir->nodes.items[node], draft))
    return change_values(graph, node, draft);
  YK_TRY(yk_recorder_own(graph));
  yk_graph *ir = graph->ir;
  yk_node *old_node = &ir->nodes.items[node];
  yk_arg *old = old_node->arg_count ? ir->args.items + old_node->first_arg : NULL;
  if ((!old_node->split && !make_room_for_rules(ir, draft)) ||
      ((draft->node.split || old_node->split) && !know_kernels(graph, draft)) ||
      !claim_all(graph, draft, old))
    return YK_OUT_OF_MEMORY();
  for (size_t i = 0; old && i < old_node->arg_count; i++) {
    const yk_draft_arg *own = &draft->args[i];
    if (own->arg.kind == YOKE_ARG_BUFFER)
      yk_slots_leave(&graph->slots, old[i].slot);
    else if (has_new_value(own))
      memcpy(ir->bytes.items + own->arg.start, own->value, own->arg.size);
    old[i] = own->arg;
  }
  store_rules(ir, draft);
  *old_node = draft->node;
  yk_recorder_forget_plan(graph);
  return YOKE_OK;
}

void yk_recorder_reopen(const yoke_graph *graph, yoke_node node, yk_draft *out_draft) {
  const yk_graph *ir = graph->ir;
  out_draft->node = ir->nodes.items[node];
  out_draft->may_wait = false;
  const yk_arg *args = yk_node_args(ir, &out_draft->node);
  for (size_t i = 0; i < out_draft->node.arg_count; i++)
    out_draft->args[i] = (yk_draft_arg){
        .arg = args[i],
        .data = args[i].kind == YOKE_ARG_BUFFER ? graph->slots.data.items[args[i].slot] : NULL,
        .value =
            args[i].kind == YOKE_ARG_VALUE ? yk_values_find(graph->values, ir, &args[i]) : NULL};
  for (size_t i = 0; out_draft->node.split && i < out_draft->node.arg_count; i++)
    out_draft->args[i].rule = yk_node_rules(ir, &out_draft->node)[i];
}
