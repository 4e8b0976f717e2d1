// scheduler/memory/ knows where each byte of a buffer is valid, gives arguments their storage, and
// decides what to transfer and to evict. It runs nothing, and knows jobs only by their serials: the
// engine asks, and turns the answers into operations.
//
// It is for the loop, unless a comment says otherwise. Those that return bool give false when out
// of memory.
#pragma once

#include "scheduler/memory/data.h"

// ---- Buffers (buffer.c)

// `memory` is zeroed, and stopping accepts that too.
void yk_memory_start(yk_memory *memory, yk_machine *machine, yk_loop *loop, yk_counters *counters);
void yk_memory_stop(yk_memory *memory);

static inline bool yk_memory_keeps_spares(const yk_memory *memory) {
  return memory->recycles || memory->spare_pages.count;
}

// Frees the storage that was kept for reuse. Call it a while after the above becomes true.
void yk_memory_trim(yk_memory *memory);

// From any thread. With NULL `bytes` it allocates zeros. The release accepts NULL.
yoke_status yk_data_create(yk_memory *memory, void *bytes, size_t size,
                           const yoke_buffer_options *options, yk_data **out_data);
void yk_data_release(yk_data *data);
void yk_refusal_release(yk_refusal *refusal);

// From any thread: fails if the data has been withdrawn.
yoke_status yk_data_check_present(const yk_data *data);
void yk_data_forget_refusals(yk_data *data);

// Frees the idle views, since the memory may be wrapped again while graphs keep the data.
void yk_data_drop_views(yk_data *data);

// Lets go of its two ends. It returns what yk_replica_leave does.
bool yk_transfer_end(const yk_transfer *transfer);

// ---- Wrapped memory, in all of the process's runtimes (wraps.c). From any thread.

// Two buffers know nothing of each other's copies, so they may share bytes only if neither is
// written. Otherwise these fail, naming both.
yoke_status yk_wraps_add(yk_data *data);
yoke_status yk_wraps_check_write(yk_data *data);
void yk_wraps_remove(yk_data *data);

// Memory that yoke allocated counts as wrapped once the application has had its address. It may be
// wrapped freely during a loan, whose end fails if such a wrap has been written and is still there.
void yk_wraps_lend(yk_data *data);
yoke_status yk_wraps_end_loan(yk_data *data);

// ---- Storage for a launch (binding.c, pool.c, storage.c)

// What is known of the nodes around one. Zeroed, it is nothing.
typedef struct yk_hints {
  uint64_t constrained, overflowing, reusing; // As in yk_lifetimes,
  const bool *is_sparse;                      // and so is this.
  const void *sequence;                       // The same for each run of one graph,
  size_t position, length;                    // which has the node here.
  const uint32_t *next_uses;                  // By the node's argument, or NULL.
} yk_hints;

typedef struct yk_bind_request {
  yk_memory *memory;
  const yk_graph *graph;
  const yk_node *node;
  size_t device;
  yk_data *const *data;  // By argument.
  yk_replica **replicas; // The result, by argument.
  yk_hints hints;
  uint64_t job;      // Its serial.
  bool needs_copies; // Host memory is to stay out of the device's reach.
  bool is_still;     // No device is at work, so a busy replica may be waiting for this node.
} yk_bind_request;

// It may list transfers, to make room. YOKE_PENDING means to try again once a replica has left, or
// the devices have become still.
yoke_status yk_bind(const yk_bind_request *request);

// Only with views, and without waiting. False if that cannot be done.
bool yk_bind_in_place(const yk_bind_request *request);

// Count the operations that use a replica, which may be NULL. It cannot be evicted meanwhile.
// Leaving returns whether a node waits for the room.
void yk_replica_enter(yk_replica *replica);
bool yk_replica_leave(yk_replica *replica);

// Where a region that the replica holds lies in it. The pitch is 0 if its rows are not evenly
// spaced.
yk_rows yk_replica_rows(const yk_replica *replica, yoke_region region);

// ---- The real capacity of a device that other processes use too (capacity.c)

// For a command of `job` on these replicas, which the driver refused with the pool's
// `last_refusal`. Returns whether it is worth another try: with copies in place of a view, or with
// more room. That takes a rewind, and then yk_capacity_settle once no upload is being packed.
bool yk_capacity_learn(yk_memory *memory, size_t device, yk_replica *const *replicas, size_t count,
                       bool may_evict, uint64_t job, uint64_t latest_job);
bool yk_capacity_settle(yk_memory *memory, size_t device);

// After a while, a new job may try for all the memory.
void yk_capacity_expire(yk_memory *memory, uint64_t job);

// ---- Where bytes will be (fetch.c, scoreboard.c)

// Lists the transfers that make the region valid in its place. Only stale bytes move, and lost ones
// are left out.
bool yk_fetch(yk_data *data, yoke_region region, yk_replica *target);

// What to fetch when the host asks for a region: all of a small buffer that lies on one device,
// which takes no longer and keeps its maps in one piece.
yoke_region yk_fetch_widen(yk_data *data, yoke_region region);

// A node follows what fills the memories that it reads, and everything that uses the bytes it
// writes. A transfer follows only what fills its source, because the write that made its target
// stale has followed the target's earlier users. The class is told of each.
bool yk_scoreboard_follow(const yk_access *access, const yk_access_class *class, void *context);

// Enters an access, or with `mark.place` a transfer to its place, once all of its operation's have
// followed.
bool yk_scoreboard_enter(const yk_access *access, yk_mark mark, const yk_access_class *class,
                         void *context);

// For a write that failed: the bytes that no later node writes will be in no place. That covers a
// failed transfer too, since it carries the bytes of one node.
bool yk_scoreboard_withdraw(const yk_access *access, uint64_t serial);

// Forgets the operations in flight, unless it has done so for this stamp. It accepts NULL.
bool yk_scoreboard_reset(yk_data *data, uint64_t stamp);

// What it would take to bring some regions to each device. It starts zeroed.
typedef struct yk_locality {
  double stale_bytes[YOKE_MAX_DEVICES], seconds[YOKE_MAX_DEVICES];
} yk_locality;

// Adds a region (locality.c). The class is told of operations in flight that put its bytes
// somewhere.
void yk_locality_add(yk_locality *locality, yk_data *data, yoke_region region, yk_costs *costs,
                     const yk_access_class *class, void *context);

// ---- Where bytes are now (validity.c)

bool yk_valid_commit_write(const yk_access *access);
bool yk_valid_commit_transfer(const yk_transfer *transfer);

// For a write that failed or was skipped, in the job with this serial: its bytes are lost.
bool yk_valid_forfeit(const yk_access *access, uint64_t job, const yk_error *cause);

// For a write that was cut off with its device: host memory that it wrote to is not valid.
bool yk_valid_spoil(const yk_access *access, uint64_t job, const yk_error *cause);

// NULL unless some of the bytes are lost. Then it is why, and this thread's message names them.
const yk_error *yk_valid_find_loss(const yk_access *access);
