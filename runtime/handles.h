// The kernel and buffer handles. Each is the application's hold on an object of the scheduler,
// which graphs and work in flight keep alive by themselves.
#ifndef YOKE_RUNTIME_HANDLES_H
#define YOKE_RUNTIME_HANDLES_H

#include "runtime/runtime.h"
#include "scheduler/job.h"

struct yoke_kernel {
  yk_refcount refcount;
  yoke_runtime *runtime;
  yk_kernel *kernel;
};

struct yoke_buffer {
  yk_refcount refcount;
  yoke_runtime *runtime;
  yk_data *data;
  yk_job *withdrawal; // Of wrapped memory; made in advance, so that a release cannot fail to wait.
  uv_mutex_t mutex;
  yk_list holds;         // This and the next are under the mutex.
  yk_table latest_holds; // By region and mode.
};

#endif
