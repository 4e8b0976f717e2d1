#include "runtime/slots.h"

static yk_key key_of(const yk_data *data) {
  return yk_key_of(&data, sizeof data);
}

static bool find(const yoke_graph *graph, const yk_data *data, uint32_t *out_slot) {
  const yk_table_value *known = yk_table_find(&graph->slot_by_data, key_of(data));
  *out_slot = known ? (uint32_t)known->index : 0;
  return known != NULL;
}

static bool bind_slot(yoke_graph *graph, uint32_t slot, yk_data *data) {
  if (!yk_table_set(&graph->slot_by_data, key_of(data), (yk_table_value){.index = slot}))
    return false;
  yk_retain(&data->refcount);
  graph->slots.items[slot] = data;
  return true;
}

static void unbind_slot(yoke_graph *graph, uint32_t slot) {
  yk_table_remove(&graph->slot_by_data, key_of(graph->slots.items[slot]));
  yk_data_release(graph->slots.items[slot]);
  graph->slots.items[slot] = NULL;
}

static bool add_free_slot(yoke_graph *graph) {
  size_t count = graph->slots.count + 1;
  return YK_RESERVE(graph->slots, count) && YK_RESERVE(graph->slot_uses, count) &&
         YK_RESERVE(graph->free_slots, count) && YK_PUSH(graph->slots, NULL) &&
         YK_PUSH(graph->slot_uses, 0) && YK_PUSH(graph->free_slots, (uint32_t)(count - 1));
}

bool yk_slots_use(yoke_graph *graph, yk_data *data, uint32_t *out_slot) {
  if (!find(graph, data, out_slot)) {
    if (!graph->free_slots.count && !add_free_slot(graph))
      return false;
    *out_slot = graph->free_slots.items[graph->free_slots.count - 1];
    if (!bind_slot(graph, *out_slot, data))
      return false;
    graph->free_slots.count--;
  }
  graph->slot_uses.items[*out_slot]++;
  return true;
}

void yk_slots_leave(yoke_graph *graph, uint32_t slot) {
  if (--graph->slot_uses.items[slot])
    return;
  unbind_slot(graph, slot);
  graph->free_slots.items[graph->free_slots.count++] = slot;
}

void yk_slots_destroy(yoke_graph *graph) {
  YK_EACH (data, graph->slots)
    yk_data_release(*data);
  free(graph->slots.items);
  free(graph->slot_uses.items);
  free(graph->free_slots.items);
  yk_table_clear(&graph->slot_by_data);
}

static yoke_status check_pair(const yoke_graph *graph, const yoke_buffer *first,
                              const yoke_buffer *second) {
  if (!first || !second)
    return YK_NULL_HANDLE("the buffer");
  if (first->runtime != graph->runtime || second->runtime != graph->runtime)
    return YK_FAIL(YOKE_ERROR_INVALID, "the buffer belongs to another runtime");
  if (first->data->size != second->data->size)
    return YK_FAIL(YOKE_ERROR_INVALID, "buffers of %zu and %zu bytes cannot stand for each other",
                   first->data->size, second->data->size);
  if (first->data->is_temporary != second->data->is_temporary)
    return YK_FAIL(YOKE_ERROR_INVALID, "only a temporary can stand for a temporary");
  return YOKE_OK;
}

static yoke_status fail_unused(const yk_data *data) {
  return YK_FAIL(YOKE_ERROR_INVALID, "the graph does not use %s", data->name);
}

bool yk_slots_can_bind(const yoke_graph *graph, uint32_t slot, const yk_data *data) {
  const yk_data *old = graph->slots.items[slot];
  return old == data || (graph->slot_uses.items[slot] == 1 && old->size == data->size &&
                         old->is_temporary == data->is_temporary && !find(graph, data, &slot));
}

// Neither this nor the next can run out of memory, since each entry is set after one was removed.
void yk_slots_bind(yoke_graph *graph, uint32_t slot, yk_data *data) {
  if (graph->slots.items[slot] == data)
    return;
  unbind_slot(graph, slot);
  bind_slot(graph, slot, data);
}

static yoke_status swap(yoke_graph *graph, yk_data *first, yk_data *second) {
  uint32_t slots[2];
  bool has_first = find(graph, first, &slots[0]), has_second = find(graph, second, &slots[1]);
  if (!has_first && !has_second)
    return fail_unused(first);
  if (has_first && has_second) {
    yk_table_find(&graph->slot_by_data, key_of(first))->index = slots[1];
    yk_table_find(&graph->slot_by_data, key_of(second))->index = slots[0];
    graph->slots.items[slots[0]] = second;
    graph->slots.items[slots[1]] = first;
  } else {
    yk_slots_bind(graph, slots[has_second], has_first ? second : first);
  }
  return YOKE_OK;
}

yoke_status yoke_graph_swap(yoke_graph *graph, yoke_buffer *first, yoke_buffer *second) {
  YK_TRY(yk_graph_lock(graph));
  yoke_status status = check_pair(graph, first, second);
  return yk_graph_unlock(graph,
                         status == YOKE_OK ? swap(graph, first->data, second->data) : status);
}

// Arguments that were apart may now alias, which not every node allows.
static yoke_status check_merge(const yoke_graph *graph, const yk_data *from, yk_data *to) {
  yk_draft draft;
  for (yoke_node node = 0; node < graph->recipe->nodes.count; node++) {
    yk_graph_reopen(graph, node, &draft);
    for (size_t i = 0; i < draft.node.arg_count; i++)
      if (draft.args[i].data == from)
        draft.args[i].data = to;
    if (yk_draft_check(&draft) != YOKE_OK)
      return YK_FAIL(YOKE_ERROR_INVALID, "%s: %s", yk_node_describe(graph->recipe, node).text,
                     yoke_last_error());
  }
  return YOKE_OK;
}

static yoke_status rebind(yoke_graph *graph, yk_data *from, yk_data *to) {
  uint32_t old_slot, new_slot;
  if (!find(graph, from, &old_slot))
    return fail_unused(from);
  if (!find(graph, to, &new_slot)) {
    yk_slots_bind(graph, old_slot, to);
  } else if (new_slot != old_slot) {
    YK_TRY(check_merge(graph, from, to));
    YK_TRY(yk_graph_own_recipe(graph));
    yk_graph_forget_plan(graph);
    YK_EACH (arg, graph->recipe->args)
      if (arg->kind == YOKE_ARG_BUFFER && arg->slot == old_slot) {
        graph->slot_uses.items[arg->slot = new_slot]++;
        yk_slots_leave(graph, old_slot);
      }
  }
  return YOKE_OK;
}

yoke_status yoke_graph_rebind(yoke_graph *graph, yoke_buffer *from, yoke_buffer *to) {
  YK_TRY(yk_graph_lock(graph));
  yoke_status status = check_pair(graph, from, to);
  return yk_graph_unlock(graph, status == YOKE_OK ? rebind(graph, from->data, to->data) : status);
}
