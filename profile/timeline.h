// A profile's records on one timeline, for the formats that list or draw them.
#pragma once

#include "profile/counters.h"

// Host functions that run side by side get a row each, up to this many.
enum {
  YK_HOST_ROWS = 256
};

// The spans of one row never overlap.
typedef struct yk_span {
  const yk_record *record;
  uint64_t started, ended;
  uint32_t device; // As in the counters.
  uint8_t row;     // On a device, the queue.
} yk_span;

typedef YK_ARRAY(yk_span) yk_spans;

extern const char *const yk_queue_names[YK_QUEUE_COUNT];

// In the order of their starts. `out_spans` is zeroed; free its items. False when out of memory.
bool yk_spans_create(const yk_counters *counters, yk_spans *out_spans);

// The kernel's name, or the kind of transfer.
const char *yk_span_kind(const yk_counters *counters, const yk_span *span);

// The name of the node, or of a transfer's buffer. It may be empty.
static inline const char *yk_span_name(const yk_counters *counters, const yk_span *span) {
  return counters->devices[span->device].names.items + span->record->name;
}
