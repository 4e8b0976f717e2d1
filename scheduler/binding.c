#include "scheduler/binding.h"

#include "scheduler/capacity.h"
#include "scheduler/eviction.h"
#include "scheduler/fit.h"
#include "scheduler/view.h"

enum {
  SPARSE_BLOCK = 64 << 10 // The unit in which a buffer is copied if little of it is used.
};

typedef struct binding {
  yk_claim claim;
  const yk_node *node;
  const yk_arg *args;
  const yk_function *function;
  yk_station *station;
  bool shares_memory, has_misaligned;
  uint64_t missing_bytes; // Of the device's own memory.
} binding;

static yk_data *data_of(const binding *self, size_t index) {
  return self->claim.job->uses[self->args[index].slot].data;
}

// A kernel may count on a buffer being aligned for its type, which memory from malloc is not for
// wide vectors. The application's own calls may count on what OpenCL gives any buffer.
static bool is_misaligned(const binding *self, size_t index) {
  size_t alignment =
      self->function->callback ? YK_VECTOR_ALIGNMENT : self->function->formals[index].alignment;
  return self->args[index].kind == YOKE_ARG_BUFFER &&
         (uintptr_t)data_of(self, index)->bytes & (alignment - 1);
}

// A recoverable run keeps host memory out of the reach of devices.
static void begin(binding *self, yk_job *job, yoke_node index, size_t device,
                  yk_replica **replicas) {
  const yk_node *node = &job->recipe->nodes.items[index];
  *self = (binding){.claim = {job, index, device, replicas, node->arg_count},
                    .node = node,
                    .args = yk_node_args(job->recipe, node),
                    .function = node->kernel->instances[device].function,
                    .station = &job->scheduler->stations[device]};
  self->shares_memory = self->station->context->shares_memory && !job->options.recoverable;
  for (size_t i = 0; self->shares_memory && i < node->arg_count; i++)
    self->has_misaligned |= is_misaligned(self, i);
}

// Drivers hold the whole allocation behind a `constant` argument to their limit.
static size_t limit_of(const binding *self, size_t index) {
  return !self->function->callback && self->function->formals[index].is_constant
             ? self->station->context->device->constant_memory_bytes
             : 0;
}

// Arguments that may alias get the same answer.
static bool is_in_place(const binding *self, size_t index) {
  const yk_data *data = data_of(self, index);
  if (!self->shares_memory || self->args[index].layout == YOKE_LAYOUT_PACKED ||
      data->needs_copies || data->holdings[self->claim.device].has_no_views)
    return false;
  for (size_t i = 0; self->has_misaligned && i < self->node->arg_count; i++)
    if (is_misaligned(self, i) && self->args[i].slot == self->args[index].slot)
      return false;
  size_t limit = limit_of(self, index);
  return !limit ||
         yk_view_addresses(data, self->claim.device, yk_range(0, data->size)).row_bytes <= limit;
}

static yk_extent extent_of(const binding *self, size_t index) {
  yk_extent extent = yk_fit_extent(self->claim.job->recipe, self->node, &self->args[index],
                                   is_in_place(self, index));
  extent.limit = limit_of(self, index);
  return extent;
}

static yk_replica *find_whole(const binding *self, size_t index) {
  const yk_holdings *holdings = &data_of(self, index)->holdings[self->claim.device];
  return self->args[index].layout == YOKE_LAYOUT_PACKED || limit_of(self, index)
             ? NULL
             : holdings->whole[is_in_place(self, index)];
}

// Finds the replicas that exist, and returns whether all do.
static bool find_replicas(binding *self) {
  const yk_claim *claim = &self->claim;
  bool has_all = true;
  self->missing_bytes = 0;
  for (size_t i = 0; i < claim->count; i++) {
    claim->replicas[i] = NULL;
    if (!yk_arg_touches(self->node, &self->args[i]) || (claim->replicas[i] = find_whole(self, i)))
      continue;
    yk_extent extent = extent_of(self, i);
    if ((claim->replicas[i] = yk_replica_find(data_of(self, i), claim->device, extent)))
      continue;
    has_all = false;
    if (!extent.is_view &&
        (extent.limit || !yk_fit_is_covered(claim->job->recipe, self->node, &self->args[i])))
      self->missing_bytes += yk_extent_bytes(extent);
  }
  return has_all;
}

// What the node needs if it has the device to itself.
static uint64_t least_bytes(const binding *self) {
  uint64_t total = 0;
  for (size_t i = 0; i < self->claim.count; i++)
    if (yk_arg_touches(self->node, &self->args[i]) && !is_in_place(self, i))
      total += yk_extent_bytes(extent_of(self, i));
  return total;
}

// One replica of the whole buffer serves every later node, and one that starts at an aligned byte
// serves those inside it. Either may take half of the memory to spare. Where little of a large
// buffer is used, blocks take the place of the whole until they add up.
static yk_extent widen(const binding *self, size_t index, yk_extent extent, uint64_t *spare_bytes) {
  const yk_data *data = data_of(self, index);
  const yk_lifetimes *lifetimes = &self->claim.job->plan->lifetimes;
  yoke_region needed = extent.region;
  size_t end = yk_region_end(needed);
  yoke_region wider[] = {yk_range(0, data->size),
                         yk_range(needed.offset / YK_VECTOR_ALIGNMENT * YK_VECTOR_ALIGNMENT, end)};
  if (!extent.is_view && yk_lifetimes_is_sparse(lifetimes, self->args[index].slot) &&
      data->holdings[self->claim.device].copied_bytes < data->size / YK_SPARSE_SHARE)
    wider[0] = yk_range(needed.offset / SPARSE_BLOCK * SPARSE_BLOCK,
                        YK_MIN((end + SPARSE_BLOCK - 1) / SPARSE_BLOCK * SPARSE_BLOCK, data->size));
  bool is_cramped = !extent.is_view && lifetimes->cramped >> self->claim.device & 1;
  size_t choices = needed.rows > 1 ? 0 : extent.is_view ? 1 : YK_COUNT(wider);
  for (size_t i = is_cramped; i < choices; i++) {
    yk_extent wide = {wider[i], extent.is_view, extent.limit};
    uint64_t more = extent.is_view ? 0 : wider[i].row_bytes - needed.row_bytes;
    if (yk_extent_bytes(wide) <= self->station->context->allocation_bytes &&
        yk_extent_allows(extent, wider[i].row_bytes) && more <= *spare_bytes / 2) {
      *spare_bytes -= more;
      return wide;
    }
  }
  return extent;
}

static yoke_status defer(const binding *self) {
  self->station->is_short = true;
  yk_job_defer(self->claim.job);
  return YOKE_PENDING;
}

// A view of another part of the buffer gives way once it is idle. If one is in the way for good,
// the buffer gets copies from now on.
static yoke_status clear_for_view(const binding *self, yk_data *data, yk_extent extent) {
  yoke_region addresses = yk_view_addresses(data, self->claim.device, extent.region);
  for (yk_replica *other; (other = yk_view_find(self->station, addresses)); yk_view_drop(other)) {
    bool stays = other->data != data || yk_claim_has(&self->claim, other);
    if (!stays && other->users && !yk_devices_are_still(data->scheduler))
      return defer(self);
    if (stays || other->users) {
      data->holdings[self->claim.device].has_no_views = true;
      break;
    }
  }
  return YOKE_OK;
}

static yoke_status create_views(binding *self) {
  for (size_t i = 0; self->shares_memory && i < self->claim.count; i++) {
    if (!yk_arg_touches(self->node, &self->args[i]) || self->claim.replicas[i] ||
        !is_in_place(self, i))
      continue;
    uint64_t none = 0;
    yk_extent extent = widen(self, i, extent_of(self, i), &none);
    YK_TRY(clear_for_view(self, data_of(self, i), extent));
    if (is_in_place(self, i) &&
        !yk_replica_create(data_of(self, i), self->claim.device, extent, &none))
      return YK_OUT_OF_MEMORY();
    find_replicas(self);
  }
  return YOKE_OK;
}

// Every argument is looked up again afterwards, since a new replica may serve several.
static yoke_status create_copies(binding *self) {
  const yk_claim *claim = &self->claim;
  if ((int64_t)self->missing_bytes > yk_free_bytes(self->station))
    yk_capacity_allow(claim->job, claim->device, least_bytes(self));
  while ((int64_t)self->missing_bytes > yk_free_bytes(self->station)) {
    YK_TRY(yk_evict(claim, self->missing_bytes));
    find_replicas(self);
  }
  uint64_t spare_bytes = (uint64_t)yk_free_bytes(self->station) - self->missing_bytes;
  // Storage that is too large could keep a graph that just fits from ever settling.
  uint64_t none = 0,
           *slack = claim->job->plan->lifetimes.tight >> claim->device & 1 ? &spare_bytes : &none;
  for (size_t i = 0; i < claim->count; i++) {
    if (!yk_arg_touches(self->node, &self->args[i]))
      continue;
    yk_extent extent = extent_of(self, i);
    if (!yk_replica_find(data_of(self, i), claim->device, extent) &&
        !yk_replica_create(data_of(self, i), claim->device, widen(self, i, extent, &spare_bytes),
                           slack))
      return YK_OUT_OF_MEMORY();
  }
  yk_replicas_drop_spares(self->station);
  find_replicas(self);
  return YOKE_OK;
}

yoke_status yk_bind(yk_job *job, yoke_node node, size_t device, yk_replica **out_replicas) {
  binding self;
  begin(&self, job, node, device, out_replicas);
  if (self.station->is_shrinking)
    return defer(&self);
  uint64_t new_bytes = 0;
  if (!find_replicas(&self) || yk_free_bytes(self.station) < 0) {
    YK_TRY(create_views(&self));
    new_bytes = self.missing_bytes;
    YK_TRY(create_copies(&self));
  }
  yk_eviction_note(&self.claim);
  if (new_bytes)
    yk_evict_ahead(&self.claim, new_bytes);
  return YOKE_OK;
}

bool yk_bind_in_place(yk_job *job, yoke_node node, size_t device, yk_replica **out_replicas) {
  binding self;
  begin(&self, job, node, device, out_replicas);
  find_replicas(&self);
  for (size_t i = 0; i < self.claim.count; i++) {
    if (!yk_arg_touches(self.node, &self.args[i]))
      continue;
    if (!is_in_place(&self, i))
      return false;
    uint64_t none = 0;
    yk_data *data = data_of(&self, i);
    yk_extent extent = extent_of(&self, i), wide = widen(&self, i, extent, &none);
    if (!(out_replicas[i] = yk_replica_find(data, device, extent)) &&
        (yk_view_find(self.station, yk_view_addresses(data, device, wide.region)) ||
         !(out_replicas[i] = yk_replica_create(data, device, wide, &none))))
      return false;
  }
  return true;
}
