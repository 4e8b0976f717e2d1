// One profile from the saved ones of several processes.
#include "base/checks.h"
#include "base/text.h"
#include "profile/format.h"
#include "profile/profile.h"

enum {
  SERIAL_BITS = 47 // The part's number goes above these.
};

// One part, as it is read.
typedef struct reader {
  yoke_profile_part part; // Its bytes are those that are left.
  yk_saved_header header;
  uint64_t origin, first_serial; // In the merged counters.
  YK_ARRAY(uint16_t) labels;     // Likewise.
} reader;

static yoke_status damaged(void) {
  return YK_FAIL(YOKE_ERROR_INVALID, "it is damaged, or not a saved profile");
}

// NULL if there are not that many. They need not be aligned.
static const char *take(reader *in, uint64_t count, size_t size) {
  const char *bytes = in->part.bytes;
  if (!bytes || count > in->part.size / size)
    return NULL;
  in->part.bytes = bytes + count * size;
  in->part.size -= count * size;
  return bytes;
}

static yoke_status take_struct(reader *in, void *out_struct, size_t size) {
  const char *bytes = take(in, 1, size);
  if (!bytes)
    return damaged();
  memcpy(out_struct, bytes, size);
  return YOKE_OK;
}

static const char *take_text(reader *in) {
  return take(in, strnlen(in->part.bytes, in->part.size) + 1, 1);
}

static yoke_status check_stamp(reader *in) {
  yk_key stated;
  YK_TRY(take_struct(in, &stated, sizeof stated));
  yk_key checksum = yk_key_of(in->part.bytes, in->part.size);
  yk_saved_stamp stamp;
  YK_TRY(take_struct(in, &stamp, sizeof stamp));
  if (stated.low != checksum.low || stated.high != checksum.high ||
      memcmp(stamp.magic, YK_SAVED_MAGIC, sizeof stamp.magic) != 0)
    return damaged();
  if (stamp.version != YK_SAVED_VERSION)
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "its format has version %u, which needs a later yoke than " YOKE_VERSION,
                   stamp.version);
  return YOKE_OK;
}

static yoke_status open_part(const yoke_profile_part *parts, size_t index, reader *in) {
  YK_TRY(YK_READ_SIZED_ITEM(&in->part, parts, index, clock_offset));
  if (in->part.label)
    YK_TRY(yk_check_name(in->part.label));
  YK_TRY(check_stamp(in));
  const yk_saved_header *own = &in->header;
  YK_TRY(take_struct(in, &in->header, sizeof in->header));
  in->origin = own->origin + (uint64_t)in->part.clock_offset;
  bool is_sound = own->timing >= YOKE_TIMING_OFF && own->timing <= YOKE_TIMING_FULL &&
                  own->device_count <= YOKE_MAX_DEVICES;
  return is_sound ? YOKE_OK : damaged();
}

static yoke_status read_label_totals(reader *in, uint64_t count, yk_device_counters *own) {
  if (count > in->labels.count)
    return damaged();
  for (size_t i = 0; i < count; i++) {
    yk_saved_totals saved;
    YK_TRY(take_struct(in, &saved, sizeof saved));
    while (own->labels.count <= in->labels.items[i])
      if (!YK_PUSH(own->labels, (yk_label_totals){0}))
        return YK_OUT_OF_MEMORY();
    yk_label_totals *sum = &own->labels.items[in->labels.items[i]];
    *sum = (yk_label_totals){sum->nodes + saved.nodes, sum->timed_nodes + saved.timed_nodes,
                             sum->seconds + saved.seconds};
  }
  return YOKE_OK;
}

static yk_record restore_record(const reader *in, const yk_saved_record *saved, uint64_t shift) {
  yk_record record = {.serial = saved->serial + in->first_serial,
                      .run = saved->run,
                      .node = saved->node,
                      .label = in->labels.items[saved->label],
                      .queue = saved->queue,
                      .is_transfer = saved->is_transfer,
                      .name = saved->name,
                      .times = {saved->queued + shift, saved->submitted + shift,
                                saved->started + shift, saved->ended + shift},
                      .geometry.dimensions = (cl_uint)saved->dimensions,
                      .bytes = saved->bytes};
  for (size_t i = 0; i < saved->dimensions; i++) {
    record.geometry.global[i] = saved->global[i];
    record.geometry.local[i] = saved->local[i];
  }
  return record;
}

static yoke_status read_records(reader *in, const yk_saved_place *saved, uint64_t shift,
                                yk_device_counters *own) {
  for (size_t i = 0; i < saved->record_count; i++) {
    yk_saved_record record;
    YK_TRY(take_struct(in, &record, sizeof record));
    if (record.label >= in->labels.count || record.queue >= YK_SAVED_QUEUES ||
        record.name >= saved->name_bytes || record.dimensions > 3 || record.ended < record.started)
      return damaged();
    if (!YK_PUSH(own->records, restore_record(in, &record, shift)))
      return YK_OUT_OF_MEMORY();
  }
  const char *names = take(in, saved->name_bytes, 1);
  if (!names || (saved->name_bytes && names[saved->name_bytes - 1]))
    return damaged();
  return YK_APPEND(own->names, names, saved->name_bytes) ? YOKE_OK : YK_OUT_OF_MEMORY();
}

static yoke_status read_place(reader *in, yk_counters *counters, yk_device_counters *own) {
  yk_saved_place saved;
  YK_TRY(take_struct(in, &saved, sizeof saved));
  const char *name = take_text(in), *label = in->part.label;
  if (!name)
    return damaged();
  yk_text title = {0};
  yk_text_add(&title, "%s%s%s", label ? label : "", label ? ": " : "", name);
  own->totals = (yoke_device_totals){.name = title.bytes.items,
                                     .nodes = saved.nodes,
                                     .busy_seconds = saved.busy_seconds,
                                     .transfer_seconds = saved.transfer_seconds,
                                     .bytes_in = saved.bytes_in,
                                     .bytes_out = saved.bytes_out,
                                     .peak_bytes = saved.peak_bytes,
                                     .largest_allocation = saved.largest_allocation};
  if (title.failed)
    return YK_OUT_OF_MEMORY();
  memcpy(own->queue_seconds, saved.queue_seconds, sizeof saved.queue_seconds);
  memcpy(own->activity_times, saved.activity_times, sizeof saved.activity_times);
  YK_TRY(read_label_totals(in, saved.label_count, own));
  YK_TRY(read_records(in, &saved, in->origin - counters->origin, own));
  counters->record_count += own->records.count;
  return YOKE_OK;
}

static yoke_status read_part(reader *in, yk_counters *counters, size_t first_device, size_t host) {
  for (size_t i = 0; i < in->header.label_count; i++) {
    const char *name = take_text(in);
    uint16_t label;
    YK_TRY(name ? yk_counters_label(counters, name, &label) : damaged());
    if (!YK_PUSH(in->labels, label))
      return YK_OUT_OF_MEMORY();
  }
  for (size_t i = 0; i < in->header.arrow_count; i++) {
    yk_saved_arrow saved;
    YK_TRY(take_struct(in, &saved, sizeof saved));
    yk_arrow arrow = {saved.from + in->first_serial, saved.to + in->first_serial};
    if (!YK_PUSH(counters->arrows, arrow))
      return YK_OUT_OF_MEMORY();
  }
  for (size_t i = 0; i < in->header.device_count; i++)
    YK_TRY(read_place(in, counters, &counters->devices[first_device + i]));
  return read_place(in, counters, &counters->devices[host]);
}

// Times are compared by their differences, since an offset may take one below zero.
static void add_header(yk_counters *counters, const reader *in, bool is_first) {
  const yk_saved_header *own = &in->header;
  uint64_t end = in->origin + (own->observed - own->origin);
  if (is_first || (int64_t)(in->origin - counters->origin) < 0)
    counters->origin = in->origin;
  if (is_first || (int64_t)(end - counters->observed) > 0)
    counters->observed = end;
  if (own->path_seconds > counters->critical_path.seconds)
    counters->critical_path = (yk_chain){own->path_seconds, own->path_transfer_seconds,
                                         own->path_host_seconds, own->path_nodes};
  counters->timing = YK_MIN(counters->timing, (yoke_timing)own->timing);
  counters->dropped_records += own->dropped_records;
}

static yoke_status in_part(size_t index, yoke_status status) {
  return status == YOKE_OK ? status : YK_FAIL(status, "part %zu: %s", index, yoke_last_error());
}

static yoke_status merge(const yoke_profile_part *parts, reader *readers, size_t count,
                         yk_counters *counters) {
  size_t device_count = 0;
  for (size_t i = 0; i < count; i++) {
    YK_TRY(in_part(i, open_part(parts, i, &readers[i])));
    readers[i].first_serial = (uint64_t)i << SERIAL_BITS;
    device_count += readers[i].header.device_count;
  }
  YK_TRY(yk_counters_init(counters, YOKE_TIMING_FULL, device_count + count));
  counters->device_count = device_count;
  counters->host_count = count;
  for (size_t i = 0; i < count; i++)
    add_header(counters, &readers[i], i == 0);
  for (size_t i = 0, device = 0; i < count; device += readers[i++].header.device_count)
    YK_TRY(in_part(i, read_part(&readers[i], counters, device, device_count + i)));
  return YOKE_OK;
}

yoke_status yoke_profile_merge(const yoke_profile_part *parts, size_t count,
                               yoke_profile **out_profile) {
  YK_CLEAR_OUT(out_profile);
  if (!parts || count == 0 || count > YOKE_MAX_PROFILE_PARTS)
    return YK_FAIL(YOKE_ERROR_INVALID, "a profile is merged from 1 to %u parts",
                   YOKE_MAX_PROFILE_PARTS);
  yoke_profile *profile = calloc(1, sizeof *profile);
  reader *readers = calloc(count, sizeof *readers);
  yoke_status status =
      profile && readers ? merge(parts, readers, count, &profile->counters) : YK_OUT_OF_MEMORY();
  for (size_t i = 0; readers && i < count; i++)
    free(readers[i].labels.items);
  free(readers);
  return yk_profile_complete(profile, status, out_profile);
}
