// Chrome's trace event format: a process for each device, and a thread for each of its queues.
#include "runtime/export.h"
#include "runtime/profile.h"

#include <inttypes.h>
#include <jansson.h>

static const char *const lane_names[YK_LANE_COUNT] = {"compute", "upload", "download"};

// Takes the event's reference. Events are written one by one, since there may be millions.
static bool write_event(FILE *file, json_t *event, bool is_first) {
  fputs(is_first ? "\n" : ",\n", file);
  bool written = event && json_dumpf(event, file, JSON_COMPACT | JSON_REAL_PRECISION(15)) == 0;
  json_decref(event);
  return written;
}

static json_t *naming(const char *kind, size_t device, int lane, json_t *name) {
  return json_pack("{ss ss si si s{so}}", "ph", "M", "name", kind, "pid", (int)device, "tid", lane,
                   "args", "name", name);
}

static json_t *slice(const yk_tally *tally, size_t device, const yk_record *record) {
  const char *name = tally->devices[device].names.items + record->name;
  const char *kind = !record->is_transfer              ? tally->labels.items[record->label]
                     : record->lane == YK_LANE_COMPUTE ? "repack"
                                                       : lane_names[record->lane];
  return json_pack("{ss ss ss si si sf sf s{sI sI ss sI}}", "ph", "X", "name",
                   *name && !record->is_transfer ? name : kind, "cat",
                   record->is_transfer ? "transfer" : "node", "pid", (int)device, "tid",
                   record->lane, "ts", (double)record->times.started / 1e3, "dur",
                   (double)(record->times.ended - record->times.started) / 1e3, "args", "run",
                   (json_int_t)record->run, "node",
                   record->node == YOKE_NO_NODE ? (json_int_t)-1 : (json_int_t)record->node,
                   record->is_transfer ? "buffer" : "kernel", record->is_transfer ? name : kind,
                   "bytes", (json_int_t)record->bytes);
}

bool yk_export_trace(FILE *file, const void *profile) {
  const yk_tally *tally = &((const yoke_profile *)profile)->tally;
  fprintf(file, "{\"yoke\":{\"version\":1,\"dropped_records\":%" PRIu64 "},\"traceEvents\":[",
          tally->dropped_records);
  bool written = true;
  for (size_t device = 0; written && device <= tally->device_count; device++) {
    const yk_device_tally *own = &tally->devices[device];
    bool is_host = device == tally->device_count;
    json_t *title =
        is_host ? json_string("host") : json_sprintf("%zu: %s", device, own->totals.name);
    written = write_event(file, naming("process_name", device, 0, title), device == 0);
    for (int lane = 0; written && !is_host && lane < YK_LANE_COUNT; lane++)
      written = write_event(
          file, naming("thread_name", device, lane, json_string(lane_names[lane])), false);
    for (size_t i = 0; written && i < own->records.count; i++)
      written = write_event(file, slice(tally, device, &own->records.items[i]), false);
  }
  fputs("\n]}\n", file);
  return written;
}
