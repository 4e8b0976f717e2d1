// Requests that MPI is working on, of which a poll tests a bounded number: the oldest, which are
// the likeliest to end next, and the others in turn.
#ifndef YOKE_MPI_WATCH_H
#define YOKE_MPI_WATCH_H

#include "base/list.h"
#include "mpi/group.h"

typedef struct yk_watched {
  yk_item item;
  MPI_Request request;
  uint64_t last_poll, number;
} yk_watched;

// Zeroed, it is empty.
typedef struct yk_watch {
  yk_list requests;
  size_t count;
  yk_item *next; // Whose turn it is, or NULL between rounds.
  uint64_t polls, added;
} yk_watch;

void yk_watch_add(yk_watch *watch, yk_watched *watched);

// How many requests were added since the oldest that is still open.
size_t yk_watch_lead(const yk_watch *watch);

// The polls, at least one, that it takes to look at every request.
size_t yk_watch_round(const yk_watch *watch);

// Gets a request that has left the watch, and MPI's error code for it.
typedef void yk_request_end(yk_watched *watched, int code, const MPI_Status *result);

// Returns whether any ended.
bool yk_watch_poll(yk_watch *watch, yk_request_end *end);

#endif
