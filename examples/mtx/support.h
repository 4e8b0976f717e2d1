// What the files of this library share.
#ifndef YOKE_EXAMPLES_MTX_SUPPORT_H
#define YOKE_EXAMPLES_MTX_SUPPORT_H

#include <yoke.h>

// Returns the status of `call` unless it is YOKE_OK.
#define TRY(call)                                                                                  \
  do {                                                                                             \
    yoke_status tried_status = (call);                                                             \
    if (tried_status != YOKE_OK)                                                                   \
      return tried_status;                                                                         \
  } while (0)

static inline yoke_status out_of_memory(void) {
  yoke_fail(YOKE_ERROR_MEMORY, "the host is out of memory");
  return YOKE_ERROR_MEMORY;
}

#endif
