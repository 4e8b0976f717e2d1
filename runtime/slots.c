#include "runtime/slots.h"

static yk_key key_of(const yk_data *data) {
  return yk_key_of(&data, sizeof data);
}

bool yk_slots_find(const yk_slots *slots, const yk_data *data, uint32_t *out_slot) {
  const yk_table_value *known = yk_table_find(&slots->by_data, key_of(data));
  *out_slot = known ? (uint32_t)known->index : 0;
  return known != NULL;
}

static bool bind_slot(yk_slots *slots, uint32_t slot, yk_data *data) {
  if (!yk_table_set(&slots->by_data, key_of(data), (yk_table_value){.index = slot}))
    return false;
  yk_retain(&data->refcount);
  slots->data.items[slot] = data;
  return true;
}

static void unbind_slot(yk_slots *slots, uint32_t slot) {
  yk_table_remove(&slots->by_data, key_of(slots->data.items[slot]));
  yk_data_release(slots->data.items[slot]);
  slots->data.items[slot] = NULL;
}

static bool add_free_slot(yk_slots *slots) {
  size_t count = slots->data.count + 1;
  return YK_RESERVE(slots->data, count) && YK_RESERVE(slots->uses, count) &&
         YK_RESERVE(slots->free, count) && YK_PUSH(slots->data, NULL) && YK_PUSH(slots->uses, 0) &&
         YK_PUSH(slots->free, (uint32_t)(count - 1));
}

bool yk_slots_use(yk_slots *slots, yk_data *data, uint32_t *out_slot) {
  if (!yk_slots_find(slots, data, out_slot)) {
    if (!slots->free.count && !add_free_slot(slots))
      return false;
    *out_slot = slots->free.items[slots->free.count - 1];
    if (!bind_slot(slots, *out_slot, data))
      return false;
    slots->free.count--;
  }
  slots->uses.items[*out_slot]++;
  return true;
}

void yk_slots_leave(yk_slots *slots, uint32_t slot) {
  if (--slots->uses.items[slot])
    return;
  unbind_slot(slots, slot);
  slots->free.items[slots->free.count++] = slot;
}

void yk_slots_destroy(yk_slots *slots) {
  YK_EACH (data, slots->data)
    yk_data_release(*data);
  free(slots->data.items);
  free(slots->uses.items);
  free(slots->free.items);
  yk_table_clear(&slots->by_data);
}

bool yk_slots_can_bind(const yk_slots *slots, uint32_t slot, const yk_data *data) {
  const yk_data *old = slots->data.items[slot];
  return old == data ||
         (slots->uses.items[slot] == 1 && old->size == data->size &&
          old->is_temporary == data->is_temporary && !yk_slots_find(slots, data, &slot));
}

// This cannot run out of memory, since an entry is set only after one was removed.
void yk_slots_bind(yk_slots *slots, uint32_t slot, yk_data *data) {
  yk_data *old = slots->data.items[slot];
  uint32_t other;
  if (!yk_slots_find(slots, data, &other)) {
    unbind_slot(slots, slot);
    bind_slot(slots, slot, data);
    return;
  }
  yk_table_find(&slots->by_data, key_of(slots->data.items[other] = old))->index = other;
  yk_table_find(&slots->by_data, key_of(slots->data.items[slot] = data))->index = slot;
}
