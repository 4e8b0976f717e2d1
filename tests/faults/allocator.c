#include "tests/faults/allocator.h"

#include <errno.h>
#include <jansson.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <uv.h>

enum {
  BUCKETS = 509,
  BLOCKS_IN_BUCKET = 256
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static uint64_t count, failing_first, failing_end;
static struct bucket {
  size_t count;
  void *blocks[BLOCKS_IN_BUCKET];
} buckets[BUCKETS];
static size_t block_count;

void allocator_fail(uint64_t first, uint64_t end) {
  pthread_mutex_lock(&lock);
  count = 0;
  failing_first = first;
  failing_end = end;
  pthread_mutex_unlock(&lock);
}

uint64_t allocator_count(void) {
  pthread_mutex_lock(&lock);
  uint64_t counted = count;
  pthread_mutex_unlock(&lock);
  return counted;
}

size_t allocator_live(void) {
  pthread_mutex_lock(&lock);
  size_t live = block_count;
  pthread_mutex_unlock(&lock);
  return live;
}

static _Thread_local bool is_parsing;

static bool granted(void) {
  if (is_parsing)
    return true;
  pthread_mutex_lock(&lock);
  bool refused = failing_first <= count && count < failing_end;
  count++;
  pthread_mutex_unlock(&lock);
  if (refused)
    errno = ENOMEM;
  return !refused;
}

static void *remember(void *block) {
  if (!block)
    return NULL;
  struct bucket *own = &buckets[(uintptr_t)block % BUCKETS];
  pthread_mutex_lock(&lock);
  if (own->count == BLOCKS_IN_BUCKET)
    abort();
  own->blocks[own->count++] = block;
  block_count++;
  pthread_mutex_unlock(&lock);
  return block;
}

// It may be a block that the C library allocated by itself.
static void forget(const void *block) {
  struct bucket *own = &buckets[(uintptr_t)block % BUCKETS];
  pthread_mutex_lock(&lock);
  for (size_t i = own->count; i-- > 0;) {
    if (own->blocks[i] == block) {
      own->blocks[i] = own->blocks[--own->count];
      block_count--;
      break;
    }
  }
  pthread_mutex_unlock(&lock);
}

// Declares the linker's two names for a function, and begins the definition of the wrapper.
#define WRAP(result, name, parameters)                                                             \
  result __real_##name parameters;                                                                 \
  result __wrap_##name parameters;                                                                 \
  result __wrap_##name parameters

// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker's names
WRAP(void *, malloc, (size_t size)) {
  return granted() ? remember(__real_malloc(size)) : NULL;
}

WRAP(void *, calloc, (size_t items, size_t size)) {
  return granted() ? remember(__real_calloc(items, size)) : NULL;
}

WRAP(void *, aligned_alloc, (size_t alignment, size_t size)) {
  return granted() ? remember(__real_aligned_alloc(alignment, size)) : NULL;
}

WRAP(int, posix_memalign, (void **out_block, size_t alignment, size_t size)) {
  int error = granted() ? __real_posix_memalign(out_block, alignment, size) : ENOMEM;
  if (!error)
    remember(*out_block);
  return error;
}

WRAP(char *, strdup, (const char *text)) {
  return granted() ? remember(__real_strdup(text)) : NULL;
}

WRAP(char *, strndup, (const char *text, size_t size)) {
  return granted() ? remember(__real_strndup(text, size)) : NULL;
}

void *__real_realloc(void *block, size_t size);

static void *reallocate(void *block, size_t size) {
  forget(block);
  return remember(__real_realloc(block, size));
}

WRAP(void *, realloc, (void *block, size_t size)) {
  return granted() ? reallocate(block, size) : NULL;
}

WRAP(void, free, (void *block)) {
  forget(block);
  __real_free(block);
}

WRAP(void *, mmap, (void *hint, size_t size, int access, int flags, int file, off_t offset)) {
  void *block = granted() ? __real_mmap(hint, size, access, flags, file, offset) : MAP_FAILED;
  return block == MAP_FAILED ? block : remember(block);
}

WRAP(int, munmap, (void *block, size_t size)) {
  forget(block);
  return __real_munmap(block, size);
}

// Jansson's parser corrupts the heap when it cannot grow a token, so a parse fails as a whole.
WRAP(json_t *, json_loadb, (const char *text, size_t size, size_t flags, json_error_t *error)) {
  is_parsing = granted();
  json_t *parsed = is_parsing ? __real_json_loadb(text, size, flags, error) : NULL;
  is_parsing = false;
  return parsed;
}

// A thread's stack is an allocation too.
WRAP(int, uv_thread_create, (uv_thread_t * out_thread, uv_thread_cb entry, void *argument)) {
  return granted() ? __real_uv_thread_create(out_thread, entry, argument) : UV_EAGAIN;
}
// NOLINTEND(clang-diagnostic-reserved-identifier)

void allocator_install(void) {
  // libuv aborts when it cannot grow its table of descriptors, so its reallocations never fail.
  if (uv_replace_allocator(__wrap_malloc, reallocate, __wrap_calloc, __wrap_free))
    abort();
  json_set_alloc_funcs(__wrap_malloc, __wrap_free);
}
