#include "scheduler/state.h"

#include <stdio.h>

// The loop is signalled under the monitor: once it has the task, teardown may free it.
void yk_post_locked(yk_scheduler *scheduler, yk_task *task, void (*run)(yk_task *)) {
  if (task) {
    task->run = run;
    yk_list_append(&scheduler->inbox, &task->item);
  }
  scheduler->is_at_rest = false;
  scheduler->motion = YK_MOVING;
  uv_async_send(&scheduler->wake);
}

void yk_post(yk_scheduler *scheduler, yk_task *task, void (*run)(yk_task *)) {
  yk_lock(&scheduler->monitor);
  yk_post_locked(scheduler, task, run);
  yk_unlock(&scheduler->monitor);
}

yk_name yk_station_name(const yk_scheduler *scheduler, int device) {
  yk_name name = {"the host"};
  if (device != YK_ON_HOST)
    snprintf(name.text, sizeof name.text, "device %d (%s)", device,
             scheduler->stations[device].context->device->name);
  return name;
}
