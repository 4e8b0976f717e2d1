// Carries completions from yoke's threads to the application's loop, through a list and an eventfd.
#include "base/checks.h"
#include "base/process.h"
#include "base/refcount.h"
#include "base/thread.h"
#include "runtime/run.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <yoke_loop.h>

struct yoke_loop {
  yk_refcount handles; // The application's,
  yk_refcount users;   // which count as one here, beside each completion and each dispatch.

  uv_mutex_t mutex; // Guards the next three.
  int descriptor;   // -1 once released.
  yk_list due;
  size_t due_count;

  // The loop's thread's own.
  size_t pending;
  uv_loop_t *uv_loop;
  uv_poll_t *watcher; // Only while something is pending, so that an idle uv_loop can be closed.
};

typedef struct completion {
  yk_item item;
  yoke_loop *loop;
  yoke_loop_function *function;
  yoke_run_callback *callback;
  void *user;
  yk_job *job; // Of a run.
  bool tells;  // The callback is the application's own.
  yk_error result;
} completion;

static void let_go(yoke_loop *loop) {
  if (!yk_release(&loop->users))
    return;
  uv_mutex_destroy(&loop->mutex);
  free(loop);
}

static void destroy_completion(completion *own) {
  yk_error_clear(&own->result);
  yk_job_release(own->job);
  let_go(own->loop);
  free(own);
}

static void on_readable(uv_poll_t *watcher, int error, int events) {
  (void)error, (void)events;
  yoke_loop_dispatch(watcher->data);
}

static void free_watcher(uv_handle_t *watcher) {
  free(watcher);
}

// A watcher that the application has closed cannot be freed: libuv may not have finished with it.
static void stop_watching(yoke_loop *loop) {
  uv_handle_t *watcher = (uv_handle_t *)loop->watcher;
  if (watcher && !uv_is_closing(watcher))
    uv_close(watcher, free_watcher);
  loop->watcher = NULL;
}

static yoke_status watch(yoke_loop *loop) {
  if (!loop->uv_loop || loop->watcher)
    return YOKE_OK;
  uv_poll_t *watcher = malloc(sizeof *watcher);
  if (!watcher)
    return YK_OUT_OF_MEMORY();
  int error = uv_poll_init(loop->uv_loop, watcher, loop->descriptor);
  if (error) {
    free(watcher);
  } else {
    (loop->watcher = watcher)->data = loop;
    if ((error = uv_poll_start(watcher, UV_READABLE, on_readable)))
      stop_watching(loop);
  }
  return error ? YK_FAIL(YOKE_ERROR_SYSTEM, "libuv cannot poll for yoke: %s", uv_strerror(error))
               : YOKE_OK;
}

static yoke_status expect(yoke_loop *loop, completion given, completion **out_completion) {
  YK_TRY(yk_process_check());
  completion *own = malloc(sizeof *own);
  yoke_status status = own ? watch(loop) : YK_OUT_OF_MEMORY();
  if (status != YOKE_OK) {
    free(own);
    return status;
  }
  *own = given;
  own->loop = loop;
  yk_retain(&loop->users);
  loop->pending++;
  *out_completion = own;
  return YOKE_OK;
}

// For a completion whose work did not start.
static void take_back(completion *own) {
  if (--own->loop->pending == 0)
    stop_watching(own->loop);
  destroy_completion(own);
}

// On any thread, with the status's message as that thread's.
static void post(completion *own, yoke_status status) {
  yoke_loop *loop = own->loop;
  yk_error_keep(&own->result, status);
  uv_mutex_lock(&loop->mutex);
  bool is_wanted = loop->descriptor >= 0;
  if (is_wanted) {
    yk_list_append(&loop->due, &own->item);
    loop->due_count++;
    eventfd_write(loop->descriptor, 1);
  }
  uv_mutex_unlock(&loop->mutex);
  if (!is_wanted)
    destroy_completion(own);
}

static completion *take_due(yoke_loop *loop) {
  uv_mutex_lock(&loop->mutex);
  completion *own = YK_CONTAINER(yk_list_take(&loop->due), completion, item);
  loop->due_count -= own != NULL;
  uv_mutex_unlock(&loop->mutex);
  return own;
}

yoke_status yoke_loop_create(yoke_loop **out_loop) {
  YK_CLEAR_OUT(out_loop);
  YK_TRY(yk_process_check());
  yk_process_reserve_descriptors();
  int descriptor = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), error = errno;
  yk_process_release_descriptors();
  if (descriptor < 0)
    return YK_FAIL(YOKE_ERROR_SYSTEM, "cannot create a descriptor for the loop: %s",
                   uv_strerror(uv_translate_sys_error(error)));
  yoke_loop *loop = calloc(1, sizeof *loop);
  if (!loop) {
    close(descriptor);
    return YK_OUT_OF_MEMORY();
  }
  uv_mutex_init(&loop->mutex);
  loop->descriptor = descriptor;
  *out_loop = loop;
  return YOKE_OK;
}

yoke_status yoke_loop_create_uv(uv_loop_t *uv_loop, yoke_loop **out_loop) {
  YK_CLEAR_OUT(out_loop);
  if (!uv_loop)
    return YK_FAIL(YOKE_ERROR_INVALID, "the libuv loop is NULL");
  YK_TRY(yoke_loop_create(out_loop));
  (*out_loop)->uv_loop = uv_loop;
  return YOKE_OK;
}

int yoke_loop_descriptor(const yoke_loop *loop) {
  return loop ? loop->descriptor : -1;
}

size_t yoke_loop_pending(const yoke_loop *loop) {
  return loop && !yk_process_is_forked() ? loop->pending : 0;
}

// What falls due meanwhile waits for the next call, so that the loop's other work gets its turn.
size_t yoke_loop_dispatch(yoke_loop *loop) {
  if (!loop || yk_process_is_forked())
    return 0;
  uv_mutex_lock(&loop->mutex);
  eventfd_read(loop->descriptor, &(eventfd_t){0});
  size_t limit = loop->due_count, count = 0;
  uv_mutex_unlock(&loop->mutex);
  yk_retain(&loop->users);
  for (completion *own; count < limit && (own = take_due(loop)); count++) {
    loop->pending--;
    if (own->tells)
      yk_job_tell(own->job);
    if (own->callback)
      own->callback(own->user, own->result.status, yk_error_message(&own->result));
    destroy_completion(own);
  }
  if (!loop->pending)
    stop_watching(loop);
  let_go(loop);
  return count;
}

static void on_run_end(void *own, yoke_status status, const char *message) {
  post(own, status == YOKE_OK ? status : yoke_fail(status, "%s", message));
}

yoke_status yoke_loop_submit(yoke_loop *loop, yoke_graph *graph, const yoke_run_options *options,
                             yoke_run **out_run) {
  if (out_run)
    *out_run = NULL;
  if (!loop)
    return YK_NULL_HANDLE("the loop");
  yoke_run_options whole;
  YK_TRY(YK_READ_SIZED(&whole, options, reserved));
  completion *own;
  YK_TRY(expect(loop, (completion){.callback = whole.callback, .user = whole.user}, &own));
  own->tells = whole.callback && !whole.relayed;
  whole.relayed = true;
  whole.callback = on_run_end;
  whole.user = own;
  yoke_status status = yk_recorder_submit(graph, &whole, out_run, &own->job);
  if (status != YOKE_OK)
    take_back(own);
  return status;
}

static void call_function(void *argument) {
  completion *own = argument;
  yoke_fail(YOKE_ERROR_HOST, "the function gave no message");
  post(own, own->function(own->user));
}

// Not on a runtime's workers, which would not wait for its teardown, nor in libuv's pool, where
// calls that wait for each other could fill all four threads.
yoke_status yoke_loop_call(yoke_loop *loop, yoke_loop_function *function,
                           yoke_run_callback *callback, void *user) {
  if (!loop)
    return YK_NULL_HANDLE("the loop");
  if (!function)
    return YK_FAIL(YOKE_ERROR_INVALID, "the function is NULL");
  completion *own;
  YK_TRY(
      expect(loop, (completion){.function = function, .callback = callback, .user = user}, &own));
  uv_thread_t thread;
  yoke_status status = yk_thread_start(&thread, "yoke-call", call_function, own);
  if (status == YOKE_OK)
    pthread_detach(thread);
  else
    take_back(own);
  return status;
}

void yoke_loop_retain(yoke_loop *loop) {
  if (loop)
    yk_retain(&loop->handles);
}

void yoke_loop_release(yoke_loop *loop) {
  if (!loop || yk_process_is_forked() || !yk_release(&loop->handles))
    return;
  stop_watching(loop);
  uv_mutex_lock(&loop->mutex);
  close(loop->descriptor);
  loop->descriptor = -1;
  uv_mutex_unlock(&loop->mutex);
  for (completion *own; (own = take_due(loop));)
    destroy_completion(own);
  let_go(loop);
}
