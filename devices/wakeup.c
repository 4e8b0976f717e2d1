#include "devices/wakeup.h"

#include "base/thread.h"

#include <sched.h>
#include <stdatomic.h>

struct yk_wakeup {
  yk_monitor monitor;
  atomic_bool is_signalled;
  bool is_lent;
  yk_wakeup *next;
};

static pthread_mutex_t wakeups_mutex = PTHREAD_MUTEX_INITIALIZER;
static yk_wakeup *wakeups;

yk_wakeup *yk_wakeup_borrow(void) {
  pthread_mutex_lock(&wakeups_mutex);
  yk_wakeup *wakeup = wakeups;
  while (wakeup && wakeup->is_lent)
    wakeup = wakeup->next;
  if (!wakeup && (wakeup = calloc(1, sizeof *wakeup))) {
    yk_monitor_init(&wakeup->monitor);
    wakeup->next = wakeups;
    wakeups = wakeup;
  }
  if (wakeup)
    wakeup->is_lent = true;
  pthread_mutex_unlock(&wakeups_mutex);
  return wakeup;
}

void yk_wakeup_return(yk_wakeup *wakeup) {
  pthread_mutex_lock(&wakeups_mutex);
  if (wakeup)
    wakeup->is_lent = false;
  pthread_mutex_unlock(&wakeups_mutex);
}

void yk_wakeup_signal(yk_wakeup *wakeup) {
  yk_lock(&wakeup->monitor);
  wakeup->is_signalled = true;
  yk_unlock(&wakeup->monitor);
  yk_wake_all(&wakeup->monitor);
}

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *wakeup) {
  (void)event;
  (void)status;
  yk_wakeup_signal(wakeup);
}

static _Thread_local bool is_registering;

// Linux often leaves the woken thread behind this one for a time slice, even beside an idle core.
static void CL_CALLBACK on_urgent_event(cl_event event, cl_int status, void *wakeup) {
  on_event(event, status, wakeup);
  if (!is_registering)
    sched_yield();
}

void yk_wakeup_signal_on(yk_wakeup *wakeup, cl_event event, bool is_urgent) {
  is_registering = true;
  clSetEventCallback(event, CL_COMPLETE, is_urgent ? on_urgent_event : on_event, wakeup);
  is_registering = false;
}

void yk_wakeup_wait(yk_wakeup *wakeup, uint64_t deadline) {
  yk_lock(&wakeup->monitor);
  while (!wakeup->is_signalled && yk_wait(&wakeup->monitor, deadline)) {
  }
  wakeup->is_signalled = false;
  yk_unlock(&wakeup->monitor);
}

bool yk_wakeup_poll(yk_wakeup *wakeup, uint64_t deadline) {
  while (!wakeup->is_signalled && uv_hrtime() < deadline) {
  }
  return wakeup->is_signalled;
}

void yk_wakeup_spin(yk_wakeup *wakeup, uint64_t deadline) {
  yk_wakeup_poll(wakeup, deadline);
}
