#include "devices/signals.h"

#include "base/array.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>

enum {
  SIGNAL_COUNT = 32 // Drivers leave the real-time signals alone.
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static size_t guards, driver_count, loaded_count;
static uintptr_t
    loaded[1024]; // The base addresses of the objects that came as devices were opened.
static struct driver {
  const struct link_map *library; // The loader never unloads one.
  bool traps_division;
} drivers[64];
static struct sigaction application[SIGNAL_COUNT];

static struct link_map *object_at(const void *address) {
  Dl_info info;
  struct link_map *object = NULL;
  return dladdr1(address, &info, (void **)&object, RTLD_DL_LINKMAP) ? object : NULL;
}

void yk_signals_add_driver(const void *address, bool traps_division) {
  struct link_map *library = object_at(address);
  pthread_mutex_lock(&mutex);
  size_t index = 0;
  while (index < driver_count && drivers[index].library != library)
    index++;
  if (library && index == driver_count && index < YK_COUNT(drivers))
    drivers[driver_count++] = (struct driver){library, traps_division};
  pthread_mutex_unlock(&mutex);
}

static int add_loaded(struct dl_phdr_info *object, size_t size, void *known) {
  (void)size;
  if (*(size_t *)known)
    --*(size_t *)known;
  else if (loaded_count < YK_COUNT(loaded))
    loaded[loaded_count++] = object->dlpi_addr;
  return 0;
}

size_t yk_signals_claim_objects(size_t known) {
  pthread_mutex_lock(&mutex);
  size_t left = known;
  dl_iterate_phdr(add_loaded, &left);
  pthread_mutex_unlock(&mutex);
  return known - left;
}

// Whether the library is linked with the other, directly or through a few more.
static bool needs(const struct link_map *library, const struct link_map *other, int depth) {
  const char *names = NULL;
  for (const ElfW(Dyn) *entry = library->l_ld; entry->d_tag != DT_NULL; entry++)
    if (entry->d_tag == DT_STRTAB)
      memcpy(&names, &entry->d_un.d_ptr, sizeof names);
  bool is_found = false;
  for (const ElfW(Dyn) *entry = library->l_ld; !is_found && entry->d_tag != DT_NULL; entry++) {
    void *handle = entry->d_tag == DT_NEEDED
                       ? dlopen(names + entry->d_un.d_val, RTLD_LAZY | RTLD_NOLOAD)
                       : NULL;
    struct link_map *needed;
    is_found = handle && dlinfo(handle, RTLD_DI_LINKMAP, &needed) == 0 &&
               (needed == other || (depth && needs(needed, other, depth - 1)));
    if (handle)
      dlclose(handle);
  }
  return is_found;
}

// The driver itself, or a module that was loaded after it from its folder.
static bool is_part_of(const struct link_map *library, const struct link_map *object) {
  const char *slash = strrchr(library->l_name, '/');
  bool is_beside =
      slash && strncmp(library->l_name, object->l_name, (size_t)(slash + 1 - library->l_name)) == 0;
  while (is_beside && object && object != library)
    object = object->l_prev;
  return object == library;
}

// The application may install a handler of its own while a build runs, so a change is undone only
// if the new handler lies in a driver, or in a library that one needs or has loaded.
static bool is_to_be_undone(int number, const struct sigaction *action) {
  void *address;
  memcpy(&address, &action->sa_handler, sizeof address);
  const struct link_map *object = object_at(address);
  bool is_drivers = false;
  for (size_t i = 0; object && object != object_at(gnu_get_libc_version()) && i < driver_count;
       i++) {
    bool is_needed = needs(drivers[i].library, object, 2);
    bool is_part = !is_needed && is_part_of(drivers[i].library, object);
    if (is_part && number == SIGFPE && drivers[i].traps_division)
      return false;
    is_drivers |= is_needed || is_part;
  }
  for (size_t i = 0; object && i < loaded_count; i++)
    is_drivers |= object->l_addr == loaded[i];
  return is_drivers;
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
