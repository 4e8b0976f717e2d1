// runtime/ defines the public handles: it checks their arguments, counts their references, and puts
// a runtime's parts together and takes them apart.
#pragma once

#include "runtime/report.h"
#include "runtime/settings.h"

enum {
  YK_BUILTIN_COPY,
  YK_BUILTIN_FILL,
  YK_BUILTIN_COUNT
};

// Only the application's handles count as references, never work in flight, so the last release
// always comes from the application. Each part uses only those before it.
struct yoke_runtime {
  yk_refcount refcount;
  yk_settings settings;
  yk_log log;
  yk_loop loop;
  yk_machine machine;
  yk_compiler compiler;
  yk_costs *costs;
  yk_counters counters;
  yk_memory memory;
  yk_engine *engine;
  yk_kernel *builtins[YK_BUILTIN_COUNT];
  yk_report report;
};

// The kernel and buffer handles are the application's holds on objects that graphs and work in
// flight keep alive by themselves.
struct yoke_kernel {
  yk_refcount refcount;
  yoke_runtime *runtime;
  yk_kernel *kernel;
  yk_kernel *direct; // The same with no entry kernel, or NULL: see yoke_program_kernel.
};

struct yoke_buffer {
  yk_refcount refcount;
  yoke_runtime *runtime;
  yk_data *data;
  yk_job *write_back; // Of wrapped memory; made in advance, so that a release cannot fail to wait.
  bool has_callback;
  uv_mutex_t mutex;
  yk_list holds;         // This and the next are under the mutex.
  yk_table latest_holds; // By region and mode.
};

// Fails unless `device` is the index of one.
yoke_status yk_runtime_check_device(const yoke_runtime *runtime, size_t device);

// Fails for a source that is NULL or too long.
yoke_status yk_runtime_check_source(const char *source);

// yk_kernel_create, with a label in the runtime's profile.
yoke_status yk_runtime_create_kernel(yoke_runtime *runtime, const char *name,
                                     const yoke_variant *variants, size_t count,
                                     yk_kernel **out_kernel);

// Makes the handle for `own` and `direct`, whose references it takes over even if it fails.
// `status` is that of making them.
yoke_status yk_runtime_hand_out_kernel(yoke_runtime *runtime, const char *name, yoke_status status,
                                       yk_kernel *own, yk_kernel *direct, yoke_kernel **out_kernel);

// Puts a region in normal form. It fails, naming the buffer, if that does not have it.
yoke_status yk_data_resolve(const yk_data *data, yoke_region given, yoke_region *out_region);
