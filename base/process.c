#include "base/process.h"

#include "base/array.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#define LARGEST_STACK ((rlim_t)1 << 30) // Stands for an unlimited one.

// What C++ compilers call for the destructor of a thread_local.
// NOLINTBEGIN(clang-diagnostic-reserved-identifier)
int __cxa_thread_atexit_impl(void (*destructor)(void *), void *object, void *library);
extern void *__dso_handle;
// NOLINTEND(clang-diagnostic-reserved-identifier)

static bool is_forked;
static pthread_mutex_t descriptors_mutex = PTHREAD_MUTEX_INITIALIZER;
static bool is_reserved[STDERR_FILENO + 1];
static uintptr_t stack_top, stack_bytes;
static void (*_Atomic exit_hook)(void);

void yk_process_reserve_descriptors(void) {
  pthread_mutex_lock(&descriptors_mutex);
  int spare;
  while ((spare = open("/", O_PATH | O_CLOEXEC)) >= 0 && spare <= STDERR_FILENO)
    is_reserved[spare] = true;
  if (spare >= 0)
    close(spare);
}

void yk_process_release_descriptors(void) {
  for (int descriptor = 0; descriptor <= STDERR_FILENO; descriptor++) {
    if (is_reserved[descriptor])
      close(descriptor);
    is_reserved[descriptor] = false;
  }
  pthread_mutex_unlock(&descriptors_mutex);
}

static void enter_child(void) {
  is_forked = true;
  yk_process_release_descriptors();
}

// libuv's own handler, which comes before enter_child, opens a pipe.
static void watch_forks(void) {
  pthread_atfork(yk_process_reserve_descriptors, yk_process_release_descriptors, enter_child);
}

void yk_process_claim(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, watch_forks);
}

bool yk_process_is_forked(void) {
  return is_forked;
}

yoke_status yk_process_check(void) {
  return is_forked ? YK_FAIL(YOKE_ERROR_SYSTEM,
                             "yoke cannot work in a child of fork, which lacks the threads of its "
                             "parent's drivers; fork before the first runtime is created, or exec")
                   : YOKE_OK;
}

bool yk_process_is_on_main_stack(const void *address) {
  return stack_top - (uintptr_t)address < stack_bytes;
}

void yk_process_set_exit_hook(void (*hook)(void)) {
  exit_hook = hook;
}

static void on_thread_end(void *unused) {
  (void)unused;
  void (*hook)(void) = exit_hook;
  if (hook && !is_forked)
    hook();
}

void yk_process_watch_thread(void) {
  static _Thread_local bool is_watched;
  if (!is_watched)
    __cxa_thread_atexit_impl(on_thread_end, NULL, &__dso_handle);
  is_watched = true;
}

// The main thread's destructors run only in exit. For another, only its callers tell.
bool yk_process_is_in_exit(void) {
  if (syscall(SYS_gettid) == getpid())
    return true;
  void *returns[16];
  for (int i = backtrace(returns, YK_COUNT(returns)); i-- > 0;) {
    Dl_info caller;
    if (dladdr((char *)returns[i] - 1, &caller) && caller.dli_sname &&
        strcmp(caller.dli_sname, "exit") == 0)
      return true;
  }
  return false;
}

__attribute__((constructor)) static void on_load(void) {
  struct rlimit limit = {0};
  getrlimit(RLIMIT_STACK, &limit);
  stack_top = getauxval(AT_RANDOM); // The kernel puts those bytes above the first frame.
  stack_bytes = YK_MIN(limit.rlim_cur, LARGEST_STACK);
  yk_process_watch_thread();
}
