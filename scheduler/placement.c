#include "scheduler/placement.h"

#include "scheduler/costs.h"
#include "scheduler/eviction.h"
#include "scheduler/fit.h"

#include <math.h>

struct attempt {
  yk_claim claim;
  const yk_node *node;
  bool shares_memory;
  uint64_t missing_bytes; // Of the device's own memory.
};

static uint64_t refusers(const yk_job *job, yoke_node node) {
  const yk_table_value *known =
      job->refusals.count ? yk_table_find(&job->refusals, yk_key_of(&node, sizeof node)) : NULL;
  return known ? known->index : 0;
}

bool yk_place_never(yk_job *job, yoke_node node, uint64_t devices) {
  yk_table_value all = {.index = refusers(job, node) | devices};
  return yk_table_set(&job->refusals, yk_key_of(&node, sizeof node), all);
}

// Finds the replicas that exist, and returns whether all do.
static bool find_replicas(struct attempt *attempt) {
  const yk_claim *claim = &attempt->claim;
  const yk_recipe *recipe = claim->job->recipe;
  const yk_arg *args = yk_node_args(recipe, attempt->node);
  bool has_all = true;
  attempt->missing_bytes = 0;
  for (size_t i = 0; i < attempt->node->arg_count; i++) {
    claim->replicas[i] = NULL;
    if (!yk_arg_touches(attempt->node, &args[i]))
      continue;
    const yk_data *data = claim->job->uses[args[i].slot].data;
    if (args[i].layout != YOKE_LAYOUT_PACKED &&
        (claim->replicas[i] = data->holdings[claim->device].whole[attempt->shares_memory]))
      continue;
    yk_extent extent = yk_fit_extent(recipe, attempt->node, &args[i], attempt->shares_memory);
    if ((claim->replicas[i] = yk_replica_find(data, claim->device, extent)))
      continue;
    has_all = false;
    if (!extent.is_view && !yk_fit_is_covered(recipe, attempt->node, &args[i]))
      attempt->missing_bytes += yk_extent_bytes(extent);
  }
  return has_all;
}

// One replica of the whole buffer serves every later node, and one that starts at an aligned byte
// serves those inside it. Either may take half of the memory to spare.
static yk_extent widen(const yk_data *data, const yk_context *context, yk_extent extent,
                       bool is_cramped, uint64_t *spare_bytes) {
  yoke_region needed = extent.region;
  yoke_region wider[] = {
      yk_range(0, data->size),
      yk_range(needed.offset / YK_VECTOR_ALIGNMENT * YK_VECTOR_ALIGNMENT, yk_region_end(needed))};
  for (size_t i = is_cramped && !extent.is_view; i < YK_COUNT(wider) && needed.rows == 1; i++) {
    yk_extent wide = {wider[i], extent.is_view};
    uint64_t more = extent.is_view ? 0 : wider[i].row_bytes - needed.row_bytes;
    if (yk_extent_bytes(wide) <= context->allocation_bytes && more <= *spare_bytes / 2) {
      *spare_bytes -= more;
      return wide;
    }
  }
  return extent;
}

// Every argument is looked up again afterwards, since a new replica may serve several.
static yoke_status create_replicas(struct attempt *attempt) {
  const yk_claim *claim = &attempt->claim;
  yk_station *station = &claim->job->scheduler->stations[claim->device];
  uint64_t capacity = station->context->memory_bytes;
  while (attempt->missing_bytes > capacity - station->used_bytes) {
    YK_TRY(yk_evict(claim, attempt->missing_bytes));
    find_replicas(attempt);
  }
  uint64_t spare_bytes = capacity - station->used_bytes - attempt->missing_bytes;
  const yk_lifetimes *lifetimes = &claim->job->plan->lifetimes;
  bool is_cramped = lifetimes->cramped >> claim->device & 1;
  // Storage that is too large could keep a graph that just fits from ever settling.
  uint64_t none = 0, *slack = lifetimes->tight >> claim->device & 1 ? &spare_bytes : &none;
  const yk_recipe *recipe = claim->job->recipe;
  const yk_arg *args = yk_node_args(recipe, attempt->node);
  for (size_t i = 0; i < attempt->node->arg_count; i++) {
    if (!yk_arg_touches(attempt->node, &args[i]))
      continue;
    yk_data *data = claim->job->uses[args[i].slot].data;
    yk_extent extent = yk_fit_extent(recipe, attempt->node, &args[i], attempt->shares_memory);
    if (!yk_replica_find(data, claim->device, extent) &&
        !yk_replica_create(data, claim->device,
                           widen(data, station->context, extent, is_cramped, &spare_bytes), slack))
      return YK_OUT_OF_MEMORY();
  }
  yk_replicas_drop_spares(station);
  find_replicas(attempt);
  return YOKE_OK;
}

// A recoverable run keeps host memory out of the reach of devices. And a kernel may count on a
// buffer being aligned for its type, which memory from malloc is not for wide vectors.
static bool can_work_in_place(const yk_job *job, const yk_node *node, size_t device) {
  if (!job->scheduler->stations[device].context->shares_memory || job->options.recoverable)
    return false;
  const yk_arg *args = yk_node_args(job->recipe, node);
  const yk_function *function = node->kernel->instances[device].function;
  const yk_formal *formals = function->formals;
  for (size_t i = 0; i < function->formal_count; i++)
    if (args[i].kind == YOKE_ARG_BUFFER &&
        (uintptr_t)job->uses[args[i].slot].data->bytes & (formals[i].alignment - 1))
      return false;
  return true;
}

static yoke_status try_device(yk_job *job, yoke_node index, size_t device, yk_replica **replicas) {
  const yk_station *station = &job->scheduler->stations[device];
  const yk_node *node = &job->recipe->nodes.items[index];
  if (station->is_lost)
    return yk_error_raise(&station->loss);
  if (job->serial <= node->kernel->instances[device].barred_through)
    return yk_error_raise(&node->kernel->bar);
  if (refusers(job, index) >> device & 1)
    return yk_error_raise(&job->last_refusal);
  struct attempt attempt = {{job, index, device, replicas, node->arg_count},
                            node,
                            .shares_memory = can_work_in_place(job, node, device)};
  bool has_all = find_replicas(&attempt);
  uint64_t new_bytes = attempt.missing_bytes;
  if (!has_all)
    YK_TRY(create_replicas(&attempt));
  yk_eviction_note(&attempt.claim);
  if (new_bytes)
    yk_evict_ahead(&attempt.claim, new_bytes);
  for (size_t i = 0; i < node->arg_count; i++)
    if (replicas[i] && job->serial <= replicas[i]->barred_through)
      return yk_error_raise(&station->last_refusal);
  return YOKE_OK;
}

bool yk_place_in_host_memory(yk_job *job, yoke_node node, size_t device, yk_replica **replicas) {
  const yk_node *own = &job->recipe->nodes.items[node];
  yk_replica *views[YOKE_MAX_ARGS] = {0};
  if (!can_work_in_place(job, own, device) || try_device(job, node, device, views) != YOKE_OK)
    return false;
  for (size_t i = 0; i < own->arg_count; i++)
    replicas[i] = views[i];
  return true;
}

static size_t least_loaded(const yk_scheduler *scheduler, const yk_node *node, uint64_t devices) {
  size_t best = (size_t)__builtin_ctzll(devices);
  double best_seconds = INFINITY;
  for (size_t i = best; i < scheduler->station_count; i++) {
    if (!(devices >> i & 1))
      continue;
    const yk_station *station = &scheduler->stations[i];
    double seconds =
        (double)(station->open_operations + 1) *
        (yk_cost_of_kernel(node->kernel, i, node->range.work) + yk_cost_of_launch(station));
    if (seconds < best_seconds) {
      best = i;
      best_seconds = seconds;
    }
  }
  return best;
}

yoke_status yk_place(yk_job *job, yoke_node node, int *out_device,
                     yk_replica *out_replicas[YOKE_MAX_ARGS]) {
  const yk_plan *plan = job->plan;
  uint64_t untried = plan->classes.items[plan->node_class[node]].able;
  size_t device = plan->schedule.device[node];
  if (refusers(job, node) == UINT64_MAX)
    return yk_error_raise(&job->last_refusal);
  yk_text reasons = {0};
  yoke_status status;
  while ((status = try_device(job, node, device, out_replicas)) != YOKE_OK &&
         status != YOKE_PENDING) {
    yk_text_add(&reasons, "\n%s: %s", yk_station_name(job->scheduler, (int)device).text,
                yoke_last_error());
    if (!(untried &= ~(UINT64_C(1) << device)))
      break;
    device = least_loaded(job->scheduler, &job->recipe->nodes.items[node], untried);
  }
  if (status == YOKE_OK)
    *out_device = (int)device;
  else if (status != YOKE_PENDING)
    yoke_fail(status, "no device is left to run it:%s", yk_text_string(&reasons));
  free(reasons.bytes.items);
  return status;
}
