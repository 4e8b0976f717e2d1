// scheduler/engine/ runs graphs: it takes each job from its submission to its result, and carries
// on after faults. Any thread may call what is here. The work is the loop's, but a thread that
// submits a small job or waits for one does what it can of it by itself (short_way.c).
//
// steps/steps.h follows a launch through it, from top to bottom.
#pragma once

#include "scheduler/memory/memory.h"
#include "scheduler/plan/plan.h"

typedef struct yk_engine yk_engine;

// Starts the memory's loop. The options have their defaults, and all four outlive the engine. It
// may give an engine even when it fails.
yoke_status yk_engine_start(const yoke_runtime_options *options, yk_compiler *compiler,
                            yk_costs *costs, yk_memory *memory, yk_engine **out_engine);

// Waits until every job has ended and its callback has returned.
void yk_engine_drain(yk_engine *engine);

// After a drain, with no kernel or data left but those on their way out: ends its threads. It is
// destroyed once the loop has been closed. Both accept NULL.
void yk_engine_stop(yk_engine *engine);
void yk_engine_destroy(yk_engine *engine);

// ---- Jobs

// One submission of a graph with its data.
typedef struct yk_job yk_job;

typedef enum yk_job_kind {
  YK_JOB_RUN,
  YK_JOB_PLAN,       // It gets a plan, and runs nothing.
  YK_JOB_HOLD,       // Waiting for it returns when its node has begun.
  YK_JOB_READ,       // Its one node copies bytes out. Like a hold, it is in no profile.
  YK_JOB_WRITE_BACK, // After it, no job may use its wrapped data.
  YK_JOB_MARKER      // It ends after the jobs of its stream, with the first of their failures.
} yk_job_kind;

// What the runs of one graph share, for as long as only values and bindings change: their plan.
typedef struct yk_history yk_history;

// NULL when out of memory, which the release accepts.
yk_history *yk_history_create(void);
void yk_history_release(yk_history *history);

typedef struct yk_job_description {
  yk_job_kind kind;
  yk_graph *graph;
  yk_data *const *data; // By slot, or NULL for none yet.
  size_t data_count;
  yk_values *values;
  // Without one, a job that is not cut gets no plan. Its nodes go in program order, and are placed
  // as they come.
  yk_history *history;
  yk_job *marker; // The next of its stream, which is submitted after it, or NULL.
  yoke_run_options options;
  bool is_awaitable; // The application will have a handle on it.
  bool is_timed;     // Its marker is to have its times.
} yk_job_description;

// It retains all that the description names.
yoke_status yk_job_create(yk_engine *engine, const yk_job_description *description,
                          yk_job **out_job);
yk_job *yk_job_retain(yk_job *job);
void yk_job_release(yk_job *job);

// Jobs are ordered as these calls are. The engine keeps its own reference.
void yk_job_submit(yk_job *job);

// Submits it, unlocks `order` unless that is NULL, and waits for ever.
yoke_status yk_job_run(yk_job *job, uv_mutex_t *order);

// For the thread that submitted it: waits while too many runs are unfinished, but not for runs that
// may be waiting for this thread.
void yk_job_throttle(yk_job *job);

// After the submission: cancels a run or the jobs before a marker, or ends a hold that has begun.
void yk_job_interrupt(yk_job *job);

// YOKE_PENDING's message says what the job waits for. Any other result counts as told.
yoke_status yk_job_wait(yk_job *job, uint64_t deadline);

// Waits for ever, except in a host function that the job may be waiting for. The message of
// YOKE_PENDING is then just what it waits for.
yoke_status yk_job_wait_unless_circular(yk_job *job);

// Copies between a region of the data's host copy and `bytes`, which has its rows without gaps. A
// job that reads or holds the region must have begun.
void yk_engine_read(yk_engine *engine, const yk_data *data, yoke_region region, void *out_bytes);
void yk_engine_write(yk_engine *engine, yk_data *data, yoke_region region, const void *bytes);

// Says that the application has the job's result: see failure/failure.h.
void yk_job_tell(const yk_job *job);

// Of a YK_JOB_PLAN that has succeeded. The caller releases it.
yk_plan *yk_job_plan(const yk_job *job);

// Ends an asynchronous node, with this thread's message.
void yk_task_finish(yoke_task *task, yoke_status status);
bool yk_task_is_cancelled(const yoke_task *task);

// ---- Streams

// A stream is a chain of markers, of which the last has not been submitted. This makes the first.
yoke_status yk_marker_create(yk_engine *engine, yk_job **out_marker);

// Gives the last marker its options and a successor, after which it must be submitted. A failure
// changes nothing. A stream's very last marker is submitted without this.
yoke_status yk_marker_close(yk_job *marker, const yoke_run_options *options, yk_job **out_next);

// Has the last marker also wait for a job that has been submitted, and take its failure.
yoke_status yk_marker_follow(yk_job *marker, yk_job *leader);

// For a marker that has its result. It fails for any other job.
yoke_status yk_marker_times(const yk_job *marker, uint64_t *out_start, uint64_t *out_end);

// ---- Launches that share a job (coalesced.c)

// What became of a stream's launch. Its graphs are NULL unless it is short, and went straight to a
// device. The caller releases them.
typedef struct yk_sending {
  yk_graph *declared, *narrowed;
  uint64_t able;
  size_t device;
  bool is_held_back; // Its command waits for those of later launches.
} yk_sending;

// As yk_job_submit.
yk_sending yk_job_submit_launch(yk_job *job);

// Launches that were sent in a row. Only the first graph has their values.
typedef struct yk_coalescence {
  yk_graph *declared, *narrowed;
  size_t slot_count;
  uint64_t able;
  size_t device;
} yk_coalescence;

// A job for the same launches again, which has none yet. NULL when out of memory.
yk_job *yk_job_create_coalesced(yk_engine *engine, const yk_coalescence *launches, yk_job *marker);

// Submits its next launch, with the yk_data or the value of each argument. False if the launch has
// to go alone, and then so do the rest. Other work, or a few milliseconds without any, close it.
bool yk_job_join(yk_job *job, const void *const *given);
bool yk_job_is_open(const yk_job *job);

// ---- Exit

// A process that exits takes its work out of the drivers. The engine can go on afterwards, since
// exit handlers may still wait for runs.
bool yk_pause_is_needed(yk_engine *engine);

// For the exiting thread. Lets the work go on while it needs nothing from the application, stops
// sending more, and waits for what the drivers have. Each step has a limit, counted from `start`.
void yk_pause_begin(yk_engine *engine, uint64_t start);

// An exit that has not ended a second from now is probably waiting for the work.
void yk_pause_end_later(yk_engine *engine);

// If there is no job, waits until none of the threads is in a driver, or until the deadline.
void yk_engine_settle(yk_engine *engine, uint64_t deadline);
