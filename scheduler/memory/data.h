// The state of scheduler/memory/: each buffer's data and replicas, and each device's pool.
#pragma once

#include "base/accesses.h"
#include "base/tuning.h"
#include "profile/counters.h"
#include "scheduler/plan/fit.h"
#include "scheduler/plan/request.h"

// Storage for part of a buffer. Replicas may overlap, also on one device; each is valid or stale by
// itself.
typedef struct yk_replica {
  const struct yk_storage_kind *kind;
  // The replica whose validity this one has: the host copy for a view, and otherwise itself.
  struct yk_replica *place;
  struct yk_data *data;
  int device;
  yoke_region region;    // One row, unless it is packed.
  yoke_region addresses; // That a view takes.
  yk_storage *storage;
  size_t users; // Operations.
  yk_item item; // Among the pool's copies, or its leaving ones.
  struct {
    const void *sequence; // That used it last, if that overflows the device,
    uint64_t job;
    size_t position; // and where in that job's order it is needed again.
  } next_use;
  bool is_leaving; // It has been chosen for eviction, and what only it has is being written back.
  bool is_proven;  // The driver has used it, so its memory exists.
  uint64_t barred_through; // Jobs up to this serial may not use it: the driver refused it.
} yk_replica;

// How the maps of validity name a place.
static inline yk_mark yk_place_mark(yk_replica *place) {
  return (yk_mark){.place = place, .serial = (uint64_t)(place->device + 1)};
}

// A buffer's replicas on one device.
typedef struct yk_replica_set {
  YK_ARRAY(yk_replica *) replicas; // By offset.
  yk_replica *whole[2];            // The copy, and the view, that cover the buffer.
  size_t longest;
  size_t copied_bytes; // In all its copies.
  bool has_no_views;   // The driver refused one, or it would overlap another.
  float share;         // Of the latest split launch that was spread over devices.
} yk_replica_set;

// A run that changed nothing, and so left bytes unwritten.
typedef struct yk_refusal {
  yk_refcount refcount;
  uint64_t serial;             // Of its job.
  _Atomic uint64_t told_after; // The latest job's serial when the application was told, if ever.
  yk_error cause;
  uint64_t overwriter; // This and the next are scratch for the loop.
  bool is_marked;
} yk_refusal;

typedef struct yk_data {
  // Any thread may read these.
  yk_refcount refcount;
  struct yk_memory *memory;
  char *name; // "buffer 'x'", for messages.
  char *bytes;
  size_t size;
  yoke_image image;       // Its type is YOKE_IMAGE_NONE for other buffers.
  uint64_t image_devices; // Those that have its format and size.
  bool is_wrapped, is_temporary, is_pageable;
  atomic_bool is_withdrawn; // The application has its memory back.
  bool needs_copies;        // No device may work on its host copy in place.
  yk_item wrap_item;        // This and the next four are for wraps.c.
  atomic_bool is_listed, is_exclusive;
  bool is_written;
  atomic_size_t loans;
  yk_pinned *pinned;
  int pinned_device;

  // The loop's own.
  yk_task disposal;
  yk_replica host;
  yk_region_map valid; // Where each byte is valid now, by the operations that have retired.
  yk_region_map
      scoreboard; // Where it will be once all that are issued have. With no place it is lost.
  // Those of the operations in flight. A write or a transfer has as its kind the device that it
  // fills.
  yk_accesses accesses;
  uint64_t id;      // No other data has had it.
  uint64_t version; // The serial of the operation that last wrote it, or 0.
  void *writer;     // Scratch for steps/infer.c and fusion/fuser.c.
  bool is_cut;      // The latest launch to use it was a piece, which had only some of it.
  bool was_viewed;  // A device has worked on its host copy in place.
  bool host_wrote;  // Since the last launch that used it was planned.
  yk_error loss;    // Why bytes were last lost,
  uint64_t loss_job;
  size_t spare_pieces; // That fetches have met since it was last gathered: see gather.c.
  uint64_t rewound;
  size_t transfers;  // In flight. An eviction makes them without holding a reference,
  bool is_abandoned; // so the last reference may have gone.

  // The order of its jobs, which the engine keeps. The maps are zeroed until they are needed.
  yk_list queue;           // Of the jobs that have yet to issue all their nodes.
  yk_region_map unwritten; // A mark's owner is one of `refusals`.
  YK_ARRAY(yk_refusal *) refusals;
  yk_region_map postponed;
  size_t postponed_jobs; // That have not ended.

  // Its latest launches, which the engine keeps where there is a choice of devices.
  yk_mark last_launch;
  uint8_t last_device;           // One more than its index.
  uint64_t last_use, last_write; // The serials of their jobs,
  uint64_t last_whole_use;       // as is this, of one that needs much of it and will not be cut.
  uint64_t last_end;             // When the last job ended that later ones had to wait for.
  struct {
    uint64_t sequence, position, capture;
    uint32_t arg, slot;
  } in_stream; // See period.c and capture.c.

  yk_replica_set sets[]; // By device.
} yk_data;

// One region that a node reads or writes.
typedef struct yk_access {
  yk_data *data;
  yoke_region region;
  yoke_mode mode;
  yk_replica *place;
} yk_access;

// One command's worth of bytes, between two places.
typedef struct yk_transfer {
  yk_data *data;
  yoke_region region;
  yk_replica *from, *to;
  bool is_staged; // The host's end is a slot of the device's staging.
} yk_transfer;

// An operation in flight that puts bytes in a memory.
typedef struct yk_fill {
  yk_mark mark;
  yoke_region region;
} yk_fill;

typedef YK_ARRAY(yk_fill) yk_fills;

// One device's memory.
typedef struct yk_pool {
  // The most that its copies may take, and what limits that: see capacity.c.
  uint64_t capacity, capacity_bound, capacity_through, capacity_expiry;
  bool is_shrinking; // Nothing is bound until yk_capacity_settle.
  yk_error last_refusal;
  uint64_t used_bytes, leaving_bytes;
  yk_list copies;  // The replicas in its own memory that are to stay, the longest idle first.
  yk_list leaving; // The others, the idle ones first.
  size_t busy_replicas;
  bool is_short;                         // A node waits for one to fall idle.
  YK_ARRAY(yk_storage *) spare_storages; // Of former copies, until new ones have had their pick.
  size_t freed_size;                     // Of the latest copy of a buffer that was released.
  void *views;                           // A tree, by their addresses.
} yk_pool;

typedef struct yk_pages {
  char *bytes;
  size_t size;
} yk_pages;

// See pages.h.
typedef struct yk_spare_pages {
  uv_mutex_t mutex;
  yk_pages items[YK_SPARE_MAPPINGS]; // The oldest first.
  atomic_size_t count;
} yk_spare_pages;

typedef struct yk_memory {
  yk_machine *machine;
  yk_loop *loop;
  yk_counters *counters;
  yk_pool pools[YOKE_MAX_DEVICES];
  yk_spare_pages spare_pages;
  unsigned capacity_changes;
  uint64_t oldest_serial; // No operation up to this one is in flight.
  // Those that have been decided on, in order. The caller takes them, and ends each.
  YK_ARRAY(yk_transfer) transfers;
  // A size was needed again after its release, so released storage is kept. Any thread may read it.
  atomic_bool recycles;
  bool is_broken;                         // An eviction ran out of host memory.
  YK_ARRAY(struct yk_shortage) shortages; // This and the next are scratch for fetch.c.
  yk_fills fills;
} yk_memory;

// An access's mark has the serial of its operation, and as its owner the address of that serial,
// which is zeroed when the operation retires. A transfer's also has a place.
static inline bool yk_mark_is_in_flight(const yk_memory *memory, const yk_mark *mark) {
  return mark->serial > memory->oldest_serial && *(const uint64_t *)mark->owner == mark->serial;
}
