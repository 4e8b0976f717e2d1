// Adds nodes to a graph, and changes them.
#include "base/checks.h"
#include "base/process.h"
#include "runtime/builtin.h"
#include "runtime/graph.h"
#include "runtime/operations.h"

// `status` is that of making the draft.
static yoke_status add(yoke_graph *graph, yk_draft *draft, yoke_status status,
                       yoke_node *out_node) {
  uv_mutex_lock(&graph->mutex);
  yoke_node node = (yoke_node)graph->ir->nodes.count;
  if (status == YOKE_OK)
    status = yk_recorder_append(graph, draft);
  if (status != YOKE_OK)
    yoke_fail(status, "node %u (%s): %s", node, yk_draft_label(draft), yoke_last_error());
  else if (out_node)
    *out_node = node;
  return yk_recorder_unlock(graph, status);
}

static yoke_status begin(const yoke_graph *graph, yoke_node *out_node) {
  if (out_node)
    *out_node = YOKE_NO_NODE;
  return graph ? yk_process_check() : YK_NULL_HANDLE("the graph");
}

yoke_status yoke_graph_launch(yoke_graph *graph, const yoke_launch *launch, yoke_node *out_node) {
  yk_draft draft;
  YK_TRY(begin(graph, out_node));
  return add(graph, &draft, yk_draft_launch(&draft, graph->runtime, launch), out_node);
}

yoke_status yoke_graph_copy(yoke_graph *graph, yoke_buffer *target, yoke_region target_region,
                            yoke_buffer *source, yoke_region source_region, yoke_node *out_node) {
  yk_draft draft;
  YK_TRY(begin(graph, out_node));
  return add(graph, &draft,
             yk_draft_copy(&draft, graph->runtime, target, target_region, source, source_region),
             out_node);
}

yoke_status yoke_graph_fill(yoke_graph *graph, yoke_buffer *target, yoke_region region,
                            const void *pattern, size_t pattern_size, yoke_node *out_node) {
  yk_draft draft;
  YK_TRY(begin(graph, out_node));
  return add(graph, &draft,
             yk_draft_fill(&draft, graph->runtime, target, region, pattern, pattern_size),
             out_node);
}

yoke_status yoke_graph_host(yoke_graph *graph, yoke_host_function *function, void *user,
                            const yoke_arg *args, size_t arg_count, yoke_node *out_node) {
  yk_draft draft;
  YK_TRY(begin(graph, out_node));
  return add(graph, &draft, yk_draft_host(&draft, graph->runtime, function, user, args, arg_count),
             out_node);
}

yoke_status yoke_graph_async(yoke_graph *graph, const yoke_async *async, yoke_node *out_node) {
  yk_draft draft;
  YK_TRY(begin(graph, out_node));
  return add(graph, &draft, yk_draft_async(&draft, graph->runtime, async), out_node);
}

// On success the graph is locked.
static yoke_status lock_node(yoke_graph *graph, yoke_node node) {
  YK_TRY(yk_recorder_lock(graph));
  size_t count = graph->ir->nodes.count;
  return node < count ? YOKE_OK
                      : yk_recorder_unlock(graph, YK_FAIL(YOKE_ERROR_INVALID,
                                                          "there is no node %u: the graph has %zu",
                                                          node, count));
}

// The same, and its IR may be changed.
static yoke_status open_node(yoke_graph *graph, yoke_node node) {
  YK_TRY(lock_node(graph, node));
  yoke_status status = yk_recorder_own(graph);
  return status == YOKE_OK ? YOKE_OK : yk_recorder_unlock(graph, status);
}

static yoke_status close_node(yoke_graph *graph, yoke_node node, yoke_status status) {
  if (status != YOKE_OK)
    yoke_fail(status, "%s: %s", yk_node_describe(graph->ir, node).text, yoke_last_error());
  return yk_recorder_unlock(graph, status);
}

static yoke_status add_edge(yoke_graph *graph, yoke_node node, yoke_node before) {
  yk_graph *ir = graph->ir;
  if (before >= node)
    return YK_FAIL(YOKE_ERROR_INVALID, "it can follow only an earlier node, which %u is not",
                   before);
  if (ir->edges.count == UINT32_MAX ||
      !YK_PUSH(ir->edges, (yk_edge){before, ir->nodes.items[node].last_edge}))
    return YK_OUT_OF_MEMORY();
  ir->nodes.items[node].last_edge = (uint32_t)ir->edges.count;
  yk_recorder_forget_plan(graph);
  return YOKE_OK;
}

yoke_status yoke_node_after(yoke_graph *graph, yoke_node node, yoke_node before) {
  YK_TRY(open_node(graph, node));
  return close_node(graph, node, add_edge(graph, node, before));
}

static yoke_status pin(yoke_graph *graph, yk_node *node, size_t device) {
  if (!node->kernel)
    return YK_FAIL(YOKE_ERROR_INVALID, "a host function cannot be pinned to a device");
  if (device != YOKE_ANY_DEVICE)
    YK_TRY(yk_runtime_check_device(graph->runtime, device));
  node->pin = (int8_t)(device == YOKE_ANY_DEVICE ? YK_ON_HOST : (int)device);
  yk_recorder_forget_plan(graph);
  return YOKE_OK;
}

yoke_status yoke_node_pin(yoke_graph *graph, yoke_node node, size_t device) {
  YK_TRY(open_node(graph, node));
  return close_node(graph, node, pin(graph, &graph->ir->nodes.items[node], device));
}

static yoke_status set_name(yoke_graph *graph, yk_node *node, const char *name) {
  YK_TRY(yk_check_name(name));
  size_t size = strlen(name) + 1;
  if (node->name && size <= strlen(yk_node_name(graph->ir, node)) + 1)
    memcpy(graph->ir->bytes.items + node->name, name, size);
  else if (!yk_recorder_store_bytes(graph, name, size, &node->name))
    return YK_OUT_OF_MEMORY();
  return YOKE_OK;
}

yoke_status yoke_node_set_name(yoke_graph *graph, yoke_node node, const char *name) {
  YK_TRY(open_node(graph, node));
  return close_node(graph, node, set_name(graph, &graph->ir->nodes.items[node], name));
}

static yoke_status set_arg(yoke_graph *graph, yoke_node node, size_t index, const yoke_arg *arg) {
  yk_draft draft;
  yk_recorder_reopen(graph, node, &draft);
  bool is_builtin = draft.node.kind == YK_NODE_COPY || draft.node.kind == YK_NODE_FILL;
  if (is_builtin)
    yk_builtin_reopen(&draft);
  if (index >= draft.node.arg_count)
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no argument %zu: it has %u", index,
                   draft.node.arg_count);
  if (arg->kind != draft.args[index].arg.kind)
    return YK_FAIL(YOKE_ERROR_INVALID, "argument %zu cannot change its kind", index);
  YK_TRY(yk_draft_set_arg(&draft, graph->runtime, index, arg));
  if (is_builtin)
    YK_TRY(yk_builtin_complete(graph->runtime, &draft));
  YK_TRY(yk_draft_check(&draft));
  return yk_recorder_replace(graph, node, &draft);
}

yoke_status yoke_node_set_arg(yoke_graph *graph, yoke_node node, size_t index, yoke_arg arg) {
  YK_TRY(lock_node(graph, node));
  return close_node(graph, node, set_arg(graph, node, index, &arg));
}

static yoke_status set_range(yoke_graph *graph, yoke_node node, const yoke_range *range) {
  yk_draft draft;
  yk_recorder_reopen(graph, node, &draft);
  if (draft.node.kind != YK_NODE_LAUNCH || !range)
    return YK_FAIL(YOKE_ERROR_INVALID, range ? "only a launch has a range" : "the range is NULL");
  YK_TRY(yk_draft_set_range(&draft, range));
  YK_TRY(yk_draft_check(&draft));
  return yk_recorder_replace(graph, node, &draft);
}

yoke_status yoke_node_set_range(yoke_graph *graph, yoke_node node, const yoke_range *range) {
  YK_TRY(lock_node(graph, node));
  return close_node(graph, node, set_range(graph, node, range));
}
