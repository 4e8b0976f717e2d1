// The start and the end of the engine's threads.
#include "scheduler/engine/split_check.h"
#include "scheduler/engine/steps/steps.h"

#include <stdlib.h>

enum {
  APPLICATION_THREADS = 64 // More than there are cores, since its functions may block.
};

static bool has_spare_cores(const yk_machine *machine, size_t cores) {
  size_t wanted = 1 + machine->count;
  for (size_t i = 0; i < machine->count; i++)
    wanted += yk_machine_is_cpu(machine, i) ? machine->contexts[i]->device->compute_units : 0;
  return wanted < cores;
}

yoke_status yk_engine_start(const yoke_runtime_options *options, yk_compiler *compiler,
                            yk_costs *costs, yk_memory *memory, yk_engine **out_engine) {
  yk_machine *machine = memory->machine;
  yk_engine *engine = *out_engine =
      calloc(1, sizeof *engine + machine->count * sizeof *engine->devices);
  if (!engine)
    return YK_OUT_OF_MEMORY();
  const size_t cores = uv_available_parallelism();
  *engine = (yk_engine){.options = options,
                        .machine = machine,
                        .loop = memory->loop,
                        .compiler = compiler,
                        .costs = costs,
                        .counters = memory->counters,
                        .memory = memory,
                        .check = options->splitting == YOKE_SPLITTING_CHECK ? yk_split_check : NULL,
                        .cores = cores,
                        .may_spin = has_spare_cores(machine, cores)};
  yk_monitor_init(&engine->gate.monitor);
  uv_mutex_init(&engine->ownership);
  for (size_t i = 0; i < YK_COUNT(engine->job_monitors); i++)
    yk_monitor_init(&engine->job_monitors[i]);
  for (size_t i = 0; engine->may_spin && i < machine->count; i++)
    yk_dispatcher_allow_spinning(machine->dispatchers[i]);
  YK_TRY(yk_inference_start(engine));
  YK_TRY(yk_fusers_start(engine));
  YK_TRY(yk_workers_start(&engine->background, "yoke-background",
                          YK_MAX(YK_MIN(engine->cores, 16), 2)));
  YK_TRY(yk_workers_start(&engine->functions, "yoke-host", APPLICATION_THREADS));
  YK_TRY(yk_workers_start(&engine->callbacks, "yoke-callback", APPLICATION_THREADS));
  return yk_turns_start(engine);
}

// Returns whether the loop had done all that it was asked to in time.
static bool await_rest(yk_engine *engine, uint64_t deadline) {
  yk_lock(&engine->loop->monitor);
  bool is_at_rest;
  while (!(is_at_rest = !engine->has_jobs && !engine->loop->has_news) &&
         yk_wait(&engine->loop->monitor, deadline)) {
  }
  yk_unlock(&engine->loop->monitor);
  return is_at_rest;
}

void yk_engine_drain(yk_engine *engine) {
  yk_pause_yield(engine);
  yk_waiter_enter(engine);
  for (uint64_t start = uv_hrtime(), length = YK_FIRST_REMINDER;
       !await_rest(engine, start + length); length *= 2)
    yk_stall_log_oldest(engine);
  yk_workers_drain(&engine->callbacks, YK_NEVER);
}

void yk_engine_settle(yk_engine *engine, uint64_t deadline) {
  yk_lock(&engine->loop->monitor);
  bool has_jobs = engine->submitted_jobs;
  yk_unlock(&engine->loop->monitor);
  if (has_jobs || !await_rest(engine, deadline))
    return;
  yk_workers_drain(&engine->compiler->builders, deadline);
  yk_machine_settle(engine->machine, deadline);
}

void yk_engine_stop(yk_engine *engine) {
  if (!engine)
    return;
  yk_loop_stop(engine->loop);
  yk_workers_stop(&engine->callbacks);
  yk_workers_stop(&engine->functions);
  yk_workers_stop(&engine->background);
  yk_fusers_stop(engine);
}

void yk_engine_destroy(yk_engine *engine) {
  if (!engine)
    return;
  for (yk_device_state *state = engine->devices; state < engine->devices + engine->machine->count;
       state++) {
    for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
      free(state->queues[queue].ready.items);
    free(state->unpacked.items);
    free(state->batch.items);
  }
  yk_operations_trim(engine);
  yk_table_clear(&engine->jobs.postponed);
  yk_monitor_destroy(&engine->gate.monitor);
  uv_mutex_destroy(&engine->ownership);
  for (size_t i = 0; i < YK_COUNT(engine->job_monitors); i++)
    yk_monitor_destroy(&engine->job_monitors[i]);
  free(engine);
}
