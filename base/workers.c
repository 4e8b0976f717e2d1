#include "base/workers.h"

#include "base/process.h"
#include "base/status.h"

static _Thread_local yk_workers *current;

static void work(void *argument);

static yoke_status add_thread(yk_workers *workers) {
  if (!YK_RESERVE(workers->threads, workers->threads.count + 1))
    return YK_OUT_OF_MEMORY();
  YK_TRY(yk_thread_start(&workers->threads.items[workers->threads.count], workers->name, work,
                         workers));
  workers->threads.count++;
  return YOKE_OK;
}

// A thread that is free or starting will look at the queue, and call this again when it takes a
// task. So a burst of short tasks starts few threads, and tasks that block start one each.
static void find_thread(yk_workers *workers) {
  if (!workers->tasks.first)
    return;
  if (workers->busy < workers->threads.count)
    uv_cond_signal(&workers->monitor.changed);
  else if (workers->threads.count < workers->limit)
    add_thread(workers);
}

static void work(void *argument) {
  yk_workers *workers = argument;
  current = workers;
  yk_process_watch_thread();
  yk_lock(&workers->monitor);
  while (!workers->stopping) {
    yk_task *task = YK_CONTAINER(yk_list_take(&workers->tasks), yk_task, item);
    if (!task) {
      if (!workers->busy)
        uv_cond_broadcast(&workers->drained);
      yk_wait(&workers->monitor, YK_NEVER);
      continue;
    }
    workers->busy++;
    find_thread(workers);
    yk_unlock(&workers->monitor);
    task->run(task);
    yk_lock(&workers->monitor);
    workers->busy--;
  }
  yk_unlock(&workers->monitor);
}

yoke_status yk_workers_start(yk_workers *workers, const char *name, size_t limit) {
  workers->name = name;
  workers->limit = limit;
  yk_monitor_init(&workers->monitor);
  uv_cond_init(&workers->drained);
  return add_thread(workers);
}

void yk_workers_submit(yk_workers *workers, yk_task *task, void (*run)(yk_task *)) {
  task->run = run;
  yk_lock(&workers->monitor);
  yk_list_append(&workers->tasks, &task->item);
  find_thread(workers);
  yk_unlock(&workers->monitor);
}

bool yk_workers_drain(yk_workers *workers, uint64_t deadline) {
  yk_lock(&workers->monitor);
  while ((workers->tasks.first || workers->busy) &&
         yk_wait_until(&workers->drained, &workers->monitor.mutex, deadline)) {
  }
  bool is_drained = !workers->tasks.first && !workers->busy;
  yk_unlock(&workers->monitor);
  return is_drained;
}

void yk_workers_stop(yk_workers *workers) {
  if (!workers->name)
    return;
  yk_workers_drain(workers, YK_NEVER);
  yk_lock(&workers->monitor);
  workers->stopping = true;
  yk_wake_all(&workers->monitor);
  yk_unlock(&workers->monitor);
  YK_EACH (thread, workers->threads)
    uv_thread_join(thread);
  free(workers->threads.items);
  uv_cond_destroy(&workers->drained);
  yk_monitor_destroy(&workers->monitor);
}

const yk_workers *yk_workers_current(void) {
  return current;
}

void yk_workers_begin_wait(void) {
  if (!current)
    return;
  yk_lock(&current->monitor);
  current->limit++;
  find_thread(current);
  yk_unlock(&current->monitor);
}

void yk_workers_end_wait(void) {
  if (!current)
    return;
  yk_lock(&current->monitor);
  current->limit--;
  yk_unlock(&current->monitor);
}
