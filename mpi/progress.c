#include "mpi/courier.h"

#include "base/array.h"
#include "base/region.h"

// MPI counts in ints, and bytes that are thrown away need room. So a message goes in chunks, one
// after another under one tag.
#define CHUNK_BYTES ((size_t)256 << 20)
// Some transports move a long message only while both ends poll, and MPI tells of nothing but its
// end. So its first byte goes alone and synchronously, which tells each end that the other is
// ready. They then poll without sleeping, for about as long as copying the rest would take.
#define LONG_MESSAGE_BYTES ((size_t)64 << 10)
#define EAGER_TIME (500 * YK_MICROSECOND)
#define BYTES_A_NANOSECOND 1

// A poll that takes this long has moved a part. A longer gap between two was another thread's time.
#define BUSY_POLL (20 * YK_MICROSECOND)

enum {
  MOST_LEAD = 1024,
  SENDS_A_MILLISECOND = 8 // Fewer than a napping receiver takes in.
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

static void settle(yk_message *message, yoke_status status, bool is_missing) {
  yoke_task *task = message->task;
  if (task && status == YOKE_OK) {
    message->courier->messages[message->is_send]++;
    message->courier->bytes[message->is_send] +=
        message->bytes == &message->signal ? 0 : message->moved;
  }
  message->courier->unsettled--;
  message->settled(message, is_missing);
  if (task)
    yoke_task_finish(task, status);
}

static int start_chunk(yk_message *message, MPI_Request *out_request) {
  MPI_Comm communicator = message->courier->group.communicator;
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
      is_opening(message) || (message->courier->moving.added + 1) % MOST_LEAD == 0;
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
// one, so a trickle starts regardless.
static void start_waiting(yk_courier *courier, uint64_t now) {
  uint64_t regardless = courier->moving.added;
  if (now - courier->last_trickle >= YK_MILLISECOND) {
    regardless += SENDS_A_MILLISECOND;
    courier->last_trickle = now;
  }
  while (courier->waiting.first &&
         (yk_watch_lead(&courier->moving) < MOST_LEAD || courier->moving.added < regardless)) {
    yk_message *message = YK_CONTAINER(yk_list_take(&courier->waiting), yk_message, item);
    yoke_status status = YK_MPI(start_chunk(message, &message->chunk.request));
    if (status != YOKE_OK) {
      settle(message, status, false);
      continue;
    }
    yk_watch *watch = message->is_send || message->moved ? &courier->moving : &courier->expected;
    yk_watch_add(watch, &message->chunk);
    if (!message->moved)
      continue;
    courier->under_way++;
    courier->eagerness = YK_MAX(courier->eagerness, EAGER_TIME) +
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

static void end_chunk(yk_watched *chunk, int code, const MPI_Status *result) {
  yk_message *message = YK_CONTAINER(chunk, yk_message, chunk);
  if (message->moved && --message->courier->under_way == 0)
    message->courier->eagerness = 0;
  int count = message->task != NULL;
  yk_mpi_enter();
  if (code == MPI_SUCCESS && !message->is_send)
    code = MPI_Get_count(result, MPI_BYTE, &count);
  yoke_status status = yk_mpi_leave_with(code);
  if (status == YOKE_OK && count_chunk(message, count == 0))
    yk_list_append(&message->courier->waiting, &message->item);
  else if (status == YOKE_OK && count == 0)
    settle(message, yoke_fail(YOKE_ERROR_DATA_LOST, "it failed on rank %d", message->peer),
           !message->is_send);
  else
    settle(message, status, false);
}

// `*out_count` stays negative if no chunk has come, or there is no room for it yet.
static yoke_status throw_away_chunk(const yk_message *message, int *out_count) {
  MPI_Comm communicator = message->courier->group.communicator;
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

static bool poll_unwanted(yk_courier *courier) {
  bool has_news = false;
  YK_LIST_EACH (message, courier->unwanted, yk_message, item) {
    int count = -1;
    yoke_status status = throw_away_chunk(message, &count);
    has_news |= count >= 0;
    if (status == YOKE_OK && (count < 0 || count_chunk(message, count == 0)))
      continue;
    yk_list_remove(&courier->unwanted, &message->item);
    settle(message, status, false);
  }
  return has_news;
}

// Sleeps until the deadline or the next message. False when it is time to stop.
static bool read_inbox(yk_courier *courier, uint64_t deadline, bool *out_has_news) {
  yk_lock(&courier->monitor);
  while (!courier->inbox.first && !courier->is_stopping &&
         (deadline != YK_NEVER || !courier->unsettled) && yk_wait(&courier->monitor, deadline)) {
  }
  *out_has_news = courier->inbox.first != NULL;
  for (yk_item *item; (item = yk_list_take(&courier->inbox));) {
    const yk_message *message = YK_CONTAINER(item, yk_message, item);
    yk_list_append(message->task || message->is_send ? &courier->waiting : &courier->unwanted,
                   item);
  }
  bool goes_on = !courier->is_stopping;
  yk_unlock(&courier->monitor);
  return goes_on;
}

// Returns whether anything moved.
static bool poll_all(yk_courier *courier) {
  uint64_t start = uv_hrtime();
  bool has_news = yk_watch_poll(&courier->moving, end_chunk);
  has_news |= yk_watch_poll(&courier->expected, end_chunk);
  // MPI takes in messages only when it is called, also those whose nodes have not started.
  if (!courier->moving.count && !courier->expected.count && courier->unsettled)
    YK_MPI(MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, courier->group.communicator, &(int){0},
                      MPI_STATUS_IGNORE));
  has_news |= courier->under_way && uv_hrtime() - start > BUSY_POLL;
  return poll_unwanted(courier) || has_news;
}

// The polls that it takes to look at every request.
static size_t count_round(const yk_courier *courier) {
  size_t moving = yk_watch_round(&courier->moving), expected = yk_watch_round(&courier->expected);
  return YK_MAX(moving, expected);
}

static uint64_t end_of_nap(const yk_courier *courier, uint64_t last_news) {
  size_t polls = courier->waiting.first ? 1 : count_round(courier); // A trickle is due soon.
  return courier->unsettled ? uv_hrtime() + yk_mpi_nap(last_news, polls) : YK_NEVER;
}

static void work(void *argument) {
  yk_courier *courier = argument;
  uint64_t last_news = 0, last_poll = 0, quiet_polls = 0, deadline = YK_NEVER;
  for (bool has_news; read_inbox(courier, deadline, &has_news);) {
    start_waiting(courier, uv_hrtime());
    has_news |= poll_all(courier);
    uint64_t now = uv_hrtime(), spent = YK_MIN(now - last_poll, BUSY_POLL);
    last_poll = now;
    courier->eagerness -= YK_MIN(spent, courier->eagerness);
    has_news |= courier->eagerness > 0;
    if (has_news)
      last_news = now;
    quiet_polls = has_news ? 0 : quiet_polls + 1;
    bool may_nap = quiet_polls >= count_round(courier);
    quiet_polls = may_nap ? 0 : quiet_polls;
    deadline = may_nap ? end_of_nap(courier, last_news) : 0;
  }
}

yoke_status yk_courier_start(yk_courier *courier) {
  yk_monitor_init(&courier->monitor);
  yoke_status status = yk_thread_start(&courier->thread, "yoke-courier", work, courier);
  courier->has_thread = status == YOKE_OK;
  if (!courier->has_thread)
    yk_monitor_destroy(&courier->monitor);
  return status;
}

void yk_courier_stop(yk_courier *courier) {
  if (!courier->has_thread)
    return;
  yk_lock(&courier->monitor);
  courier->is_stopping = true;
  yk_wake_all(&courier->monitor);
  yk_unlock(&courier->monitor);
  uv_thread_join(&courier->thread);
  yk_monitor_destroy(&courier->monitor);
}

void yk_courier_expect(yk_courier *courier, size_t count) {
  yk_lock(&courier->monitor);
  if (count && atomic_fetch_add(&courier->unsettled, count) == 0)
    yk_wake_all(&courier->monitor);
  yk_unlock(&courier->monitor);
}

static void post(yk_message *message, yoke_task *task, char *bytes) {
  if (atomic_exchange(&message->is_posted, true))
    return;
  yk_courier *courier = message->courier;
  message->task = task;
  message->bytes = bytes ? bytes : &message->signal;
  yk_lock(&courier->monitor);
  yk_list_append(&courier->inbox, &message->item);
  yk_wake_all(&courier->monitor);
  yk_unlock(&courier->monitor);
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
