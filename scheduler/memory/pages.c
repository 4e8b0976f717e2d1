#include "scheduler/memory/pages.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

char *yk_pages_map(size_t size, size_t offset) {
  char *pages =
      mmap(NULL, offset + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (pages == MAP_FAILED)
    return NULL;
  madvise(pages, offset + size, MADV_HUGEPAGE);
  return pages + offset;
}

void yk_pages_unmap(char *bytes, size_t size) {
  size_t offset = (uintptr_t)bytes % (size_t)getpagesize();
  munmap(bytes - offset, offset + size);
}

// For the holder of the mutex.
static yk_pages take_at(yk_spare_pages *spares, size_t index) {
  yk_pages *at = &spares->items[index], taken = *at;
  memmove(at, at + 1, (--spares->count - index) * sizeof *at);
  return taken;
}

// The latest are the likeliest to be in the processor's cache.
char *yk_pages_take(yk_spare_pages *spares, size_t size) {
  uv_mutex_lock(&spares->mutex);
  size_t after = spares->count;
  while (after && spares->items[after - 1].size != size)
    after--;
  char *bytes = after ? take_at(spares, after - 1).bytes : NULL;
  uv_mutex_unlock(&spares->mutex);
  return bytes ? memset(bytes, 0, size) : NULL;
}

static void drop_oldest(yk_spare_pages *spares) {
  yk_pages oldest = take_at(spares, 0);
  yk_pages_unmap(oldest.bytes, oldest.size);
}

void yk_pages_keep(yk_spare_pages *spares, char *bytes, size_t size) {
  uv_mutex_lock(&spares->mutex);
  if (spares->count == YK_COUNT(spares->items))
    drop_oldest(spares);
  spares->items[spares->count++] = (yk_pages){bytes, size};
  uv_mutex_unlock(&spares->mutex);
}

void yk_pages_drop(yk_spare_pages *spares) {
  uv_mutex_lock(&spares->mutex);
  while (spares->count)
    drop_oldest(spares);
  uv_mutex_unlock(&spares->mutex);
}
