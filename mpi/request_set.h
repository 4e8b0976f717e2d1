// Requests that MPI is working on, of which a poll tests a bounded number: the oldest, which are
// the likeliest to end next, and the others in turn.
#pragma once

#include "base/list.h"
#include "mpi/group.h"

typedef struct yk_request {
  yk_item item;
  MPI_Request request;
  uint64_t last_poll, number;
} yk_request;

// Zeroed, it is empty.
typedef struct yk_request_set {
  yk_list requests;
  size_t count;
  yk_item *next; // Whose turn it is, or NULL between rounds.
  uint64_t polls, added;
} yk_request_set;

void yk_request_set_add(yk_request_set *set, yk_request *entry);

// How many requests were added since the oldest that is still open.
size_t yk_request_set_lead(const yk_request_set *set);

// The polls, at least one, that it takes to look at every request.
size_t yk_request_set_round(const yk_request_set *set);

// Gets a request that has left the set, and MPI's error code for it.
typedef void yk_request_end(yk_request *entry, int code, const MPI_Status *result);

// Returns whether any ended.
bool yk_request_set_poll(yk_request_set *set, yk_request_end *end);
