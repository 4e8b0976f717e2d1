#include "scheduler/state.h"

#include <stdio.h>

void yk_post(yk_scheduler *scheduler, yk_task *task, void (*run)(yk_task *)) {
  task->run = run;
  yk_lock(&scheduler->monitor);
  yk_list_append(&scheduler->inbox, &task->item);
  scheduler->is_at_rest = false;
  yk_unlock(&scheduler->monitor);
  uv_async_send(&scheduler->wake);
}

yk_name yk_station_name(const yk_scheduler *scheduler, int device) {
  yk_name name = {"the host"};
  if (device != YK_ON_HOST)
    snprintf(name.text, sizeof name.text, "device %d (%s)", device,
             scheduler->stations[device].context->device->name);
  return name;
}
