#include "mpi/group.h"

#include "base/array.h"

#include <stdio.h>
#include <time.h>

// A sleep is this fraction of the silence before it, which bounds both the delay and the wake-ups.
#define SLEEP_DIVISOR 8
#define SHORTEST_SLEEP (10 * YK_MICROSECOND)
#define LONGEST_SLEEP YK_MILLISECOND

enum {
  QUICK_POLLS = 16,  // A collective advances one step a poll, even if all the ranks are there.
  POLLS_A_SLEEP = 8, // More than these earn a longer one.
  MESSAGE_BYTES = 8192
};

static uv_once_t once = UV_ONCE_INIT;
static uv_mutex_t calls;

static void prepare_process(void) {
  uv_mutex_init(&calls);
}

void yk_mpi_enter(void) {
  uv_once(&once, prepare_process);
  uv_mutex_lock(&calls);
}

void yk_mpi_leave(void) {
  uv_mutex_unlock(&calls);
}

yoke_status yk_mpi_check(int code) {
  if (code == MPI_SUCCESS)
    return YOKE_OK;
  char text[MPI_MAX_ERROR_STRING] = "";
  int length;
  MPI_Error_string(code, text, &length);
  return YK_FAIL(YOKE_ERROR_SYSTEM, "MPI failed: %s", text);
}

yoke_status yk_mpi_leave_with(int code) {
  yoke_status status = yk_mpi_check(code);
  yk_mpi_leave();
  return status;
}

uint64_t yk_mpi_backoff(uint64_t last_activity, size_t polls) {
  uint64_t backoff = (uv_hrtime() - last_activity) / SLEEP_DIVISOR;
  return YK_MIN(YK_MAX(backoff, SHORTEST_SLEEP), LONGEST_SLEEP * (1 + polls / POLLS_A_SLEEP));
}

yoke_status yk_mpi_await(yoke_status started, MPI_Request *request) {
  YK_TRY(started);
  uint64_t start = uv_hrtime();
  for (int polls = 0, is_done = 0; !is_done; polls += polls < QUICK_POLLS) {
    if (polls == QUICK_POLLS)
      nanosleep(&(struct timespec){.tv_nsec = (long)yk_mpi_backoff(start, 1)}, NULL);
    YK_TRY(YK_MPI(MPI_Test(request, &is_done, MPI_STATUS_IGNORE)));
  }
  return YOKE_OK;
}

static yoke_status describe(MPI_Comm communicator, yk_group *out_group) {
  out_group->communicator = communicator;
  YK_TRY(YK_MPI(MPI_Comm_size(communicator, &out_group->size)));
  return YK_MPI(MPI_Comm_rank(communicator, &out_group->rank));
}

yoke_status yk_group_open(MPI_Comm communicator, yk_group *out_group) {
  MPI_Request request;
  MPI_Comm copy;
  YK_TRY(yk_mpi_await(YK_MPI(MPI_Comm_idup(communicator, &copy, &request)), &request));
  return describe(copy, out_group);
}

// The split blocks, and keeps other runtimes' threads out of MPI meanwhile. After the barrier, no
// rank needs those to reach it.
yoke_status yk_group_open_host(const yk_group *group, yk_group *out_group) {
  MPI_Request request;
  MPI_Comm host;
  YK_TRY(yk_mpi_await(YK_MPI(MPI_Ibarrier(group->communicator, &request)), &request));
  YK_TRY(YK_MPI(MPI_Comm_split_type(group->communicator, MPI_COMM_TYPE_SHARED, group->rank,
                                    MPI_INFO_NULL, &host)));
  return describe(host, out_group);
}

void yk_group_close(yk_group *group) {
  if (group->size)
    YK_MPI(MPI_Comm_free(&group->communicator));
  group->size = 0;
}

yoke_status yk_group_reduce(const yk_group *group, uint64_t *values, size_t count,
                            MPI_Op operation) {
  MPI_Request request;
  return yk_mpi_await(YK_MPI(MPI_Iallreduce(MPI_IN_PLACE, values, (int)count, MPI_UINT64_T,
                                            operation, group->communicator, &request)),
                      &request);
}

static yoke_status broadcast_failure(const yk_group *group, int root, const yk_error *own) {
  struct {
    yoke_status status;
    char message[MESSAGE_BYTES];
  } failure = {.status = own->status};
  snprintf(failure.message, sizeof failure.message, "%s", yk_error_message(own));
  MPI_Request request;
  YK_TRY(yk_mpi_await(
      YK_MPI(MPI_Ibcast(&failure, sizeof failure, MPI_BYTE, root, group->communicator, &request)),
      &request));
  return yoke_fail(failure.status, "rank %d: %s", root, failure.message);
}

// Some builds of Open MPI compare unsigned integers as signed ones, so the top bit stays clear.
static uint64_t negated(uint64_t value) {
  return INT64_MAX - value;
}

// The first rank with a cause of its own reports for all.
yoke_status yk_group_agree(const yk_group *group, yoke_status status, yk_agreement *agreement) {
  yk_error error = {0};
  yk_error_keep(&error, status);
  uint64_t claim = (uint64_t)!agreement->is_secondary << 32 | (uint32_t)(group->size - group->rank);
  yk_proposal own = agreement->own;
  own.subject &= INT64_MAX;
  uint64_t most[] = {
      status == YOKE_OK ? 0 : claim, own.call,         own.subject, own.flag, negated(own.call),
      negated(own.subject),          negated(own.flag)};
  status = yk_group_reduce(group, most, YK_COUNT(most), MPI_MAX);
  agreement->is_reduced = status == YOKE_OK;
  agreement->most = (yk_proposal){most[1], most[2], most[3]};
  agreement->least = (yk_proposal){negated(most[4]), negated(most[5]), negated(most[6])};
  if (status == YOKE_OK && most[0])
    status = broadcast_failure(group, group->size - (int)(uint32_t)most[0], &error);
  yk_error_clear(&error);
  return status;
}
