#include "devices/signals.h"

#include "base/array.h"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

enum {
  SIGNAL_COUNT = 32 // Drivers leave the real-time signals alone.
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static size_t guards;
static struct sigaction application[SIGNAL_COUNT];

// The application may install a handler of its own while a build runs, so a change is undone only
// if the new handler lies in a driver or its compiler.
static bool is_to_be_undone(int number, const struct sigaction *action) {
  static const char *const libraries[] = {"llvm", "clang", "opencl", "ocl", "tbb", "driver"};
  void *address;
  memcpy(&address, &action->sa_handler, sizeof address);
  Dl_info info;
  struct link_map *object = NULL;
  if (!dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP))
    return false;
  const char *slash = strrchr(object->l_name, '/'); // The main program's name is empty.
  // PoCL's SIGFPE handler stays: without it, an integer division by zero in a kernel, which OpenCL
  // allows, would end the process.
  if (number == SIGFPE && slash && strstr(slash, "pocl"))
    return false;
  for (size_t i = 0; slash && i < YK_COUNT(libraries); i++)
    if (strcasestr(slash, libraries[i]))
      return true;
  return false;
}

static void review(bool first) {
  for (int number = 1; number < SIGNAL_COUNT; number++) {
    struct sigaction current;
    if (sigaction(number, NULL, &current) != 0)
      continue;
    if (!first && current.sa_handler != application[number].sa_handler &&
        is_to_be_undone(number, &current))
      sigaction(number, &application[number], NULL);
    else
      application[number] = current;
  }
}

void yk_signals_guard(void) {
  pthread_mutex_lock(&mutex);
  review(guards++ == 0);
  pthread_mutex_unlock(&mutex);
}

void yk_signals_restore(void) {
  pthread_mutex_lock(&mutex);
  review(false);
  guards--;
  pthread_mutex_unlock(&mutex);
}
