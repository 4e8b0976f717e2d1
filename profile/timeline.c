#include "profile/timeline.h"

const char *const yk_queue_names[YK_QUEUE_COUNT] = {"compute", "upload", "download"};

static int compare_starts(const void *left, const void *right) {
  const yk_span *a = left, *b = right;
  return a->started != b->started ? YK_COMPARE(a->started, b->started)
                                  : YK_COMPARE(a->record->serial, b->record->serial);
}

static uint8_t free_row(yk_span *const *latest, uint64_t started) {
  uint8_t row = 0;
  while (row < YK_HOST_ROWS - 1 && latest[row] && latest[row]->ended > started)
    row++;
  return row;
}

// Each event's times are anchored on the host's clock by themselves, so neighbours in a queue can
// seem to overlap. Viewers drop such spans, so the earlier one is cut short.
static bool separate(yk_spans *spans, const yk_counters *counters) {
  yk_span *(*latest)[YK_HOST_ROWS] = calloc(yk_counters_places(counters) + 1, sizeof *latest);
  if (!latest)
    return false;
  YK_EACH (span, *spans) {
    if (span->device >= counters->device_count)
      span->row = free_row(latest[span->device], span->started);
    yk_span **before = &latest[span->device][span->row];
    if (*before)
      (*before)->ended = YK_MIN((*before)->ended, span->started);
    *before = span;
  }
  free(latest);
  return true;
}

bool yk_spans_create(const yk_counters *counters, yk_spans *out_spans) {
  if (!YK_RESERVE(*out_spans, counters->record_count + 1))
    return false;
  for (size_t device = 0; device < yk_counters_places(counters); device++)
    YK_EACH (record, counters->devices[device].records)
      out_spans->items[out_spans->count++] = (yk_span){
          record, record->times.started, record->times.ended, (uint32_t)device, record->queue};
  qsort(out_spans->items, out_spans->count, sizeof(yk_span), compare_starts);
  return separate(out_spans, counters);
}

const char *yk_span_kind(const yk_counters *counters, const yk_span *span) {
  const yk_record *record = span->record;
  if (!record->is_transfer)
    return counters->labels.items[record->label];
  return record->queue == YK_QUEUE_COMPUTE ? "repack" : yk_queue_names[record->queue];
}
