#include "mpi/watch.h"

enum {
  WINDOW = 128
};

typedef struct batch {
  int count;
  yk_watched *watched[2 * WINDOW];
  MPI_Request requests[2 * WINDOW];
} batch;

void yk_watch_add(yk_watch *watch, yk_watched *watched) {
  watched->last_poll = watch->polls;
  yk_list_append(&watch->requests, &watched->item);
  watch->count++;
  watched->number = watch->added++;
}

size_t yk_watch_lead(const yk_watch *watch) {
  yk_item *oldest = watch->requests.first;
  return oldest ? watch->added - YK_CONTAINER(oldest, yk_watched, item)->number : 0;
}

size_t yk_watch_round(const yk_watch *watch) {
  return watch->count > (size_t)2 * WINDOW ? (watch->count - 1) / WINDOW : 1;
}

// Adds a window of those from `item` on that the batch lacks, and returns the one after them.
static yk_item *add_window(const yk_watch *watch, yk_item *item, batch *own) {
  for (int end = own->count + WINDOW; item && own->count < end; item = item->next) {
    yk_watched *watched = YK_CONTAINER(item, yk_watched, item);
    if (watched->last_poll == watch->polls)
      continue;
    watched->last_poll = watch->polls;
    own->watched[own->count] = watched;
    own->requests[own->count++] = watched->request;
  }
  return item;
}

bool yk_watch_poll(yk_watch *watch, yk_request_end *end) {
  if (!watch->requests.first)
    return false;
  batch own;
  own.count = 0;
  watch->polls++;
  yk_item *rest = add_window(watch, watch->requests.first, &own);
  watch->next = add_window(watch, watch->next ? watch->next : rest, &own);
  int ended = 0, indices[2 * WINDOW];
  MPI_Status results[2 * WINDOW];
  yk_mpi_enter();
  int code = MPI_Testsome(own.count, own.requests, &ended, indices, results);
  yk_mpi_leave();
  for (int i = 0; i < ended; i++) {
    yk_watched *watched = own.watched[indices[i]];
    yk_list_remove(&watch->requests, &watched->item);
    watch->count--;
    end(watched, code == MPI_ERR_IN_STATUS ? results[i].MPI_ERROR : code, &results[i]);
  }
  return ended > 0;
}
