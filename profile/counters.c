#include "profile/counters.h"

#include <string.h>

enum {
  MAX_SAMPLED_RECORDS = 1 << 13,
  MAX_FULL_RECORDS = 1 << 22,
  MAX_NAME_BYTES = 1 << 28
};

yoke_status yk_counters_init(yk_counters *counters, yoke_timing timing, size_t places) {
  uv_mutex_init(&counters->mutex);
  counters->timing = timing;
  counters->origin = counters->observed = uv_hrtime();
  if (!(counters->devices = calloc(places, sizeof *counters->devices)))
    return YK_OUT_OF_MEMORY();
  counters->host_count = 1;
  uint16_t label;
  YK_TRY(yk_counters_label(counters, "(other)", &label));
  return yk_counters_label(counters, "host", &label);
}

void yk_counters_destroy(yk_counters *counters) {
  if (!counters->timing)
    return;
  for (size_t i = 0; counters->devices && i < yk_counters_places(counters); i++) {
    free(counters->devices[i].labels.items);
    free(counters->devices[i].records.items);
    free(counters->devices[i].names.items);
  }
  YK_EACH (label, counters->labels)
    free(*label);
  YK_EACH (remark, counters->remarks)
    free(remark->text);
  free(counters->remarks.items);
  yk_table_clear(&counters->remark_by_key);
  free(counters->labels.items);
  free(counters->arrows.items);
  free(counters->devices);
  yk_table_clear(&counters->label_by_name);
  uv_mutex_destroy(&counters->mutex);
}

static void count_activities(yk_counters *counters) {
  uint64_t now = uv_hrtime();
  for (yk_device_counters *own = counters->devices;
       own < counters->devices + counters->device_count; own++)
    own->activity_times[own->activity] += now - counters->observed;
  counters->observed = now;
}

static bool copy_device(const yk_device_counters *from, yk_device_counters *to) {
  to->totals = from->totals;
  memcpy(to->queue_seconds, from->queue_seconds, sizeof to->queue_seconds);
  memcpy(to->activity_times, from->activity_times, sizeof to->activity_times);
  return YK_APPEND(to->labels, from->labels.items, from->labels.count) &&
         YK_APPEND(to->records, from->records.items, from->records.count) &&
         YK_APPEND(to->names, from->names.items, from->names.count);
}

static bool add_remark(yk_counters *counters, yk_remark own) {
  yk_key key = yk_key_add_text(yk_key_of(&own.label, sizeof own.label), own.text);
  const yk_table_value *known = yk_table_find(&counters->remark_by_key, key);
  size_t count = counters->remarks.count;
  if (known) {
    counters->remarks.items[known->index].launches += own.launches;
    return true;
  }
  if (!YK_RESERVE(counters->remarks, count + 1) || !(own.text = strdup(own.text)))
    return false;
  counters->remarks.items[counters->remarks.count++] = own;
  return yk_table_set(&counters->remark_by_key, key, (yk_table_value){.index = count});
}

void yk_counters_remark(yk_counters *counters, uint16_t label, const char *text) {
  uv_mutex_lock(&counters->mutex);
  add_remark(counters, (yk_remark){label, 1, (char *)text});
  uv_mutex_unlock(&counters->mutex);
}

yoke_status yk_counters_copy(yk_counters *counters, yk_counters *out_copy) {
  YK_TRY(yk_counters_init(out_copy, counters->timing, yk_counters_places(counters)));
  yoke_status status = YOKE_OK;
  uv_mutex_lock(&counters->mutex);
  count_activities(counters);
  out_copy->origin = counters->origin;
  out_copy->observed = counters->observed;
  out_copy->critical_path = counters->critical_path;
  out_copy->device_count = counters->device_count;
  out_copy->record_count = counters->record_count;
  out_copy->dropped_records = counters->dropped_records;
  uint16_t label;
  for (size_t i = 0; status == YOKE_OK && i < counters->labels.count; i++)
    status = yk_counters_label(out_copy, counters->labels.items[i], &label);
  bool has_room = YK_APPEND(out_copy->arrows, counters->arrows.items, counters->arrows.count);
  YK_EACH (remark, counters->remarks)
    has_room = has_room && add_remark(out_copy, *remark);
  for (size_t i = 0; has_room && i < yk_counters_places(counters); i++)
    has_room = copy_device(&counters->devices[i], &out_copy->devices[i]);
  uv_mutex_unlock(&counters->mutex);
  return has_room ? status : YK_OUT_OF_MEMORY();
}

static yoke_status find_label(yk_counters *counters, const char *name, uint16_t *out_label) {
  yk_key key = yk_key_of(name, strlen(name));
  const yk_table_value *known = yk_table_find(&counters->label_by_name, key);
  *out_label = known ? (uint16_t)known->index : YK_LABEL_OTHER;
  if (known || counters->labels.count == YK_MAX_LABELS)
    return YOKE_OK;
  char *copy = strdup(name);
  if (!copy || !YK_RESERVE(counters->labels, counters->labels.count + 1) ||
      !yk_table_set(&counters->label_by_name, key,
                    (yk_table_value){.index = counters->labels.count})) {
    free(copy);
    return YK_OUT_OF_MEMORY();
  }
  *out_label = (uint16_t)counters->labels.count;
  counters->labels.items[counters->labels.count++] = copy;
  return YOKE_OK;
}

yoke_status yk_counters_label(yk_counters *counters, const char *name, uint16_t *out_label) {
  uv_mutex_lock(&counters->mutex);
  yoke_status status = find_label(counters, name, out_label);
  uv_mutex_unlock(&counters->mutex);
  return status;
}

bool yk_counters_node(yk_counters *counters, size_t device, uint16_t label, double seconds,
                      bool is_timed) {
  yk_device_counters *own = &counters->devices[device];
  bool has_room = true, keeps_time = counters->timing != YOKE_TIMING_OFF;
  uv_mutex_lock(&counters->mutex);
  counters->critical_path = counters->longest_so_far;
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
  uv_mutex_unlock(&counters->mutex);
  return has_room;
}

void yk_counters_transfer(yk_counters *counters, size_t device, yk_queue_kind queue, size_t bytes,
                          double seconds) {
  yk_device_counters *own = &counters->devices[device];
  seconds = counters->timing == YOKE_TIMING_OFF ? 0 : seconds;
  uv_mutex_lock(&counters->mutex);
  counters->critical_path = counters->longest_so_far;
  own->queue_seconds[queue] += seconds;
  if (queue != YK_QUEUE_COMPUTE) {
    *(queue == YK_QUEUE_UPLOAD ? &own->totals.bytes_in : &own->totals.bytes_out) += bytes;
    own->totals.transfer_seconds += seconds;
  }
  uv_mutex_unlock(&counters->mutex);
}

void yk_counters_usage(yk_counters *counters, size_t device, uint64_t bytes) {
  yoke_device_totals *totals = &counters->devices[device].totals;
  uv_mutex_lock(&counters->mutex);
  totals->peak_bytes = YK_MAX(totals->peak_bytes, bytes);
  uv_mutex_unlock(&counters->mutex);
}

static bool store_name(yk_counters *counters, yk_device_counters *own, const char *name,
                       size_t *out_start) {
  if (!own->names.count && !YK_PUSH(own->names, '\0'))
    return false;
  size_t bytes = *name ? strlen(name) + 1 : 0;
  *out_start = bytes ? own->names.count : 0;
  counters->name_bytes += bytes;
  return counters->name_bytes <= MAX_NAME_BYTES && YK_APPEND(own->names, name, bytes);
}

static size_t record_limit(const yk_counters *counters) {
  return counters->timing == YOKE_TIMING_FULL ? MAX_FULL_RECORDS : MAX_SAMPLED_RECORDS;
}

void yk_counters_record(yk_counters *counters, size_t device, yk_record record, const char *name) {
  if (counters->timing == YOKE_TIMING_OFF)
    return;
  yk_times host = record.times;
  record.times = (yk_times){host.queued - counters->origin, host.submitted - counters->origin,
                            host.started - counters->origin, host.ended - counters->origin};
  yk_device_counters *own = &counters->devices[device];
  uv_mutex_lock(&counters->mutex);
  if (counters->record_count < record_limit(counters) &&
      store_name(counters, own, name, &record.name) && YK_PUSH(own->records, record))
    counters->record_count++;
  else
    counters->dropped_records++;
  uv_mutex_unlock(&counters->mutex);
}

void yk_counters_arrow(yk_counters *counters, yk_arrow arrow) {
  if (counters->timing != YOKE_TIMING_FULL)
    return;
  uv_mutex_lock(&counters->mutex);
  if (counters->arrows.count == MAX_FULL_RECORDS || !YK_PUSH(counters->arrows, arrow))
    counters->dropped_records++;
  uv_mutex_unlock(&counters->mutex);
}

void yk_counters_rest(yk_counters *counters, uint64_t start) {
  uv_mutex_lock(&counters->mutex);
  start = YK_MAX(start, counters->observed);
  count_activities(counters);
  uint64_t length = counters->observed - YK_MIN(start, counters->observed);
  for (yk_device_counters *own = counters->devices;
       own < counters->devices + counters->device_count; own++) {
    own->activity_times[own->activity] -= length;
    own->activity_times[YK_ACTIVITY_NO_RUN] += length;
  }
  uv_mutex_unlock(&counters->mutex);
}

void yk_counters_observe(yk_counters *counters, const yk_activity *activities) {
  bool has_changed = false;
  for (size_t i = 0; i < counters->device_count; i++)
    has_changed |= counters->devices[i].activity != activities[i];
  if (!has_changed)
    return;
  uv_mutex_lock(&counters->mutex);
  counters->critical_path = counters->longest_so_far;
  count_activities(counters);
  for (size_t i = 0; i < counters->device_count; i++)
    counters->devices[i].activity = activities[i];
  uv_mutex_unlock(&counters->mutex);
}
