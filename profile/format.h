// The bytes of a saved profile, version 1. Every later release must read them, so these structs
// never change: a change is a new version, with structs of its own.
//
// They are in the host's byte order, unaligned and with no padding: the checksum of the rest, the
// stamp, the header, the labels, the arrows, each device's place and the host's. Texts end with
// NUL.
#pragma once

#include "profile/counters.h"

#define YK_SAVED_MAGIC "yoke profile"

enum {
  YK_SAVED_VERSION = 1,
  YK_SAVED_QUEUES = 3,     // In the order of yk_queue_kind.
  YK_SAVED_ACTIVITIES = 10 // In the order of yk_activity.
};

_Static_assert(YK_SAVED_QUEUES == (int)YK_QUEUE_COUNT &&
                   YK_SAVED_ACTIVITIES == (int)YK_ACTIVITY_COUNT,
               "saved profiles need a new version");

// Every version starts with the checksum and this.
typedef struct yk_saved_stamp {
  char magic[sizeof YK_SAVED_MAGIC - 1];
  uint32_t version;
} yk_saved_stamp;

typedef struct yk_saved_header {
  uint64_t timing, origin, observed, dropped_records;
  uint64_t device_count, label_count, arrow_count;
  double path_seconds, path_transfer_seconds, path_host_seconds; // Of the critical path.
  uint64_t path_nodes;
} yk_saved_header;

typedef struct yk_saved_arrow {
  uint64_t from, to;
} yk_saved_arrow;

// A device or the host. Its name, its labels' totals, its records and their names follow.
typedef struct yk_saved_place {
  uint64_t nodes;
  double busy_seconds, transfer_seconds;
  uint64_t bytes_in, bytes_out, peak_bytes, largest_allocation;
  double queue_seconds[YK_SAVED_QUEUES];
  uint64_t activity_times[YK_SAVED_ACTIVITIES];
  uint64_t label_count, record_count, name_bytes;
} yk_saved_place;

typedef struct yk_saved_totals {
  uint64_t nodes, timed_nodes;
  double seconds;
} yk_saved_totals;

typedef struct yk_saved_record {
  uint64_t serial, run;
  uint32_t node;
  uint16_t label;
  uint8_t queue, is_transfer;
  uint64_t name, bytes;
  uint64_t queued, submitted, started, ended;
  uint64_t dimensions, global[3], local[3];
} yk_saved_record;
