#include "scheduler/engine/steps/steps.h"

static void poll_jobs(yk_list *watched) {
  YK_LIST_EACH (job, *watched, yk_job, task.item) {
    yoke_status status = yk_events_poll(&job->events);
    if (status == YOKE_PENDING && !job->is_interrupted)
      continue;
    yk_error_keep(&job->gate_error, status == YOKE_PENDING ? YOKE_OK : status);
    yk_events_abandon(&job->events);
    yk_list_remove(watched, &job->task.item);
    yk_post(job->engine->loop, &job->task, job->task.run);
  }
}

// It polls, since a blocking wait cannot be cancelled, and an event's callback costs some drivers a
// core and need not come for an event that failed.
static void watch(yk_task *task) {
  yk_gate *gate = YK_CONTAINER(task, yk_gate, task);
  yk_list watched = {0};
  yk_workers_begin_wait();
  yk_lock(&gate->monitor);
  for (uint64_t nap = 0; gate->arrivals.first || watched.first;
       nap = YK_MIN(nap + nap / 8, YK_LONGEST_NAP)) {
    for (yk_item *item; (item = yk_list_take(&gate->arrivals)); nap = YK_SHORTEST_NAP)
      yk_list_append(&watched, item);
    yk_unlock(&gate->monitor);
    uint64_t start = uv_hrtime();
    poll_jobs(&watched);
    uint64_t now = uv_hrtime();
    yk_lock(&gate->monitor);
    if (watched.first && !gate->arrivals.first)
      yk_wait(&gate->monitor, now + YK_MAX(nap, YK_REST_PER_COST * (now - start)));
  }
  gate->is_watching = false;
  yk_unlock(&gate->monitor);
  yk_workers_end_wait();
}

void yk_gate_watch(yk_job *job, void (*on_open)(yk_task *)) {
  yk_gate *gate = &job->engine->gate;
  job->task.run = on_open;
  yk_lock(&gate->monitor);
  yk_list_append(&gate->arrivals, &job->task.item);
  if (!gate->is_watching)
    yk_workers_submit(&job->engine->background, &gate->task, watch);
  gate->is_watching = true;
  yk_wake_all(&gate->monitor);
  yk_unlock(&gate->monitor);
}
