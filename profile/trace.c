// Chrome's trace event format: a process for each device, and a thread for each of its queues.
#include "profile/profile.h"
#include "profile/timeline.h"
#include "profile/writers.h"

#include <inttypes.h>
#include <jansson.h>

// Takes the event's reference. Events are written one by one, since there may be millions.
static bool write_event(FILE *file, json_t *event, bool is_first) {
  fputs(is_first ? "\n" : ",\n", file);
  bool written = event && json_dumpf(event, file, JSON_COMPACT | JSON_REAL_PRECISION(15)) == 0;
  json_decref(event);
  return written;
}

static json_t *naming(const char *kind, size_t device, int queue, json_t *name) {
  return json_pack("{ss ss si si s{so}}", "ph", "M", "name", kind, "pid", (int)device, "tid", queue,
                   "args", "name", name);
}

static bool write_names(FILE *file, const yk_counters *counters) {
  bool written = true;
  for (size_t device = 0; written && device < yk_counters_places(counters); device++) {
    bool is_host = device >= counters->device_count;
    const char *name = counters->devices[device].totals.name;
    json_t *title = is_host ? json_string(name) : json_sprintf("%zu: %s", device, name);
    written = write_event(file, naming("process_name", device, 0, title), device == 0);
    for (int queue = 0; written && !is_host && queue < YK_QUEUE_COUNT; queue++)
      written = write_event(
          file, naming("thread_name", device, queue, json_string(yk_queue_names[queue])), false);
  }
  return written;
}

static json_t *complete_event(const yk_counters *counters, const yk_span *span) {
  const yk_record *record = span->record;
  const char *name = yk_span_name(counters, span), *kind = yk_span_kind(counters, span);
  return json_pack(
      "{ss ss ss si si sf sf s{sI sI ss sI}}", "ph", "X", "name",
      *name && !record->is_transfer ? name : kind, "cat", record->is_transfer ? "transfer" : "node",
      "pid", (int)span->device, "tid", span->row, "ts", (double)span->started / 1e3, "dur",
      (double)(span->ended - span->started) / 1e3, "args", "run", (json_int_t)record->run, "node",
      record->node == YOKE_NO_NODE ? (json_int_t)-1 : (json_int_t)record->node,
      record->is_transfer ? "buffer" : "kernel", record->is_transfer ? name : kind, "bytes",
      (json_int_t)record->bytes);
}

// Viewers tie an arrow's end to the span around its time, so that lies a nanosecond inside.
static json_t *flow_event(const yk_span *span, bool is_start, const char *kind, size_t id) {
  uint64_t inset = span->ended - span->started > 1;
  uint64_t time = is_start ? span->ended - inset : span->started + inset;
  return json_pack("{ss ss ss sI si si sf ss*}", "ph", is_start ? "s" : "f", "name", kind, "cat",
                   "dependency", "id", (json_int_t)id, "pid", (int)span->device, "tid", span->row,
                   "ts", (double)time / 1e3, "bp", is_start ? NULL : "e");
}

static int compare_serials(const void *left, const void *right) {
  const yk_span *a = left, *b = right;
  return YK_COMPARE(a->record->serial, b->record->serial);
}

static const yk_span *find_span(const yk_spans *spans, uint64_t serial) {
  yk_span key = {.record = &(yk_record){.serial = serial}};
  return bsearch(&key, spans->items, spans->count, sizeof key, compare_serials);
}

// Reorders the spans. An arrow to an operation that has no record is left out.
static bool write_arrows(FILE *file, const yk_counters *counters, yk_spans *spans) {
  qsort(spans->items, spans->count, sizeof(yk_span), compare_serials);
  bool written = true;
  for (size_t i = 0; written && i < counters->arrows.count; i++) {
    const yk_span *from = find_span(spans, counters->arrows.items[i].from);
    const yk_span *to = find_span(spans, counters->arrows.items[i].to);
    if (!from || !to)
      continue;
    const char *kind = from->device == to->device ? "between queues" : "between devices";
    written = write_event(file, flow_event(from, true, kind, i + 1), false) &&
              write_event(file, flow_event(to, false, kind, i + 1), false);
  }
  return written;
}

bool yk_export_trace(FILE *file, const void *profile) {
  const yk_counters *counters = &((const yoke_profile *)profile)->counters;
  fprintf(file, "{\"yoke\":{\"version\":1,\"dropped_records\":%" PRIu64 "},\"traceEvents\":[",
          counters->dropped_records);
  YK_SCOPED_FREE yk_spans spans = {0};
  bool written = yk_spans_create(counters, &spans) && write_names(file, counters);
  for (size_t i = 0; written && i < spans.count; i++)
    written = write_event(file, complete_event(counters, &spans.items[i]), false);
  written = written && write_arrows(file, counters, &spans);
  fputs("\n]}\n", file);
  return written;
}
