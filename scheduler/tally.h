// What each device has done: bounded totals, and a bounded list of timed records.
#ifndef YOKE_SCHEDULER_TALLY_H
#define YOKE_SCHEDULER_TALLY_H

#include "devices/lanes.h"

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

typedef struct yk_record {
  uint64_t run;
  yoke_node node; // For a transfer, the node that it was made for.
  uint16_t label;
  uint8_t lane;
  bool is_transfer;
  size_t name;    // Where it starts in the device's `names`; 0 for none.
  yk_times times; // From the tally's origin.
  yk_geometry geometry;
  uint64_t bytes; // Written by a node, or moved.
} yk_record;

typedef struct yk_device_tally {
  yoke_device_totals totals; // Without the name.
  YK_ARRAY(yk_label_totals) labels;
  YK_ARRAY(yk_record) records;
  YK_ARRAY(char) names;
} yk_device_tally;

typedef struct yk_tally {
  uv_mutex_t mutex; // Guards the rest, which only the loop changes, labels apart.
  yoke_timing timing;
  uint64_t origin;
  YK_ARRAY(char *) labels;
  yk_table label_by_name;
  size_t record_count;
  uint64_t dropped_records;
  size_t device_count;
  yk_device_tally devices[YOKE_MAX_DEVICES + 1]; // The host follows the last device.
} yk_tally;

// `tally` is zeroed. Destroy it also when this fails.
yoke_status yk_tally_init(yk_tally *tally, yoke_timing timing);
void yk_tally_destroy(yk_tally *tally);

// A private copy, for reading at leisure.
yoke_status yk_tally_copy(yk_tally *tally, yk_tally *out_copy);
yoke_status yk_tally_label(yk_tally *tally, const char *name, uint16_t *out_label);

// False when out of memory.
bool yk_tally_node(yk_tally *tally, size_t device, uint16_t label, double seconds, bool is_timed);
void yk_tally_transfer(yk_tally *tally, size_t device, yk_lane lane, size_t bytes, double seconds);
void yk_tally_usage(yk_tally *tally, size_t device, uint64_t bytes);

// `record` has its times on the host's clock. One that finds no room is counted as dropped.
void yk_tally_record(yk_tally *tally, size_t device, yk_record record, const char *name);

#endif
