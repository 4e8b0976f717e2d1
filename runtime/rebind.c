// Gives a graph other buffers.
#include "runtime/graph.h"

static yoke_status check_pair(const yoke_graph *graph, const yoke_buffer *first,
                              const yoke_buffer *second) {
  if (!first || !second)
    return YK_NULL_HANDLE("the buffer");
  if (first->runtime != graph->runtime || second->runtime != graph->runtime)
    return YK_FAIL(YOKE_ERROR_INVALID, "the buffer belongs to another runtime");
  if (first->data->size != second->data->size)
    return YK_FAIL(YOKE_ERROR_INVALID, "buffers of %zu and %zu bytes cannot stand for each other",
                   first->data->size, second->data->size);
  if (!yk_images_equal(&first->data->image, &second->data->image))
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "only an image of the same format and size can stand for an image");
  if (first->data->is_temporary != second->data->is_temporary)
    return YK_FAIL(YOKE_ERROR_INVALID, "only a temporary can stand for a temporary");
  return YOKE_OK;
}

static yoke_status fail_unused(const yk_data *data) {
  return YK_FAIL(YOKE_ERROR_INVALID, "the graph does not use %s", data->name);
}

static yoke_status swap(yk_slots *slots, yk_data *first, yk_data *second) {
  uint32_t slot;
  if (yk_slots_find(slots, first, &slot))
    yk_slots_bind(slots, slot, second);
  else if (yk_slots_find(slots, second, &slot))
    yk_slots_bind(slots, slot, first);
  else
    return fail_unused(first);
  return YOKE_OK;
}

yoke_status yoke_graph_swap(yoke_graph *graph, yoke_buffer *first, yoke_buffer *second) {
  YK_TRY(yk_recorder_lock(graph));
  yoke_status status = check_pair(graph, first, second);
  return yk_recorder_unlock(
      graph, status == YOKE_OK ? swap(&graph->slots, first->data, second->data) : status);
}

// Arguments that were apart may now alias, which not every node allows.
static yoke_status check_merge(const yoke_graph *graph, const yk_data *from, yk_data *to) {
  yk_draft draft;
  for (yoke_node node = 0; node < graph->ir->nodes.count; node++) {
    yk_recorder_reopen(graph, node, &draft);
    for (size_t i = 0; i < draft.node.arg_count; i++)
      if (draft.args[i].data == from)
        draft.args[i].data = to;
    if (yk_draft_check(&draft) != YOKE_OK)
      return YK_FAIL(YOKE_ERROR_INVALID, "%s: %s", yk_node_describe(graph->ir, node).text,
                     yoke_last_error());
  }
  return YOKE_OK;
}

static yoke_status rebind(yoke_graph *graph, yk_data *from, yk_data *to) {
  uint32_t old_slot, new_slot;
  if (!yk_slots_find(&graph->slots, from, &old_slot))
    return fail_unused(from);
  if (!yk_slots_find(&graph->slots, to, &new_slot)) {
    yk_slots_bind(&graph->slots, old_slot, to);
  } else if (new_slot != old_slot) {
    YK_TRY(check_merge(graph, from, to));
    YK_TRY(yk_recorder_own(graph));
    yk_recorder_forget_plan(graph);
    YK_EACH (arg, graph->ir->args)
      if (arg->kind == YOKE_ARG_BUFFER && arg->slot == old_slot) {
        graph->slots.uses.items[arg->slot = new_slot]++;
        yk_slots_leave(&graph->slots, old_slot);
      }
  }
  return YOKE_OK;
}

yoke_status yoke_graph_rebind(yoke_graph *graph, yoke_buffer *from, yoke_buffer *to) {
  YK_TRY(yk_recorder_lock(graph));
  yoke_status status = check_pair(graph, from, to);
  return yk_recorder_unlock(graph,
                            status == YOKE_OK ? rebind(graph, from->data, to->data) : status);
}
