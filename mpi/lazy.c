#include "mpi/lazy.h"

#include "base/array.h"
#include "base/status.h"

#include <sys/mman.h>

typedef struct mapping {
  void *pages;
  size_t size;
} mapping;

static void unmap(void *user, yoke_status status, const char *message) {
  (void)status, (void)message;
  mapping *own = user;
  munmap(own->pages, own->size);
  free(own);
}

yoke_status yk_lazy_buffer_create(yoke_runtime *runtime, size_t size, const char *name,
                                  yoke_buffer **out_buffer) {
  mapping *own = malloc(sizeof *own);
  if (!own)
    return YK_OUT_OF_MEMORY();
  own->size = YK_MAX(size, 1);
  own->pages = mmap(NULL, own->size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (own->pages == MAP_FAILED) {
    free(own);
    return YK_FAIL(YOKE_ERROR_MEMORY, "no room for the %zu bytes of buffer %s", size, name);
  }
  madvise(own->pages, own->size, MADV_NOHUGEPAGE);
  yoke_buffer_options options = {sizeof options, .name = name, .released = unmap, .user = own};
  yoke_status status = yoke_buffer_wrap(runtime, own->pages, size, &options, out_buffer);
  if (status != YOKE_OK)
    unmap(own, status, "");
  return status;
}
