#include "base/loop.h"

#include "base/process.h"

#include <sys/eventfd.h>
#include <unistd.h>

static void on_wake(uv_poll_t *handle, int status, int events) {
  (void)status, (void)events;
  yk_loop *loop = YK_CONTAINER(handle, yk_loop, wake);
  eventfd_read(loop->wake_descriptor, &(eventfd_t){0});
  atomic_exchange(&loop->is_woken, false);
  loop->turn(handle->loop->data);
}

void yk_loop_wake(yk_loop *loop) {
  if (!atomic_exchange(&loop->is_woken, true))
    eventfd_write(loop->wake_descriptor, 1);
}

// A uv_async_t will not do. Before libuv 1.45 its loop spins until the sender has left the call,
// and then yields, and this loop often takes the core of the thread that wakes it.
static int open_wake(yk_loop *loop) {
  if ((loop->wake_descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) < 0)
    return -errno;
  int error = uv_poll_init(&loop->uv, &loop->wake, loop->wake_descriptor);
  if (error)
    close(loop->wake_descriptor);
  else
    uv_poll_start(&loop->wake, UV_READABLE, on_wake);
  return error;
}

yoke_status yk_loop_open(yk_loop *loop) {
  yk_process_reserve_descriptors();
  int error = uv_loop_init(&loop->uv);
  if (!error && (error = open_wake(loop)))
    uv_loop_close(&loop->uv);
  yk_process_release_descriptors();
  yk_process_claim();
  if ((loop->is_open = !error))
    yk_monitor_init(&loop->monitor);
  return error ? YK_FAIL(YOKE_ERROR_SYSTEM, "cannot create the scheduler's loop: %s",
                         uv_strerror(error))
               : YOKE_OK;
}

static void run_loop(void *loop) {
  yk_thread_prefer_latency();
  uv_run(loop, UV_RUN_DEFAULT);
}

yoke_status yk_loop_start(yk_loop *loop, void (*turn)(void *owner), void *owner) {
  loop->turn = turn;
  loop->uv.data = owner;
  yoke_status status = yk_thread_start(&loop->thread, "yoke-loop", run_loop, &loop->uv);
  if (status != YOKE_OK)
    loop->turn = NULL;
  return status;
}

static void on_stop(yk_task *task) {
  uv_stop(&YK_CONTAINER(task, yk_loop, stop)->uv);
}

void yk_loop_stop(yk_loop *loop) {
  if (!loop->turn)
    return;
  yk_post(loop, &loop->stop, on_stop);
  uv_thread_join(&loop->thread);
}

static void close_handle(uv_handle_t *handle, void *unused) {
  (void)unused;
  uv_close(handle, NULL);
}

void yk_loop_close(yk_loop *loop) {
  if (!loop->is_open)
    return;
  uv_walk(&loop->uv, close_handle, NULL);
  uv_run(&loop->uv, UV_RUN_DEFAULT);
  uv_loop_close(&loop->uv);
  close(loop->wake_descriptor);
  yk_monitor_destroy(&loop->monitor);
}

// The loop is signalled under the monitor: once it has the task, teardown may free it.
void yk_post_locked(yk_loop *loop, yk_task *task, void (*run)(yk_task *)) {
  if (task) {
    task->run = run;
    yk_list_append(&loop->inbox, &task->item);
  }
  loop->is_nudged |= !task;
  loop->has_news = true;
  yk_loop_wake(loop);
}

void yk_post(yk_loop *loop, yk_task *task, void (*run)(yk_task *)) {
  yk_lock(&loop->monitor);
  yk_post_locked(loop, task, run);
  yk_unlock(&loop->monitor);
}

bool yk_loop_read_inbox(yk_loop *loop) {
  if (!loop->has_news)
    return false;
  yk_lock(&loop->monitor);
  yk_list tasks = loop->inbox;
  bool is_nudged = loop->is_nudged;
  loop->inbox = (yk_list){0};
  loop->is_nudged = false;
  yk_unlock(&loop->monitor);
  yk_tasks_run(&tasks);
  return is_nudged;
}
