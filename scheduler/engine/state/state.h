// The engine's state. Whichever thread holds `ownership` owns all of it, except where a comment
// says otherwise. That is the loop, or a thread that stands in for it: "the loop" means either.
#pragma once

#include "base/heap.h"
#include "base/tuning.h"
#include "scheduler/engine/engine.h"

typedef struct yk_queue {
  yk_list unsent; // In the order of issue.
  yk_heap ready;  // Those that may be sent, oldest first.
  yk_list sent;   // And not yet complete, in order.
  uint64_t sent_count, completed_count;
  double sent_seconds; // Predicted, of those in `sent`.
  bool is_in_batch;
  uint64_t
      awaitable; // The job that may be waited for as soon as what has been sent is complete, or 0.
  uint32_t until_event, since_sample; // Launches.
  double seconds_since_event, seconds_since_sample;
} yk_queue;

// The operations of one device.
typedef struct yk_device_state {
  yk_queue queues[YK_QUEUE_COUNT];
  yk_batch batch;
  struct yk_fuser *fuser; // May be NULL.
  bool awaits_members;    // The batch is kept for launches that will be fused with its last.
  size_t batch_count, held_count; // Commands, and those of them that earlier visits held back.
  bool batch_may_block;           // Or has to be on the device's thread for another reason.
  size_t clocked;      // Commands in flight that the host must see complete, to time them.
  bool is_unattended;  // See dispatcher.h.
  double load;         // The predicted seconds of its open launches, if there is a choice.
  double regret;       // What it would have saved on recent launches: see online.c.
  yk_heap unpacked;    // Uploads that wait for a staging slot.
  uint32_t busy_slots; // A bit for each.
  size_t packing_uploads;
  size_t open_operations, sent_operations;
  uint64_t last_progress;
  unsigned refused_transfers[YK_QUEUE_COUNT]; // In a row.
} yk_device_state;

typedef struct yk_job_lists {
  yk_list all;                // In the order of admission.
  yk_list runnable;           // Those that may be able to go on.
  yk_list deferred;           // Those that wait for a build, for measurements or for room.
  yk_table postponed;         // By their serials.
  size_t ended;               // Since the state was last published.
  size_t calling_back;        // Those with no result yet that have a callback or an event to set.
  size_t planning;            // How many are at a worker.
  size_t planning_sequences;  // Those of `planning` that are no jobs.
  uint64_t serial, run_count; // The serial is that of the latest to be admitted.
  uint32_t turn;              // Of round-robin.
} yk_job_lists;

typedef struct yk_operation_lists {
  yk_list all; // Unretired, each after those that it follows.
  yk_list retirable;
  yk_list spares;
  size_t spare_count;
  uint64_t serial;
  size_t count, holds;  // All, and the holds that have begun.
  size_t reads;         // Nodes that only copy out, for whoever waits on their job.
  size_t sent, working; // At a device; at a worker.
  size_t copying;       // Of those at a worker, yoke's own.
} yk_operation_lists;

// The jobs that wait for the application's events.
typedef struct yk_gate {
  yk_monitor monitor; // Guards the rest.
  yk_task task;
  yk_list arrivals;
  bool is_watching;
} yk_gate;

// The weights of the runs that have not been reported.
typedef struct yk_backlog {
  size_t counted, left_out, wake_below;
  uint64_t left_out_through; // A job's serial.
} yk_backlog;

// What the loop is waiting for.
typedef enum yk_busyness {
  YK_IDLE,         // Nothing, or what only the application can give.
  YK_IN_FUNCTIONS, // Host functions and tasks.
  YK_WORKING       // Its own work, or that of devices.
} yk_busyness;

// The launches that visitors make between two waits.
typedef struct yk_burst {
  size_t visits;
  uint64_t last_wait;
  bool is_host_bound; // The last one was: see burst.h.
} yk_burst;

// What the latest long launch without a plan touched, and how often one has nothing to do with the
// one before it.
typedef struct yk_parallelism {
  double independence;
  size_t count;
  yk_access accesses[16]; // Their data are only compared, and may have gone.
} yk_parallelism;

struct yk_engine {
  // Set before the loop starts; any thread may use these.
  const yoke_runtime_options *options;
  yk_machine *machine;
  yk_loop *loop;
  yk_compiler *compiler;
  yk_costs *costs;
  yk_counters *counters;
  yk_memory *memory;
  yoke_task_function *check;      // Of split launches, or NULL.
  yk_inference_options inference; // For jobs without a plan.
  size_t cores;                   // That the process may use.
  bool may_spin;                  // There are cores to spare.
  yk_workers background;          // Plan, watch events, and copy to and from staging.
  yk_workers functions;           // The application's host functions,
  yk_workers callbacks;           // and its callbacks.
  yk_gate gate;

  // For threads that wait.
  atomic_size_t waiters;
  yk_monitor job_monitors[61];
  _Atomic uint64_t alert_end; // The loop stays awake until then.
  atomic_bool has_seen_exit;  // The drivers may have been destroyed, even once the pause has ended.
  _Atomic uint64_t paused_until; // Nothing is issued or sent before then, if it is not 0.
  yk_task inquiry;
  atomic_bool is_inquiring;
  size_t submitted_jobs; // This and the next three are under the loop's monitor.
  yk_backlog backlog;
  yk_busyness busyness; // This and the next hold unless the loop has news.
  bool has_jobs;

  // The loop's thread's own.
  uv_idle_t resume; // Active while a turn has left work over, or the loop spins.
  uv_timer_t watchdog, trim;
  bool is_resuming;
  uint64_t spin_end;

  uv_mutex_t ownership;
  bool is_visited; // By one of the application's threads.
  bool has_work_left, is_trim_due;
  _Atomic(yk_job *) open_job; // See coalesced.c. Any thread may read it.
  yk_burst burst;
  yk_parallelism parallelism;
  uint64_t last_awaiting_cuts; // The serial of the last run that was whole for want of a build.
  uint64_t now;                // At the start of the turn.
  // When the work that nobody attends should be done, or 0; and whether this turn comes after that.
  uint64_t unattended_end;
  bool is_late;
  yk_job_lists jobs;
  yk_operation_lists operations;
  uint64_t rewinds;
  bool needs_rewind;
  bool has_refused; // Ever. Until then no data has marks.
  bool is_broken;   // Its own bookkeeping ran out of memory, so it can no longer order anything.
  yk_device_state devices[];
};

// Whether yoke has to decide where launches go.
static inline bool yk_engine_has_choice(const yk_engine *engine) {
  return engine->machine->count - engine->machine->loss_count > 1 &&
         engine->options->policy == YOKE_POLICY_AUTO;
}

// Takes the result of a bookkeeping step that allocates.
static inline bool yk_depend_on(yk_engine *engine, bool succeeded) {
  if (!succeeded)
    engine->is_broken = engine->needs_rewind = true;
  return succeeded;
}
