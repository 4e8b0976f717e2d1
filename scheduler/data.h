// A buffer's bytes: their home in host memory, their replicas on devices, and where they are valid.
#ifndef YOKE_SCHEDULER_DATA_H
#define YOKE_SCHEDULER_DATA_H

#include "base/accesses.h"
#include "base/region_map.h"
#include "scheduler/state.h"

enum {
  YK_VECTOR_ALIGNMENT = 128 // That of double16.
};

// Storage for part of a buffer. Replicas may overlap, also on one device; each is valid or stale by
// itself.
typedef struct yk_replica {
  // The replica whose validity this one has: the home for a view of host memory, otherwise itself.
  struct yk_replica *place;
  struct yk_data *data;
  int device;
  yoke_region region;    // One row, unless it is a packed copy.
  yoke_region addresses; // That a view takes.
  size_t lead;           // Bytes of storage before the region.
  yk_storage *storage;
  size_t users; // Operations.
  yk_item item; // Among the device's copies, its leaving ones, or the removed.
  struct {
    const void *history; // Of the graph that used it last, if that overflows the device,
    uint64_t job;
    size_t position; // and where in that job's order it is needed again.
  } next_use;
  bool is_leaving; // It has been chosen for eviction, and what only it has is being written home.
  bool is_proven;  // The driver has used it, so its memory exists.
  uint64_t barred_through; // Jobs up to this serial may not use it: the driver refused it.
} yk_replica;

typedef struct yk_holdings {
  YK_ARRAY(yk_replica *) replicas; // By offset.
  yk_replica *whole[2];            // The copy, and the view, that cover the buffer.
  size_t longest;
  size_t copied_bytes; // In all its copies.
  bool has_no_views;   // The driver refused one, or it would overlap another.
  float share;         // Of the latest split launch that was spread over devices.
} yk_holdings;

// A run that changed nothing: see refusal.h.
typedef struct yk_refusal {
  yk_refcount refcount;
  uint64_t serial;             // Of its job.
  _Atomic uint64_t told_after; // The latest job's serial when the application was told, if ever.
  yk_error cause;
  uint64_t overwriter; // This and the next are scratch for the loop.
  bool is_marked;
} yk_refusal;

// From any thread. It accepts NULL.
void yk_refusal_release(yk_refusal *refusal);

typedef struct yk_data {
  // Any thread may read these.
  yk_refcount refcount;
  yk_scheduler *scheduler;
  char *name; // "buffer 'x'", for messages.
  char *bytes;
  size_t size;
  bool is_wrapped, is_temporary;
  atomic_bool is_withdrawn; // The application has its memory back.
  bool needs_copies;        // No device may work on its home in place.
  yk_item wrap_item;        // This and the next are for the runtime's list of wrapped memory.
  atomic_bool is_written;
  yk_pinned *pinned;
  int pinned_device;

  // The loop's own.
  yk_task disposal;
  yk_replica home;
  // Where each byte is valid now, by the operations that have retired: a mark for each place.
  yk_region_map ledger;
  // Where it will be once all issued operations have. Bytes with no place are lost.
  yk_region_map scoreboard;
  // Those of the operations in flight. A write or a transfer has as its kind the device that it
  // fills, or YK_ON_HOST.
  yk_accesses accesses;
  // These two are zeroed until they are needed.
  yk_region_map unwritten; // A mark's owner is one of `refusals`.
  yk_region_map postponed; // See admission.c.
  YK_ARRAY(yk_refusal *) refusals;
  size_t postponed_jobs; // That have not ended.
  yk_list queue;         // Of the jobs that have yet to issue all their nodes.
  bool host_wrote;       // Since the last launch that used it was planned.
  yk_error loss;         // Why bytes were last lost,
  uint64_t loss_job;
  uint64_t rewound;
  size_t transfers;       // In flight. An eviction makes them without holding a reference,
  bool is_abandoned;      // so the last reference may have gone.
  yk_holdings holdings[]; // By device.
} yk_data;

// From any thread. With NULL `memory` it allocates zeros.
yoke_status yk_data_create(yk_scheduler *scheduler, void *memory, size_t size,
                           const yoke_buffer_options *options, yk_data **out_data);
void yk_data_release(yk_data *data);

// For the loop, when one of its `transfers` is over.
void yk_data_end_transfer(yk_data *data);

void yk_data_forget_refusals(yk_data *data);

// Fails if the data has been withdrawn.
yoke_status yk_data_check_present(const yk_data *data);

// Visitors that add the place given as their context to the marks, or take it off them.
yk_region_visitor yk_marks_add_place, yk_marks_remove_place;

// Whether the mark is a place that can be read.
static inline bool yk_mark_is_copy(const yk_scheduler *scheduler, const yk_mark *mark) {
  const yk_replica *place = mark->place;
  return place && (place->device == YK_ON_HOST || !scheduler->stations[place->device].is_lost);
}

#endif
