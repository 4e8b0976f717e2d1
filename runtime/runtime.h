// The runtime handle, as the other handles see it.
#ifndef YOKE_RUNTIME_RUNTIME_H
#define YOKE_RUNTIME_RUNTIME_H

#include "devices/discovery.h"
#include "runtime/report.h"
#include "runtime/settings.h"
#include "scheduler/kernel.h"

enum {
  YK_BUILTIN_COPY,
  YK_BUILTIN_FILL,
  YK_BUILTIN_COUNT
};

// Only the application's handles count as references, never work in flight, so the last release
// always comes from the application.
struct yoke_runtime {
  yk_refcount refcount;
  yk_settings settings;
  yk_log log;
  yk_skipped skipped;
  yk_scheduler *scheduler;
  yk_kernel *builtins[YK_BUILTIN_COUNT];
  yk_report report;
};

// Fails unless `device` is the index of one.
yoke_status yk_runtime_check_device(const yoke_runtime *runtime, size_t device);

#endif
