// The way of a launch through the engine, in order. All of it is for the thread that owns the
// engine.
//
// yk_job_submit brings a job to the engine. Each turn (turn.c) hears from the devices and moves the
// jobs on (lifecycle.c), through these steps.
#pragma once

#include "scheduler/engine/failure/failure.h"
#include "scheduler/engine/fusion/fuser.h"
#include "scheduler/engine/stream/stream.h"
#include "scheduler/engine/waits/waits.h"

// Adds the engine's handles to its loop, and starts that.
yoke_status yk_turns_start(yk_engine *engine);

// A turn, and what other threads need to know once its batches have been handed on.
void yk_turn(yk_engine *engine);
void yk_turn_publish(yk_engine *engine);

// Whether anything but a waiting thread depends on hearing from the devices soon.
bool yk_turn_needs_news(const yk_engine *engine);

// What a submission and an interruption do.
void yk_job_admit(yk_job *job);
void yk_job_stop(yk_job *job);

// Closes the job that launches are joining, if there is one. That comes before all other work.
void yk_open_job_admit(yk_engine *engine);

// Moves runnable jobs on until about `limit` nodes have been issued, and returns about how many
// were.
size_t yk_jobs_advance(yk_engine *engine, size_t limit);

// Called after each step. It is NULL unless invariants.c is linked, as in tests and debug builds.
extern void (*yk_check_invariants)(const yk_engine *engine, const char *step);

// ---- 1. Admit (admit.c, gate.c)
//
// The job joins its data's queues. One that waits for events is postponed, and so is any later one
// that conflicts with a postponed job. The others pass them.

// The job is woken when it may have nothing left to wait for.
void yk_admission_begin(yk_job *job);

// For a postponed job: lets it in and returns true, unless it still has to wait.
bool yk_admission_continue(yk_job *job);
void yk_admission_end(yk_job *job);

// Runs `on_open` as the job's task once its events have completed, one has failed with the job's
// `gate_error`, or the job has been interrupted.
void yk_gate_watch(yk_job *job, void (*on_open)(yk_task *));

// ---- 2. Plan (plan.c, infer.c, assign.c, online.c, probe.c)

// For a job whose turn has come: gets it the graph's last plan while that holds, or a new one. It
// is then deferred, planning, or running, perhaps with an error and nothing to issue.
void yk_planning_begin(yk_job *job);

// Sets the engine's options for inference.
yoke_status yk_inference_start(yk_engine *engine);

typedef enum yk_next_step {
  YK_GO_UNPLANNED, // It may have an error.
  YK_WAIT,
  YK_PLAN
} yk_next_step;

// For a job that needs no plan as it was declared, and whose nodes fit their devices with this
// status: narrows its launches to what they touch, or says that one had better be cut.
yk_next_step yk_inference_begin(yk_job *job, yoke_status fit);

// Completes a job's request, which has its origins. The first gives false when out of memory, and
// the caller frees the `varying` that it sets. The second is for each run that takes a plan.
bool yk_inference_describe(const yk_job *job, yk_plan_request *request);
void yk_inference_adopt(yk_job *job);

// Whether the values and the data on which the history's plan relies are the job's.
bool yk_inference_holds(const yk_job *job);

// Whether some of its data are being written, and so cannot be measured yet. The end of that wakes
// the deferred jobs.
bool yk_inference_awaits_writer(const yk_job *job);

// For a run that followed a plan, as it ends.
void yk_planning_end(yk_job *job);

// Where a launch is to run. It comes from a plan or from anything else, and no later step knows
// which.
typedef struct yk_assignment {
  size_t device;
  uint64_t able;    // Where it may go if that device fails it. With none, it runs on the host.
  uint64_t offered; // Those that may take it over when they are idle.
  yk_hints hints;
} yk_assignment;

// The node to issue at a position, and the assignment of one that needs a device.
yoke_node yk_planned_node(const yk_job *job, size_t position);
yoke_status yk_assign(const yk_job *job, yoke_node node, yk_assignment *out_assignment);

// For a launch with no plan: the offered device on which it should end soonest.
size_t yk_choose_online(const yk_job *job, const yk_node *node, uint64_t offered);

// Once a kernel's work has reached its `next_probe`: may send the launch to an idle device, to
// measure it.
void yk_probe(const yk_job *job, const yk_node *node, yk_assignment *assignment);

// Counts a launch that has been issued in what is known of the devices' load.
void yk_note_load(yk_operation *operation);

// ---- 3. Issue (issue.c, place.c, edges.c)
//
// Each node becomes an operation, with storage, transfers for its stale bytes, and edges to the
// operations in flight. Those that return bool give false when out of memory.

// Moves the job's cursor on by the work of at most `limit` nodes, and returns how much it did.
size_t yk_issue(yk_job *job, size_t limit);

// Binds the node on its device, unless that is lost or has refused it: then on the able one with
// the least to do. A copy or a fill that finds no room leaves `*out_device` as it is, for the host.
// Anything else fails, with each device's reason, if none is left. YOKE_PENDING means that the job
// has been deferred until the device has room.
yoke_status yk_place(yk_job *job, yoke_node node, yk_assignment *assignment, int *out_device,
                     yk_replica *out_replicas[YOKE_MAX_ARGS]);

// Replaces a launch's replicas with views on another device, or leaves them and returns false.
bool yk_place_in_host_memory(yk_operation *operation, size_t device);

// Makes operations of the transfers that the memory has listed.
bool yk_issue_transfers(yk_job *job, yoke_node node);

// A node fails if it reads bytes that will be in no place.
bool yk_edges_add(yk_operation *operation);

// Enters an operation that has started in scoreboards that were reset, with no new edges.
bool yk_edges_reenter(yk_operation *operation);

// ---- 4. Dispatch (dispatch.c, lower.c, staging.c, steal.c, host.c, builtin.c)

// Writes ready operations into the device's batch, a bounded stretch ahead.
void yk_dispatch(yk_engine *engine, size_t device);

// Sends the batch to the device's thread. False if memory ran short: call it again.
bool yk_dispatch_send(yk_engine *engine, size_t device, yk_delivery delivery);

// For a visitor: borrows the device's queues for the batch, if they are free.
bool yk_dispatch_borrow(yk_engine *engine, size_t device);

// Has the device's thread watch what visitors have enqueued.
void yk_dispatch_attend(yk_engine *engine, size_t device);

// Appends the operation's command and returns it, or NULL when out of memory.
yk_command *yk_lower(const yk_operation *operation, yk_batch *batch);

// Packs waiting uploads into the free slots of pinned memory; each is then ready to be sent.
void yk_staging_pack(yk_device_state *state);

// Gives a download a slot. False if none is free.
bool yk_staging_reserve(yk_operation *operation);
char *yk_staging_slot(const yk_operation *operation);

// Copies a complete download out of its slot, and then lists it as retirable.
void yk_staging_unpack(yk_operation *operation);

// Among devices that share the host's memory, one that has nothing to do takes a node that waits in
// another's queue. No data move. Returns whether the device has something to dispatch.
bool yk_steal_for(yk_engine *engine, size_t device);

// For a node that needs no device. It is retirable again once it has ended.
void yk_host_start(yk_operation *operation);
void yk_host_end(yk_operation *operation);

// Tells an asynchronous node the job's error, in place of a start.
void yk_host_skip(yk_operation *operation);

// From any thread: a read or a write, or a copy or a fill, or a piece of one, that no device has
// room for.
void yk_builtin_run_on_host(const yk_job *job, const yk_node *node);

// ---- 5. Complete (dispatch.c, faults.c, rewind.c)

// Marks a stretch of a queue complete, and learns from its times.
void yk_dispatch_complete(yk_engine *engine, size_t device, const yk_progress *progress);

// Forgets what has been sent and is not complete, after the device has done the same.
void yk_dispatch_reset(yk_engine *engine, size_t device);

// Takes back what the device had been sent, and asks for a rewind. No operation may be retirable.
void yk_fault_handle(yk_engine *engine, size_t device, const yk_fault *fault);

// The same for each device that has been silent for longer than the runtime's timeout.
void yk_faults_check_silence(yk_engine *engine);

// Takes back every operation that has not started, so that the nodes are issued again in the light
// of what has changed: a lost device, a refused command, a failed acquire. None may be retirable.
void yk_rewind(yk_engine *engine);

// ---- 6. Retire (retire.c, activity.c)

// Takes each operation whose predecessors have all retired through its next step. The last one is
// to make its bytes valid, enter it in the profile, and let its successors go.
void yk_retire_all(yk_engine *engine);

// Adds a retiring operation to its chain, for the profile, and hands that on to its successors.
void yk_activity_follow(const yk_operation *operation);

// Notes what each device is doing or waiting for. That holds until the next call.
void yk_activity_observe(yk_engine *engine);
