#include "mpi/request_set.h"

enum {
  WINDOW = 128
};

typedef struct batch {
  int count;
  yk_request *entry[2 * WINDOW];
  MPI_Request requests[2 * WINDOW];
} batch;

void yk_request_set_add(yk_request_set *set, yk_request *entry) {
  entry->last_poll = set->polls;
  yk_list_append(&set->requests, &entry->item);
  set->count++;
  entry->number = set->added++;
}

size_t yk_request_set_lead(const yk_request_set *set) {
  yk_item *oldest = set->requests.first;
  return oldest ? set->added - YK_CONTAINER(oldest, yk_request, item)->number : 0;
}

size_t yk_request_set_round(const yk_request_set *set) {
  return set->count > (size_t)2 * WINDOW ? (set->count - 1) / WINDOW : 1;
}

// Adds a window of those from `item` on that the batch lacks, and returns the one after them.
static yk_item *add_window(const yk_request_set *set, yk_item *item, batch *own) {
  for (int end = own->count + WINDOW; item && own->count < end; item = item->next) {
    yk_request *entry = YK_CONTAINER(item, yk_request, item);
    if (entry->last_poll == set->polls)
      continue;
    entry->last_poll = set->polls;
    own->entry[own->count] = entry;
    own->requests[own->count++] = entry->request;
  }
  return item;
}

bool yk_request_set_poll(yk_request_set *set, yk_request_end *end) {
  if (!set->requests.first)
    return false;
  batch own;
  own.count = 0;
  set->polls++;
  yk_item *rest = add_window(set, set->requests.first, &own);
  set->next = add_window(set, set->next ? set->next : rest, &own);
  int ended = 0, indices[2 * WINDOW];
  MPI_Status results[2 * WINDOW];
  yk_mpi_enter();
  int code = MPI_Testsome(own.count, own.requests, &ended, indices, results);
  yk_mpi_leave();
  for (int i = 0; i < ended; i++) {
    yk_request *entry = own.entry[indices[i]];
    yk_list_remove(&set->requests, &entry->item);
    set->count--;
    end(entry, code == MPI_ERR_IN_STATUS ? results[i].MPI_ERROR : code, &results[i]);
  }
  return ended > 0;
}
