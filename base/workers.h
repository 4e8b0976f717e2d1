// A pool of threads that grows, up to a limit, while tasks wait. libuv's own pool belongs to the
// whole process, so work queued there would compete with the application's.
#pragma once

#include "base/array.h"
#include "base/thread.h"

typedef struct yk_workers {
  const char *name; // NULL until started.
  yk_monitor monitor;
  uv_cond_t drained;
  yk_list tasks;
  size_t limit, busy;
  bool stopping;
  YK_ARRAY(uv_thread_t) threads;
} yk_workers;

// `workers` is zeroed. The first thread starts now, so that no later task can be stranded.
yoke_status yk_workers_start(yk_workers *workers, const char *name, size_t limit);
void yk_workers_submit(yk_workers *workers, yk_task *task, void (*run)(yk_task *));

// Waits until no task is queued or running. False if the deadline came first.
bool yk_workers_drain(yk_workers *workers, uint64_t deadline);

// Drains and joins. Also accepts a pool that never started.
void yk_workers_stop(yk_workers *workers);

// A pool's thread that waits for other tasks does not count against the limit meanwhile, or they
// might never start. On other threads these do nothing.
void yk_workers_begin_wait(void);
void yk_workers_end_wait(void);

// The pool that the calling thread belongs to, or NULL.
const yk_workers *yk_workers_current(void);
