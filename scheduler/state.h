// The scheduler's state. The loop's thread owns all of it, except where a comment says otherwise.
#ifndef YOKE_SCHEDULER_STATE_H
#define YOKE_SCHEDULER_STATE_H

#include "base/heap.h"
#include "base/workers.h"
#include "devices/dispatcher.h"
#include "scheduler/curve.h"
#include "scheduler/tally.h"

// In place of a device's index.
enum {
  YK_ON_HOST = -1
};

typedef struct yk_queue {
  yk_list unsent; // In the order of issue.
  yk_heap ready;  // Those that may be sent, oldest first.
  yk_list sent;   // And not yet complete, in order.
  uint64_t sent_count, completed_count;
  double sent_seconds; // Predicted, of those in `sent`.
  size_t last_command; // One more than its offset in the station's batch, or 0.
  uint32_t until_event;
  double seconds_since_event;
} yk_queue;

// One device, as the scheduler sees it.
typedef struct yk_station {
  yk_context *context; // This and the next two never change, and any thread may read them.
  yk_dispatcher *dispatcher;
  yk_staging staging;
  atomic_bool is_lost;
  yk_error loss;

  yk_queue queues[YK_LANE_COUNT];
  yk_batch batch;
  yk_heap unpacked;    // Uploads that wait for a staging slot.
  uint32_t busy_slots; // A bit for each.
  size_t packing_uploads;

  // The most that its copies may take, and what limits that: see capacity.h.
  uint64_t capacity, capacity_bound, capacity_through, capacity_expiry;
  bool is_shrinking;
  void *views; // See view.h.
  uint64_t used_bytes, leaving_bytes;
  yk_list copies;  // The replicas in its own memory that are to stay, the longest idle first.
  yk_list leaving; // The others, the idle ones first.
  YK_ARRAY(yk_storage *) spare_storages; // Of evicted copies, until new ones have had their pick.
  size_t busy_replicas;
  bool is_short; // A job waits for one to fall idle.
  size_t open_operations, sent_operations;
  uint64_t last_progress;
  unsigned refused_transfers[YK_LANE_COUNT]; // In a row.
  yk_error last_refusal;

  // Under the scheduler's `costs_mutex`, which only the loop may read without.
  yk_curve links[YK_LANE_COUNT]; // By bytes; in the compute lane, the cost of one launch.
} yk_station;

// See gate.c.
typedef struct yk_gate {
  yk_monitor monitor;
  yk_task task;
  yk_list arrivals;
  bool is_watching;
} yk_gate;

// Weights of runs: see backlog.c.
typedef struct yk_backlog {
  size_t counted, left_out, wake_below;
  uint64_t left_out_through; // A job's serial.
} yk_backlog;

// What the loop is waiting for.
typedef enum yk_motion {
  YK_STILL,        // Nothing, or what only the application can give.
  YK_IN_FUNCTIONS, // Host functions and tasks.
  YK_MOVING        // Its own work, or that of devices.
} yk_motion;

typedef struct yk_scheduler {
  // Set before the loop starts; any thread may use these.
  yoke_runtime_options options;
  yk_log *log;
  size_t station_count;
  yk_station stations[YOKE_MAX_DEVICES];
  yk_workers builders;        // Compile, and read and write the cache.
  yk_workers chores;          // Plan, and copy to and from staging.
  yk_workers functions;       // The application's host functions,
  yk_workers callbacks;       // and its callbacks.
  _Atomic uint64_t alert_end; // The loop stays awake until then: see waiting.c.
  yk_tally tally;
  uv_mutex_t costs_mutex;
  uv_mutex_t relatives_mutex; // See kernel.h.
  uv_mutex_t sources_mutex;
  yk_table sources; // Under that mutex: see source.h.

  yk_gate gate;
  yk_task inquiry; // See stall.c.
  atomic_bool is_inquiring;
  _Atomic uint64_t paused_until; // Nothing is issued or sent before then, if it is not 0.

  yk_monitor monitor; // Guards the next six.
  yk_list inbox;      // Tasks for the loop.
  size_t submitted_jobs;
  yk_backlog backlog;
  yk_motion motion;
  bool has_builds;
  bool is_at_rest; // The loop has done all that it was asked to.

  uv_thread_t thread;
  uv_loop_t loop;
  uv_async_t wake;
  uv_idle_t resume; // Active while a turn has left work over, or the loop spins.
  uv_timer_t watchdog, trim;
  bool has_loop, has_thread, has_work_left;
  bool may_spin; // There are cores to spare. Any thread may read it.
  uint64_t spin_end;
  yk_task stop;

  yk_list jobs;                   // In the order of submission.
  yk_list runnable;               // Jobs that may be able to go on.
  yk_list deferred;               // Jobs that wait for a build, for measurements or for room.
  yk_table postponed;             // Jobs, by their serials.
  uint64_t job_serial, run_count; // The serial is that of the latest to be admitted.
  uint32_t turn;                  // Of round-robin.

  yk_list operations; // Unretired, oldest first.
  yk_list retirable;
  yk_list spare_operations;
  size_t spare_count;
  uint64_t operation_serial, oldest_serial;
  size_t sent_operations, working_operations; // At a device; at a worker.
  size_t host_copies;                         // Of those at a worker, yoke's own.
  YK_ARRAY(struct yk_shortage) shortages;     // Scratch for fetch.c.

  size_t plannings;         // On workers, whose snapshots point to replicas.
  yk_list removed_replicas; // To be freed when there are none.

  unsigned losses, capacity_changes;
  uint64_t rewinds;
  bool needs_rewind;
  bool is_broken; // Its own bookkeeping ran out of memory, so it can no longer order anything.
} yk_scheduler;

// Runs the task on the loop. From any thread.
void yk_post(yk_scheduler *scheduler, yk_task *task, void (*run)(yk_task *));

// The same, or with a NULL task just a turn of the loop, for a thread that holds the monitor.
void yk_post_locked(yk_scheduler *scheduler, yk_task *task, void (*run)(yk_task *));

// Takes the result of a bookkeeping step that allocates.
static inline bool yk_depend_on(yk_scheduler *scheduler, bool succeeded) {
  if (!succeeded)
    scheduler->is_broken = scheduler->needs_rewind = true;
  return succeeded;
}

// Negative while the capacity is below what is there.
static inline int64_t yk_free_bytes(const yk_station *station) {
  return (int64_t)(station->capacity - station->used_bytes);
}

typedef struct yk_name {
  char text[320];
} yk_name;

// "device 1 (its name)", for messages.
yk_name yk_station_name(const yk_scheduler *scheduler, int device);

#endif
