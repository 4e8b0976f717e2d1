#include "mpi/progress.h"

#include "base/array.h"
#include "base/region.h"

// MPI counts in ints, and bytes that are thrown away need room. So a message goes in chunks, one
// after another under one tag.
#define CHUNK_BYTES ((size_t)256 << 20)
// Some transports move a long message only while both ends poll, and MPI tells of nothing but its
// end. So its first byte goes alone and synchronously, which tells each end that the other is
// ready. They then poll without sleeping, for about as long as copying the rest would take.
#define LONG_MESSAGE_BYTES ((size_t)64 << 10)
#define SPIN_TIME (500 * YK_MICROSECOND)
#define BYTES_A_NANOSECOND 1

// A poll that takes this long has moved a part. A longer gap between two was another thread's time.
#define BUSY_POLL (20 * YK_MICROSECOND)

enum {
  MOST_LEAD = 1024,
  SENDS_A_MILLISECOND = 8 // Fewer than a sleeping receiver takes in.
};

static bool is_opening(const yk_message *message) {
  return !message->moved && yk_region_bytes(message->shape) >= LONG_MESSAGE_BYTES;
}

// Whole rows, or a part of one. Its offset is from the message's first byte.
static yoke_region next_chunk(const yk_message *message) {
  yoke_region shape = message->shape;
  size_t row = message->moved / shape.row_bytes, column = message->moved % shape.row_bytes;
  size_t offset = row * shape.pitch + column;
  if (is_opening(message))
    return yk_range(0, 1);
  if (column || shape.row_bytes > CHUNK_BYTES)
    return yk_range(offset, offset + YK_MIN(shape.row_bytes - column, CHUNK_BYTES));
  return yk_region(offset, shape.row_bytes, YK_MIN(shape.rows - row, CHUNK_BYTES / shape.row_bytes),
                   shape.pitch);
}

static void complete(yk_message *message, yoke_status status, bool is_missing) {
  yoke_task *task = message->task;
  if (task && status == YOKE_OK) {
    message->progress->messages[message->is_send]++;
    message->progress->bytes[message->is_send] +=
        message->bytes == &message->signal ? 0 : message->moved;
  }
  message->progress->pending--;
  message->completed(message, is_missing);
  if (task)
    yoke_task_finish(task, status);
}

static int start_chunk(yk_message *message, MPI_Request *out_request) {
  MPI_Comm communicator = message->progress->group.communicator;
  yoke_region chunk = message->task ? next_chunk(message) : yk_range(0, 0);
  MPI_Datatype type = MPI_BYTE;
  int count = (int)chunk.row_bytes, code = MPI_SUCCESS;
  if (chunk.rows > 1) {
    code = MPI_Type_create_hvector((int)chunk.rows, count, (MPI_Aint)chunk.pitch, MPI_BYTE, &type);
    if (code != MPI_SUCCESS)
      return code;
    code = MPI_Type_commit(&type);
    count = 1;
  }
  char *first = message->bytes + chunk.offset;
  // A short send ends at once however far behind its receiver is, so now and then one waits for it.
  bool is_synchronous =
      is_opening(message) || (message->progress->moving.added + 1) % MOST_LEAD == 0;
  if (code == MPI_SUCCESS && message->is_send)
    code = (is_synchronous ? MPI_Issend : MPI_Isend)(first, count, type, message->peer,
                                                     message->tag, communicator, out_request);
  else if (code == MPI_SUCCESS)
    code = MPI_Irecv(first, count, type, message->peer, message->tag, communicator, out_request);
  if (chunk.rows > 1)
    MPI_Type_free(&type);
  return code;
}

// Open MPI goes through its whole backlog of sends at each poll, and hangs if tens of thousands
// overtake one. So few start after the oldest that is open. But that one may be waiting for a later
// one, so a few start regardless.
static void start_waiting(yk_progress_thread *progress, uint64_t now) {
  uint64_t regardless = progress->moving.added;
  if (now - progress->last_forced_start >= YK_MILLISECOND) {
    regardless += SENDS_A_MILLISECOND;
    progress->last_forced_start = now;
  }
  while (progress->waiting.first && (yk_request_set_lead(&progress->moving) < MOST_LEAD ||
                                     progress->moving.added < regardless)) {
    yk_message *message = YK_CONTAINER(yk_list_take(&progress->waiting), yk_message, item);
    yoke_status status = YK_MPI(start_chunk(message, &message->chunk.request));
    if (status != YOKE_OK) {
      complete(message, status, false);
      continue;
    }
    yk_request_set *set =
        message->is_send || message->moved ? &progress->moving : &progress->expected;
    yk_request_set_add(set, &message->chunk);
    if (!message->moved)
      continue;
    progress->under_way++;
    progress->spin_time = YK_MAX(progress->spin_time, SPIN_TIME) +
                          yk_region_bytes(next_chunk(message)) / BYTES_A_NANOSECOND;
  }
}

// Returns whether more is to come.
static bool count_chunk(yk_message *message, bool is_empty) {
  if (is_empty)
    return false;
  message->moved += yk_region_bytes(next_chunk(message));
  return message->moved < yk_region_bytes(message->shape);
}

static void end_chunk(yk_request *chunk, int code, const MPI_Status *result) {
  yk_message *message = YK_CONTAINER(chunk, yk_message, chunk);
  if (message->moved && --message->progress->under_way == 0)
    message->progress->spin_time = 0;
  int count = message->task != NULL;
  yk_mpi_enter();
  if (code == MPI_SUCCESS && !message->is_send)
    code = MPI_Get_count(result, MPI_BYTE, &count);
  yoke_status status = yk_mpi_leave_with(code);
  if (status == YOKE_OK && count_chunk(message, count == 0))
    yk_list_append(&message->progress->waiting, &message->item);
  else if (status == YOKE_OK && count == 0)
    complete(message, yoke_fail(YOKE_ERROR_DATA_LOST, "it failed on rank %d", message->peer),
             !message->is_send);
  else
    complete(message, status, false);
}

// `*out_count` stays negative if no chunk has come, or there is no room for it yet.
static yoke_status discard_chunk(const yk_message *message, int *out_count) {
  MPI_Comm communicator = message->progress->group.communicator;
  MPI_Status found;
  int has_come, count;
  YK_TRY(YK_MPI(MPI_Iprobe(message->peer, message->tag, communicator, &has_come, &found)));
  if (!has_come)
    return YOKE_OK;
  YK_TRY(YK_MPI(MPI_Get_count(&found, MPI_BYTE, &count)));
  void *room = malloc((size_t)count + 1);
  if (!room)
    return YOKE_OK;
  *out_count = count;
  yoke_status status = YK_MPI(MPI_Recv(room, count, MPI_BYTE, message->peer, message->tag,
                                       communicator, MPI_STATUS_IGNORE));
  free(room);
  return status;
}

static bool poll_discarded(yk_progress_thread *progress) {
  bool is_active = false;
  YK_LIST_EACH (message, progress->discarded, yk_message, item) {
    int count = -1;
    yoke_status status = discard_chunk(message, &count);
    is_active |= count >= 0;
    if (status == YOKE_OK && (count < 0 || count_chunk(message, count == 0)))
      continue;
    yk_list_remove(&progress->discarded, &message->item);
    complete(message, status, false);
  }
  return is_active;
}

// Sleeps until the deadline or the next message. False when it is time to stop.
static bool take_posted(yk_progress_thread *progress, uint64_t deadline, bool *out_is_active) {
  yk_lock(&progress->monitor);
  while (!progress->posted.first && !progress->is_stopping &&
         (deadline != YK_NEVER || !progress->pending) && yk_wait(&progress->monitor, deadline)) {
  }
  *out_is_active = progress->posted.first != NULL;
  for (yk_item *item; (item = yk_list_take(&progress->posted));) {
    const yk_message *message = YK_CONTAINER(item, yk_message, item);
    yk_list_append(message->task || message->is_send ? &progress->waiting : &progress->discarded,
                   item);
  }
  bool goes_on = !progress->is_stopping;
  yk_unlock(&progress->monitor);
  return goes_on;
}

// Returns whether anything moved.
static bool poll_all(yk_progress_thread *progress) {
  uint64_t start = uv_hrtime();
  bool is_active = yk_request_set_poll(&progress->moving, end_chunk);
  is_active |= yk_request_set_poll(&progress->expected, end_chunk);
  // MPI takes in messages only when it is called, also those whose nodes have not started.
  if (!progress->moving.count && !progress->expected.count && progress->pending)
    YK_MPI(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, progress->group.communicator, &(int){0},
                      MPI_STATUS_IGNORE));
  is_active |= progress->under_way && uv_hrtime() - start > BUSY_POLL;
  return poll_discarded(progress) || is_active;
}

// The polls that it takes to look at every request.
static size_t count_round(const yk_progress_thread *progress) {
  size_t moving = yk_request_set_round(&progress->moving),
         expected = yk_request_set_round(&progress->expected);
  return YK_MAX(moving, expected);
}

static uint64_t wake_time(const yk_progress_thread *progress, uint64_t last_activity) {
  size_t polls = progress->waiting.first ? 1 : count_round(progress); // A forced start is due soon.
  return progress->pending ? uv_hrtime() + yk_mpi_backoff(last_activity, polls) : YK_NEVER;
}

static void work(void *argument) {
  yk_progress_thread *progress = argument;
  uint64_t last_activity = 0, last_poll = 0, quiet_polls = 0, deadline = YK_NEVER;
  for (bool is_active; take_posted(progress, deadline, &is_active);) {
    start_waiting(progress, uv_hrtime());
    is_active |= poll_all(progress);
    uint64_t now = uv_hrtime(), spent = YK_MIN(now - last_poll, BUSY_POLL);
    last_poll = now;
    progress->spin_time -= YK_MIN(spent, progress->spin_time);
    is_active |= progress->spin_time > 0;
    if (is_active)
      last_activity = now;
    quiet_polls = is_active ? 0 : quiet_polls + 1;
    bool may_sleep = quiet_polls >= count_round(progress);
    quiet_polls = may_sleep ? 0 : quiet_polls;
    deadline = may_sleep ? wake_time(progress, last_activity) : 0;
  }
}

yoke_status yk_progress_start(yk_progress_thread *progress) {
  yk_monitor_init(&progress->monitor);
  yoke_status status = yk_thread_start(&progress->thread, "yoke-progress", work, progress);
  progress->has_thread = status == YOKE_OK;
  if (!progress->has_thread)
    yk_monitor_destroy(&progress->monitor);
  return status;
}

void yk_progress_stop(yk_progress_thread *progress) {
  if (!progress->has_thread)
    return;
  yk_lock(&progress->monitor);
  progress->is_stopping = true;
  yk_wake_all(&progress->monitor);
  yk_unlock(&progress->monitor);
  uv_thread_join(&progress->thread);
  yk_monitor_destroy(&progress->monitor);
}

void yk_progress_expect(yk_progress_thread *progress, size_t count) {
  yk_lock(&progress->monitor);
  if (count && atomic_fetch_add(&progress->pending, count) == 0)
    yk_wake_all(&progress->monitor);
  yk_unlock(&progress->monitor);
}

static void post(yk_message *message, yoke_task *task, char *bytes) {
  if (atomic_exchange(&message->is_posted, true))
    return;
  yk_progress_thread *progress = message->progress;
  message->task = task;
  message->bytes = bytes ? bytes : &message->signal;
  yk_lock(&progress->monitor);
  yk_list_append(&progress->posted, &message->item);
  yk_wake_all(&progress->monitor);
  yk_unlock(&progress->monitor);
}

void yk_message_abandon(yk_message *message) {
  post(message, NULL, NULL);
}

static yk_message *message_in(void *const *args) {
  return *(yk_message *const *)args[0];
}

static void start_region(void *user, yoke_task *task, void *const *args) {
  (void)user;
  post(message_in(args), task, args[1]);
}

static void start_signal(void *user, yoke_task *task, void *const *args) {
  (void)user;
  post(message_in(args), task, NULL);
}

static void skip(void *user, void *const *args, yoke_status status, const char *cause) {
  (void)user, (void)status, (void)cause;
  yk_message_abandon(message_in(args));
}

yoke_status yk_message_add_node(yoke_graph *graph, yk_message *message, bool is_send,
                                yoke_buffer *buffer, yoke_region region, yoke_node *out_node) {
  yoke_arg args[] = {yoke_value(&message, sizeof message),
                     yoke_part(buffer, region, is_send ? YOKE_READ : YOKE_DISCARD)};
  yoke_async async = {.struct_size = sizeof async,
                      .start = buffer ? start_region : start_signal,
                      .skipped = skip,
                      .args = args,
                      .arg_count = buffer ? 2 : 1};
  return yoke_graph_async(graph, &async, out_node);
}
