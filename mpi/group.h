// The ranks of a communicator, and how they agree. No wait here spins, as MPI's own do: a rank may
// have one core, and kernels to run on it.
#pragma once

#include "base/status.h"
#include "base/thread.h"

#include <mpi.h>

typedef struct yk_group {
  MPI_Comm communicator;
  int rank, size;
} yk_group;

// Every call into MPI is made between these two, which is all that MPI_THREAD_SERIALIZED asks.
void yk_mpi_enter(void);
void yk_mpi_leave(void);

// For MPI's return codes, which arrive only if the application's error handler returns.
yoke_status yk_mpi_check(int code);

// Makes one call, which does not block.
#define YK_MPI(call) (yk_mpi_enter(), yk_mpi_leave_with(call))
yoke_status yk_mpi_leave_with(int code);

// How long to sleep before the next round of `polls`, when nothing has happened since
// `last_activity`.
uint64_t yk_mpi_backoff(uint64_t last_activity, size_t polls);

// Waits for a request, if `started`, the status of the call that made it, is YOKE_OK.
yoke_status yk_mpi_await(yoke_status started, MPI_Request *request);

// The rest is collective.
yoke_status yk_group_open(MPI_Comm communicator, yk_group *out_group);

// The ranks of `group` that are on this host.
yoke_status yk_group_open_host(const yk_group *group, yk_group *out_group);

// Also accepts a zeroed group.
void yk_group_close(yk_group *group);
yoke_status yk_group_reduce(const yk_group *group, uint64_t *values, size_t count,
                            MPI_Op operation);

// What each rank brings to an agreement, and then the least and the most that any brought.
typedef struct yk_proposal {
  uint64_t call, subject, flag;
} yk_proposal;

typedef struct yk_agreement {
  yk_proposal own, least, most;
  bool is_secondary; // This rank's failure only follows from another's.
  bool is_reduced;
} yk_agreement;

// Gives YOKE_OK if every rank's `status` is. Otherwise all get one rank's status and message.
yoke_status yk_group_agree(const yk_group *group, yoke_status status, yk_agreement *agreement);
