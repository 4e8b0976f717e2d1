// Closes the open runtimes before MPI is finalized, and sees that each is closed only once.
#pragma once

#include "base/list.h"

#include <stdbool.h>
#include <yoke.h>

// Part of a runtime. Only the thread that has claimed it may open or close that.
typedef struct yk_closable {
  yoke_status (*close)(struct yk_closable *closable); // After it, the runtime never calls MPI.
  yk_item item;
  bool is_listed, is_claimed;
} yk_closable;

// On success the caller has the claim. It gives that up by one of the next two.
yoke_status yk_closable_begin_open(yk_closable *closable);
void yk_closable_opened(yk_closable *closable);
void yk_closable_closed(yk_closable *closable);

// Calls `close` unless that has been done, and waits if another thread is doing it.
yoke_status yk_closable_close(yk_closable *closable);
