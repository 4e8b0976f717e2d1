#include "scheduler/tally.h"

#include <string.h>

enum {
  MAX_SAMPLED_RECORDS = 1 << 13,
  MAX_FULL_RECORDS = 1 << 22
};

yoke_status yk_tally_init(yk_tally *tally, yoke_timing timing) {
  uv_mutex_init(&tally->mutex);
  tally->timing = timing;
  tally->origin = uv_hrtime();
  uint16_t label;
  YK_TRY(yk_tally_label(tally, "(other)", &label));
  return yk_tally_label(tally, "host", &label);
}

void yk_tally_destroy(yk_tally *tally) {
  for (size_t i = 0; i < YK_COUNT(tally->devices); i++) {
    free(tally->devices[i].labels.items);
    free(tally->devices[i].records.items);
    free(tally->devices[i].names.items);
  }
  YK_EACH (label, tally->labels)
    free(*label);
  free(tally->labels.items);
  yk_table_clear(&tally->label_by_name);
  uv_mutex_destroy(&tally->mutex);
}

yoke_status yk_tally_copy(yk_tally *tally, yk_tally *out_copy) {
  yoke_status status = yk_tally_init(out_copy, tally->timing);
  uv_mutex_lock(&tally->mutex);
  out_copy->origin = tally->origin;
  out_copy->device_count = tally->device_count;
  out_copy->record_count = tally->record_count;
  out_copy->dropped_records = tally->dropped_records;
  uint16_t label;
  for (size_t i = 0; status == YOKE_OK && i < tally->labels.count; i++)
    status = yk_tally_label(out_copy, tally->labels.items[i], &label);
  for (size_t i = 0; status == YOKE_OK && i <= tally->device_count; i++) {
    const yk_device_tally *from = &tally->devices[i];
    yk_device_tally *to = &out_copy->devices[i];
    to->totals = from->totals;
    if (!YK_APPEND(to->labels, from->labels.items, from->labels.count) ||
        !YK_APPEND(to->records, from->records.items, from->records.count) ||
        !YK_APPEND(to->names, from->names.items, from->names.count))
      status = YK_OUT_OF_MEMORY();
  }
  uv_mutex_unlock(&tally->mutex);
  return status;
}

static yoke_status find_label(yk_tally *tally, const char *name, uint16_t *out_label) {
  yk_key key = yk_key_of(name, strlen(name));
  const yk_table_value *known = yk_table_find(&tally->label_by_name, key);
  *out_label = known ? (uint16_t)known->index : YK_LABEL_OTHER;
  if (known || tally->labels.count == YK_MAX_LABELS)
    return YOKE_OK;
  char *copy = strdup(name);
  if (!copy || !YK_RESERVE(tally->labels, tally->labels.count + 1) ||
      !yk_table_set(&tally->label_by_name, key, (yk_table_value){.index = tally->labels.count})) {
    free(copy);
    return YK_OUT_OF_MEMORY();
  }
  *out_label = (uint16_t)tally->labels.count;
  tally->labels.items[tally->labels.count++] = copy;
  return YOKE_OK;
}

yoke_status yk_tally_label(yk_tally *tally, const char *name, uint16_t *out_label) {
  uv_mutex_lock(&tally->mutex);
  yoke_status status = find_label(tally, name, out_label);
  uv_mutex_unlock(&tally->mutex);
  return status;
}

bool yk_tally_node(yk_tally *tally, size_t device, uint16_t label, double seconds, bool is_timed) {
  yk_device_tally *own = &tally->devices[device];
  bool has_room = true, keeps_time = tally->timing != YOKE_TIMING_OFF;
  uv_mutex_lock(&tally->mutex);
  while (has_room && own->labels.count <= label)
    has_room = YK_PUSH(own->labels, (yk_label_totals){0});
  if (has_room) {
    own->totals.nodes++;
    own->labels.items[label].nodes++;
  }
  if (has_room && keeps_time) {
    own->totals.busy_seconds += seconds;
    own->labels.items[label].seconds += seconds;
    own->labels.items[label].timed_nodes += is_timed;
  }
  uv_mutex_unlock(&tally->mutex);
  return has_room;
}

void yk_tally_transfer(yk_tally *tally, size_t device, yk_lane lane, size_t bytes, double seconds) {
  yoke_device_totals *totals = &tally->devices[device].totals;
  uv_mutex_lock(&tally->mutex);
  *(lane == YK_LANE_UPLOAD ? &totals->bytes_in : &totals->bytes_out) += bytes;
  if (tally->timing != YOKE_TIMING_OFF)
    totals->transfer_seconds += seconds;
  uv_mutex_unlock(&tally->mutex);
}

void yk_tally_usage(yk_tally *tally, size_t device, uint64_t bytes) {
  yoke_device_totals *totals = &tally->devices[device].totals;
  uv_mutex_lock(&tally->mutex);
  totals->peak_bytes = YK_MAX(totals->peak_bytes, bytes);
  uv_mutex_unlock(&tally->mutex);
}

static bool store_name(yk_device_tally *own, const char *name, size_t *out_start) {
  if (!own->names.count && !YK_PUSH(own->names, '\0'))
    return false;
  *out_start = *name ? own->names.count : 0;
  return !*name || YK_APPEND(own->names, name, strlen(name) + 1);
}

void yk_tally_record(yk_tally *tally, size_t device, yk_record record, const char *name) {
  if (tally->timing == YOKE_TIMING_OFF)
    return;
  size_t limit = tally->timing == YOKE_TIMING_FULL ? MAX_FULL_RECORDS : MAX_SAMPLED_RECORDS;
  yk_times host = record.times;
  record.times = (yk_times){host.queued - tally->origin, host.submitted - tally->origin,
                            host.started - tally->origin, host.ended - tally->origin};
  yk_device_tally *own = &tally->devices[device];
  uv_mutex_lock(&tally->mutex);
  if (tally->record_count < limit && store_name(own, name, &record.name) &&
      YK_PUSH(own->records, record))
    tally->record_count++;
  else
    tally->dropped_records++;
  uv_mutex_unlock(&tally->mutex);
}
