// What each device has done: bounded totals, and a bounded list of timed records.
#pragma once

#include "devices/queues.h"

// Totals are kept by kernel name. Names past the limit share the first label.
enum {
  YK_LABEL_OTHER,
  YK_LABEL_HOST,
  YK_MAX_LABELS = 4096
};

typedef struct yk_label_totals {
  uint64_t nodes, timed_nodes;
  double seconds;
} yk_label_totals;

// What a device's compute queue is doing, or why it is doing nothing.
typedef enum yk_activity {
  YK_ACTIVITY_NO_RUN,
  YK_ACTIVITY_WORKING, // It has commands that may start.
  YK_ACTIVITY_BUILDS,
  YK_ACTIVITY_PLANNING,
  YK_ACTIVITY_TRANSFERS,
  YK_ACTIVITY_OTHER_DEVICES,
  YK_ACTIVITY_HOST,
  YK_ACTIVITY_ROOM,
  YK_ACTIVITY_NO_NODES,
  YK_ACTIVITY_LOST,
  YK_ACTIVITY_COUNT
} yk_activity;

// Operations of which each had to follow the one before, and their own time.
typedef struct yk_chain {
  double seconds, transfer_seconds, host_seconds; // The first includes the others.
  uint64_t nodes;
} yk_chain;

// A dependency between two queues, by the serials of its operations.
typedef struct yk_arrow {
  uint64_t from, to;
} yk_arrow;

// One operation that was timed. A node may have several.
typedef struct yk_record {
  uint64_t serial, run;
  yoke_node node; // For a transfer, the node that it was made for.
  uint16_t label;
  uint8_t queue;
  bool is_transfer;
  size_t name;    // Where it starts in the device's `names`; 0 for none.
  yk_times times; // From the counters' origin.
  yk_geometry geometry;
  uint64_t bytes; // Written by a node, or moved.
} yk_record;

typedef struct yk_device_counters {
  yoke_device_totals totals;            // Without the name.
  double queue_seconds[YK_QUEUE_COUNT]; // In transfers.
  yk_activity activity;
  uint64_t activity_times[YK_ACTIVITY_COUNT]; // Until the counters' `observed`.
  YK_ARRAY(yk_label_totals) labels;
  YK_ARRAY(yk_record) records;
  YK_ARRAY(char) names;
} yk_device_counters;

// What was inferred for some launches. It is in no saved profile.
typedef struct yk_remark {
  uint16_t label;
  uint64_t launches;
  char *text; // Of several lines.
} yk_remark;

typedef struct yk_counters {
  yk_chain longest_so_far; // The loop's own; `critical_path` follows it.

  uv_mutex_t mutex; // Guards the rest, which only the loop changes, labels apart.
  yoke_timing timing;
  uint64_t origin, observed;
  yk_chain critical_path;
  YK_ARRAY(yk_arrow) arrows;
  YK_ARRAY(char *) labels;
  yk_table label_by_name;
  YK_ARRAY(yk_remark) remarks;
  yk_table remark_by_key;
  size_t record_count, name_bytes;
  uint64_t dropped_records;
  size_t device_count, host_count; // Only merged counters have several hosts.
  yk_device_counters *devices;     // The hosts follow the last device.
} yk_counters;

static inline size_t yk_counters_places(const yk_counters *counters) {
  return counters->device_count + counters->host_count;
}

// With no devices and one host, and room for `places` of both. `counters` is zeroed. Destroy it
// also when this fails.
yoke_status yk_counters_init(yk_counters *counters, yoke_timing timing, size_t places);

// It may be zeroed.
void yk_counters_destroy(yk_counters *counters);

// A private copy, for reading at leisure, in which the activities are counted up to now.
yoke_status yk_counters_copy(yk_counters *counters, yk_counters *out_copy);
yoke_status yk_counters_label(yk_counters *counters, const char *name, uint16_t *out_label);

// Counts a launch. One that finds no room is left out.
void yk_counters_remark(yk_counters *counters, uint16_t label, const char *text);

// These two also publish the longest chain. False when out of memory.
bool yk_counters_node(yk_counters *counters, size_t device, uint16_t label, double seconds,
                      bool is_timed);
void yk_counters_transfer(yk_counters *counters, size_t device, yk_queue_kind queue, size_t bytes,
                          double seconds);
void yk_counters_usage(yk_counters *counters, size_t device, uint64_t bytes);

// `record` has its times on the host's clock. One that finds no room is counted as dropped.
void yk_counters_record(yk_counters *counters, size_t device, yk_record record, const char *name);
void yk_counters_arrow(yk_counters *counters, yk_arrow arrow);

// Says that no run was in progress from then until now, whatever the devices were thought to do.
void yk_counters_rest(yk_counters *counters, uint64_t start);

// Says what each device does from now on.
void yk_counters_observe(yk_counters *counters, const yk_activity *activities);
