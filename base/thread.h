// Threads, tasks for them, and time.
#pragma once

#include "base/list.h"

#include <stdbool.h>
#include <uv.h>
#include <yoke.h>

// Work that is embedded in the object it concerns, so that handing it over cannot fail.
typedef struct yk_task {
  yk_item item;
  void (*run)(struct yk_task *task);
} yk_task;

// Runs and removes each task of the list.
void yk_tasks_run(yk_list *tasks);

// The thread takes none of the application's asynchronous signals. `name` has at most 15 bytes.
yoke_status yk_thread_start(uv_thread_t *thread, const char *name, uv_thread_cb body,
                            void *argument);

// For a thread that hands work on: asks the system to run it soon after it wakes, and not to put a
// driver's worker that it has woken before it. Linux does so from 6.12 on.
void yk_thread_prefer_latency(void);

// Times are nanoseconds of uv_hrtime.
#define YK_MICROSECOND UINT64_C(1000)
#define YK_MILLISECOND UINT64_C(1000000)
#define YK_NEVER UINT64_MAX

static inline double yk_seconds(uint64_t nanoseconds) {
  return (double)nanoseconds * 1e-9;
}

// YK_NEVER for a huge value.
uint64_t yk_deadline_after(double seconds);

// Waits once on the condition. False, without waiting, when the deadline has passed.
bool yk_wait_until(uv_cond_t *condition, uv_mutex_t *mutex, uint64_t deadline);

// A mutex and its condition.
typedef struct yk_monitor {
  uv_mutex_t mutex;
  uv_cond_t changed;
} yk_monitor;

// It cannot fail on Linux. The mutex spins briefly before it sleeps, since none is held for long.
void yk_monitor_init(yk_monitor *monitor);

static inline void yk_monitor_destroy(yk_monitor *monitor) {
  uv_cond_destroy(&monitor->changed);
  uv_mutex_destroy(&monitor->mutex);
}

static inline void yk_lock(yk_monitor *monitor) {
  uv_mutex_lock(&monitor->mutex);
}

static inline void yk_unlock(yk_monitor *monitor) {
  uv_mutex_unlock(&monitor->mutex);
}

static inline bool yk_wait(yk_monitor *monitor, uint64_t deadline) {
  return yk_wait_until(&monitor->changed, &monitor->mutex, deadline);
}

static inline void yk_wake_all(yk_monitor *monitor) {
  uv_cond_broadcast(&monitor->changed);
}
