// Jobs, and the lists and queues that they wait in. For the loop.
#pragma once

#include "devices/events.h"
#include "scheduler/cost/trial.h"
#include "scheduler/engine/state/state.h"

// Once submitted it is the loop's.
struct yk_history {
  yk_refcount refcount;
  yk_plan *plan;
  // Data for the slots that the plan adds, a set after a set, from runs that have ended. A slot
  // that has an alias has NULL.
  YK_ARRAY(yk_data *) spare_temporaries;
  uint64_t runs, runs_of_plan;
  size_t runs_in_flight;
  uint64_t last_length; // Of the latest run, from taking the plan to its end.
  uint64_t last_job, last_end;
  bool has_run;    // Perhaps with no plan, which `runs` does not count.
  bool is_hopeful; // Its plan counts on other graphs to follow their data.
  yk_joint_trial *joint;
  double weight;        // In that trial, or 0 until it takes part.
  double planned;       // See yk_joint_trial_replan.
  bool keeps_together;  // As its plan was asked to.
  yk_starts varying;    // See yk_inference_options.
  yk_table summaries;   // See yk_plan_request. A plan in the making has taken them.
  uint64_t last_serial; // Of the operations, when its last run began.
};

// Takes over the reference.
void yk_history_set_plan(yk_history *history, yk_plan *plan);

typedef enum yk_job_phase {
  YK_JOB_WAITING,   // For its turn and its kernels.
  YK_JOB_POSTPONED, // Before that, for events: see steps/admit.c.
  YK_JOB_PLANNING,  // At a worker, which plans it.
  YK_JOB_RUNNING,
  YK_JOB_ENDED
} yk_job_phase;

typedef enum yk_node_state {
  YK_NODE_UNISSUED,
  YK_NODE_ISSUED,
  YK_NODE_DONE,
  YK_NODE_FAILED
} yk_node_state;

// A job's place in the queue of one of its data.
typedef struct yk_use {
  yk_item item;
  struct yk_job *job;
  yk_data *own;  // NULL for a slot that no node uses.
  yk_data *data; // What its nodes touch: its own, or the temporary that is its alias.
} yk_use;

// What holds a job up.
typedef enum yk_stall_kind {
  YK_STALL_WORK,       // A device, a build or a plan.
  YK_STALL_FUNCTION,   // A host function, a task or a callback.
  YK_STALL_APPLICATION // A hold or an event.
} yk_stall_kind;

typedef struct yk_stall {
  yk_stall_kind kind;
  uint64_t serial; // Of the operation or job that is the cause.
} yk_stall;

// Jobs are numbered throughout the process, as they are submitted.
extern _Atomic uint64_t yk_latest_job_serial;

struct yk_job {
  yk_refcount refcount;
  yk_engine *engine;

  // Set before it is submitted.
  yk_job_kind kind;
  bool is_awaitable, is_timed;
  yk_history *history;
  yk_values *values;
  yoke_run_options options;
  yk_events events;
  yk_error gate_error;
  struct yk_job *marker;        // Until it has its result.
  struct yk_shapes *shapes;     // Of a marker.
  struct yk_sequence *sequence; // Of a marker, where there is a choice of devices.

  // Set as it is submitted.
  uint64_t serial;
  size_t weight; // This and the next are for backlog.c.
  bool is_over_bound;

  // yk_job_monitor guards the next three.
  struct {
    yk_task task;
    bool is_open;
    yk_stall stall;
    yk_error text;
    uint64_t expiry;
  } inquiry;
  atomic_bool is_reported;
  atomic_uint drivers; // Threads that wait for it on a device.
  yk_error result;     // Fixed from before the callback.
  atomic_bool is_interrupted;
  _Atomic uint64_t began, expected_length; // Set as it takes its plan.
  yk_task task, interruption, report;

  // The loop's own.
  yk_item item, agenda_item;
  yk_list *agenda; // The list that `agenda_item` is in, or NULL.
  uint64_t run;
  yk_job_phase phase;
  yk_graph *source; // The application's,
  yk_graph *graph;  // and the one whose nodes are issued.
  yk_plan *plan;    // NULL for program order, on the host.
  struct yk_recovery *recovery;
  yk_error error;      // The first,
  yk_error root_cause; // and if that is lost bytes, why they were lost.
  bool is_queued, is_cancelled, has_result, counts_in_history;
  bool has_failed;  // Before its callback, which may still fail to signal an event.
  bool is_internal; // The nodes that it is running are not the application's.
  bool saw_loss;    // A node found its input lost.
  size_t blocked;   // Uses that are not first in their queue.
  size_t cursor;    // In the plan's order, before which nothing is unissued.
  size_t open_operations, active_nodes, undone_nodes;
  uint8_t *node_states, few_states[YK_INLINE_NODES];
  uint64_t able; // Of its one node if it has no plan, or of all if it is coalesced.
  YK_ARRAY(yk_mark) node_operations; // Only for explicit edges.
  yk_table refusals;                 // By node: a bit for each device that refused it.
  yk_error last_refusal;
  struct yk_operation *hold;

  // For steps/infer.c.
  bool awaits_inputs;  // To be written, since they may show that it fits.
  bool stays_whole;    // Its launches would not follow others that are cut.
  bool meets_old_cuts; // Some that would are still being built, so its time says little.

  // For replan.c.
  unsigned capacity_changes; // Of the memory, that its plan knows of.
  bool wants_new_plan;
  uint8_t *origin_states; // Between two plans.

  // For admit.c.
  size_t awaited; // Postponed jobs that it follows, its events as one, and a marker's jobs.
  bool is_gated;  // Those events are being watched.
  YK_ARRAY(struct yk_job *) followers;
  size_t postponed_uses;
  const struct yk_job *gated_leader; // Scratch for stall.c.

  // For coalesced.c.
  bool is_coalesced;
  uint8_t kept_device; // Where its launches went when they were alone.
  uint64_t opened;

  // For sequence.c.
  uint8_t wanted; // As in a node.
  uint32_t epoch; // Not 0 if it ends an iteration. Those that can be compared have the same.

  // For marker.c.
  YK_ARRAY(struct yk_job *) leaders;  // Those that it follows, which it retains until it ends.
  YK_ARRAY(struct yk_job *) watchers; // The markers that follow it.
  uint64_t started, ended;            // Of the timed jobs before it, or 0.
  uint64_t earliest;                  // The last end of the timed markers before it.
  uint64_t first_failure;             // The serial of the job whose error it has.
  // For each earlier marker that failed, its `refusal`: the first failure since the one before it.
  YK_ARRAY(yk_refusal *) inherited;
  YK_ARRAY(yk_refusal *) untold; // What the application learns of with its result.

  // For refusal.c. The first two are fixed once it has its result.
  yk_refusal *refusal, *unmet; // Its own, and one whose bytes it reads.
  YK_ARRAY(yk_refusal *) overwritten;
  bool has_written; // A node that writes more than temporaries has started or failed.
  bool is_refused, is_screened, has_marked;

  size_t use_count;
  yk_use *uses; // By slot: those it was submitted with, unless the plan adds some.
  yk_use submitted_uses[];
};

// Puts the job on the list of those that may be able to go on.
void yk_job_wake(yk_job *job);
void yk_job_defer(yk_job *job);
void yk_jobs_resume_deferred(yk_engine *engine);

// Jobs that share data issue their nodes in the order of submission, and these keep that order.
void yk_job_join_queues(yk_job *job);
void yk_job_leave_queues(yk_job *job);

// Retains the plan, and for a run takes up its graph, its temporaries and their aliases.
// After a failure it has no plan.
yoke_status yk_job_adopt(yk_job *job, yk_plan *plan);

// Undoes that for a run with pieces that is first in its queues. False when out of memory.
bool yk_job_drop_plan(yk_job *job);

// The devices that the node is kept off for the rest of the job. With all bits set, it fails with
// `last_refusal`. Adding gives false when out of memory.
uint64_t yk_job_refusers(const yk_job *job, yoke_node node);
bool yk_job_add_refusers(yk_job *job, yoke_node node, uint64_t devices);

// Each of a stream's operations counts as a run.
static inline uint64_t yk_job_run_of(const yk_job *job, yoke_node node) {
  return job->run + (job->is_coalesced ? node : 0);
}

static inline char *yk_job_value(const yk_job *job, const yk_arg *arg) {
  return yk_values_find(job->values, job->source, arg);
}

// The application's node that this one is, or is part of.
static inline const yk_node *yk_job_origin(const yk_job *job, yoke_node node) {
  return &job->source->nodes.items[job->graph->nodes.items[node].origin];
}

// Calls `visitor` for each argument of the node that has one of the modes and is not a temporary,
// until it returns false.
typedef bool yk_arg_visitor(void *context, yk_data *data, const yk_arg *arg);
bool yk_job_each_access(const yk_job *job, const yk_graph *graph, const yk_node *node,
                        unsigned modes, yk_arg_visitor *visitor, void *context);

// The same for all of the application's nodes.
bool yk_job_each_footprint(const yk_job *job, unsigned modes, yk_arg_visitor *visitor,
                           void *context);

// Whether the node, or with NULL any of the application's, writes more than temporaries.
bool yk_job_writes(const yk_job *job, const yk_node *node);

// Makes the graph the one whose nodes are to be issued. False when out of memory.
bool yk_job_start_stage(yk_job *job, yk_graph *graph);

// Jobs share a few, since most are never waited for. For one that has been submitted.
static inline yk_monitor *yk_job_monitor(const yk_job *job) {
  return &job->engine->job_monitors[job->serial % YK_COUNT(job->engine->job_monitors)];
}

static inline bool yk_job_calls_back(const yk_job *job) {
  return job->options.callback || job->options.signal_event;
}

static inline yoke_status yk_job_cancellation(void) {
  return YK_FAIL(YOKE_ERROR_CANCELLED, "%s", yoke_status_text(YOKE_ERROR_CANCELLED));
}

// Lets go of everything that keeps buffers and kernels alive.
void yk_job_unbind(yk_job *job);
