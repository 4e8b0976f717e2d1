#include "scheduler/engine/state/planning.h"

yk_plan_request yk_request_for(const yk_engine *engine, const yk_graph *graph, size_t slot_count) {
  yk_plan_request request = {
      .machine = engine->machine,
      .costs = engine->costs,
      .graph = graph,
      .slot_count = slot_count,
      .options = {.round_robin = engine->options->policy == YOKE_POLICY_ROUND_ROBIN,
                  .budget_seconds = YK_PLANNING_SECONDS,
                  .budget_share = YK_PLANNING_SHARE,
                  .margin = YK_SEVERAL_DEVICES_MARGIN},
      .has_fixed_cuts = engine->options->splitting == YOKE_SPLITTING_FIXED,
      .check = engine->check,
      .losses = engine->machine->loss_count,
      .capacity_changes = engine->memory->capacity_changes};
  for (size_t i = 0; i < engine->machine->count; i++)
    request.capacities[i] = engine->memory->pools[i].capacity;
  return request;
}

yk_origin yk_origin_of(const yk_data *data, uint64_t runs) {
  return (yk_origin){.name = data->name,
                     .size = data->size,
                     .weight = data->host_wrote ? 1 : 1 / (1 + (double)runs),
                     .image = data->image,
                     .is_temporary = data->is_temporary,
                     .host_wrote = data->host_wrote};
}

bool yk_plan_has_rival(const yk_plan *plan) {
  return !plan->is_guess && !plan->is_packed && !plan->lifetimes.constrained;
}

void yk_trial_log(const yk_engine *engine, const yk_trial *trial, const char *what) {
  yk_log_write(
      engine->machine->log, YOKE_LOG_INFO, "a %s that took %.6f s on %s will now run on %s", what,
      trial->seconds[!trial->is_together], trial->is_together ? "several devices" : "one device",
      trial->is_together ? "one" : "several");
}
