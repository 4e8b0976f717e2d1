#include "base/thread.h"

#include "base/array.h"
#include "base/status.h"

#include <linux/sched.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

void yk_tasks_run(yk_list *tasks) {
  for (yk_task *task; (task = YK_CONTAINER(yk_list_take(tasks), yk_task, item));)
    task->run(task);
}

yoke_status yk_thread_start(uv_thread_t *thread, const char *name, uv_thread_cb body,
                            void *argument) {
  static const int synchronous[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS, SIGPROF};
  sigset_t blocked, before;
  sigfillset(&blocked);
  for (size_t i = 0; i < YK_COUNT(synchronous); i++)
    sigdelset(&blocked, synchronous[i]);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  int error = uv_thread_create(thread, body, argument);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (error)
    return YK_FAIL(YOKE_ERROR_SYSTEM, "cannot start a thread: %s", uv_strerror(error));
  pthread_setname_np(*thread, name);
  return YOKE_OK;
}

void yk_thread_prefer_latency(void) {
  struct { // The kernel's header for it clashes with libc's.
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice, deadline, period;
  } own = {0};
  static _Thread_local bool has_asked;
  if (has_asked)
    return;
  has_asked = true;
  if (syscall(SYS_sched_getattr, 0, &own, sizeof own, 0) != 0 || own.policy != SCHED_OTHER)
    return;
  own.flags = SCHED_FLAG_RESET_ON_FORK; // The drivers' threads are not to inherit it.
  own.slice = 100 * YK_MICROSECOND;     // The shortest.
  syscall(SYS_sched_setattr, 0, &own, 0);
}

uint64_t yk_deadline_after(double seconds) {
  return seconds < 1e9 ? uv_hrtime() + (uint64_t)(YK_MAX(seconds, 0) * 1e9) : YK_NEVER;
}

bool yk_wait_until(uv_cond_t *condition, uv_mutex_t *mutex, uint64_t deadline) {
  if (deadline == YK_NEVER) {
    uv_cond_wait(condition, mutex);
    return true;
  }
  uint64_t now = uv_hrtime();
  if (now >= deadline)
    return false;
  uv_cond_timedwait(condition, mutex, deadline - now);
  return true;
}

void yk_monitor_init(yk_monitor *monitor) {
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_settype(&attributes, PTHREAD_MUTEX_ADAPTIVE_NP);
  pthread_mutex_init(&monitor->mutex, &attributes);
  pthread_mutexattr_destroy(&attributes);
  uv_cond_init(&monitor->changed);
}
