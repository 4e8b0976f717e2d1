// A profile as bytes.
#include "profile/format.h"
#include "profile/profile.h"

// With no bytes it only counts.
typedef struct writer {
  char *bytes;
  size_t size;
} writer;

static void put(writer *out, const void *bytes, size_t size) {
  if (out->bytes && size)
    memcpy(out->bytes + out->size, bytes, size);
  out->size += size;
}

#define PUT(out, type, ...) put(out, &(type){__VA_ARGS__}, sizeof(type))

static void put_record(writer *out, const yk_record *own) {
  yk_saved_record saved = {.serial = own->serial,
                           .run = own->run,
                           .node = own->node,
                           .label = own->label,
                           .queue = own->queue,
                           .is_transfer = own->is_transfer,
                           .name = own->name,
                           .bytes = own->bytes,
                           .queued = own->times.queued,
                           .submitted = own->times.submitted,
                           .started = own->times.started,
                           .ended = own->times.ended,
                           .dimensions = own->geometry.dimensions};
  for (size_t i = 0; i < saved.dimensions; i++) {
    saved.global[i] = own->geometry.global[i];
    saved.local[i] = own->geometry.local[i];
  }
  put(out, &saved, sizeof saved);
}

static void put_place(writer *out, const yk_device_counters *own) {
  yk_saved_place saved = {.nodes = own->totals.nodes,
                          .busy_seconds = own->totals.busy_seconds,
                          .transfer_seconds = own->totals.transfer_seconds,
                          .bytes_in = own->totals.bytes_in,
                          .bytes_out = own->totals.bytes_out,
                          .peak_bytes = own->totals.peak_bytes,
                          .largest_allocation = own->totals.largest_allocation,
                          .label_count = own->labels.count,
                          .record_count = own->records.count,
                          .name_bytes = own->names.count};
  memcpy(saved.queue_seconds, own->queue_seconds, sizeof saved.queue_seconds);
  memcpy(saved.activity_times, own->activity_times, sizeof saved.activity_times);
  put(out, &saved, sizeof saved);
  put(out, own->totals.name, strlen(own->totals.name) + 1);
  YK_EACH (label, own->labels)
    PUT(out, yk_saved_totals, label->nodes, label->timed_nodes, label->seconds);
  YK_EACH (record, own->records)
    put_record(out, record);
  put(out, own->names.items, own->names.count);
}

static void put_counters(writer *out, const yk_counters *counters) {
  const yk_chain *path = &counters->critical_path;
  out->size = sizeof(yk_key);
  PUT(out, yk_saved_stamp, YK_SAVED_MAGIC, YK_SAVED_VERSION);
  PUT(out, yk_saved_header, counters->timing, counters->origin, counters->observed,
      counters->dropped_records, counters->device_count, counters->labels.count,
      counters->arrows.count, path->seconds, path->transfer_seconds, path->host_seconds,
      path->nodes);
  YK_EACH (label, counters->labels)
    put(out, *label, strlen(*label) + 1);
  YK_EACH (arrow, counters->arrows)
    PUT(out, yk_saved_arrow, arrow->from, arrow->to);
  for (size_t i = 0; i < yk_counters_places(counters); i++)
    put_place(out, &counters->devices[i]);
}

yoke_status yoke_profile_save(const yoke_profile *profile, void *out_bytes, size_t capacity,
                              size_t *out_size) {
  if (!profile)
    return YK_NULL_HANDLE("the profile");
  if (!out_size || profile->counters.host_count > 1)
    return YK_FAIL(YOKE_ERROR_INVALID,
                   out_size ? "a profile of several parts cannot be saved" : "out_size is NULL");
  writer out = {0};
  put_counters(&out, &profile->counters);
  *out_size = out.size;
  if (!out_bytes || out.size > capacity)
    return YOKE_OK;
  out.bytes = out_bytes;
  put_counters(&out, &profile->counters);
  yk_key checksum = yk_key_of(out.bytes + sizeof checksum, out.size - sizeof checksum);
  memcpy(out_bytes, &checksum, sizeof checksum);
  return YOKE_OK;
}
