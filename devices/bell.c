#include "devices/bell.h"

#include "base/thread.h"

#include <stdatomic.h>

struct yk_bell {
  yk_monitor monitor;
  atomic_bool has_rung;
  bool is_lent;
  yk_bell *next;
};

static pthread_mutex_t bells_mutex = PTHREAD_MUTEX_INITIALIZER;
static yk_bell *bells;

yk_bell *yk_bell_borrow(void) {
  pthread_mutex_lock(&bells_mutex);
  yk_bell *bell = bells;
  while (bell && bell->is_lent)
    bell = bell->next;
  if (!bell && (bell = calloc(1, sizeof *bell))) {
    yk_monitor_init(&bell->monitor);
    bell->next = bells;
    bells = bell;
  }
  if (bell)
    bell->is_lent = true;
  pthread_mutex_unlock(&bells_mutex);
  return bell;
}

void yk_bell_return(yk_bell *bell) {
  pthread_mutex_lock(&bells_mutex);
  if (bell)
    bell->is_lent = false;
  pthread_mutex_unlock(&bells_mutex);
}

void yk_bell_ring(yk_bell *bell) {
  yk_lock(&bell->monitor);
  bell->has_rung = true;
  yk_unlock(&bell->monitor);
  yk_wake_all(&bell->monitor);
}

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *bell) {
  (void)event;
  (void)status;
  yk_bell_ring(bell);
}

void yk_bell_ring_on(yk_bell *bell, cl_event event) {
  clSetEventCallback(event, CL_COMPLETE, on_event, bell);
}

void yk_bell_wait(yk_bell *bell, uint64_t deadline) {
  yk_lock(&bell->monitor);
  while (!bell->has_rung && yk_wait(&bell->monitor, deadline)) {
  }
  bell->has_rung = false;
  yk_unlock(&bell->monitor);
}

void yk_bell_spin(yk_bell *bell, uint64_t deadline) {
  while (!bell->has_rung && uv_hrtime() < deadline) {
  }
}
