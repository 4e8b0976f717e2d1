#include "scheduler/engine/burst.h"

void yk_burst_extend(yk_engine *engine, size_t device) {
  engine->burst.visits = engine->devices[device].sent_operations > 1 ? engine->burst.visits + 1 : 1;
}

static bool is_host_bound(const yk_engine *engine, size_t device) {
  const yk_device_state *state = &engine->devices[device];
  return state->queues[YK_QUEUE_COMPUTE].sent_seconds <
         (double)state->sent_operations *
             (YK_HOST_BOUND_SECONDS - yk_cost_of_launch(engine->costs, device));
}

bool yk_burst_is_pipelined(const yk_engine *engine, size_t device) {
  return engine->may_spin && (engine->burst.visits >= YK_LONG_BURST ||
                              (engine->burst.is_host_bound &&
                               yk_dispatcher_is_awake(engine->machine->dispatchers[device])));
}

bool yk_burst_is_held_back(const yk_engine *engine, size_t device) {
  const yk_device_state *state = &engine->devices[device];
  return !engine->may_spin && !state->clocked &&
         (engine->burst.is_host_bound || engine->burst.visits >= YK_SHORT_BATCH) &&
         is_host_bound(engine, device);
}

void yk_burst_end(yk_engine *engine, size_t device) {
  yk_burst *burst = &engine->burst;
  yk_dispatcher *dispatcher = engine->machine->dispatchers[device];
  if (!burst->visits)
    return;
  uint64_t now = burst->visits >= YK_SHORT_BURST ? uv_hrtime() : 0;
  burst->is_host_bound =
      now && is_host_bound(engine, device) &&
      yk_seconds(now - burst->last_wait) <
          (double)burst->visits * YK_HOST_BOUND_SECONDS + yk_seconds(YK_SPIN_TIME);
  burst->last_wait = now;
  burst->visits = 0;
  if (burst->is_host_bound && engine->may_spin && !yk_dispatcher_is_awake(dispatcher))
    yk_dispatcher_alert(dispatcher, now + YK_SPIN_TIME);
}
