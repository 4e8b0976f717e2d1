// Gives each buffer argument of a launch its replica on one device.
#include "base/tuning.h"
#include "scheduler/memory/capacity.h"
#include "scheduler/memory/eviction.h"
#include "scheduler/memory/gather.h"
#include "scheduler/memory/pool.h"
#include "scheduler/memory/replica.h"
#include "scheduler/memory/storage.h"

typedef struct binder {
  const yk_bind_request *request;
  const yk_node *node;
  const yk_arg *args;
  size_t device;
  yk_replica **replicas;
  const yk_function *function;
  const yk_context *context;
  yk_pool *pool;
  bool shares_memory, has_misaligned;
  uint64_t missing_bytes; // Of the device's own memory.
} binder;

static yk_data *data_of(const binder *self, size_t index) {
  return self->request->data[index];
}

// A part gets its owner's replica at the end.
static bool touches(const binder *self, size_t index) {
  return yk_arg_touches(self->node, &self->args[index]) && !self->args[index].owner;
}

static void bind_parts(const binder *self) {
  for (size_t i = self->node->arg_count; i-- > 0 && self->args[i].owner;)
    self->replicas[i] = self->replicas[self->args[i].owner - 1];
}

// A kernel may count on a buffer being aligned for its type, which memory from malloc is not for
// wide vectors. The application's own calls may count on what OpenCL gives any buffer.
static bool is_misaligned(const binder *self, size_t index) {
  if (self->args[index].owner)
    return false;
  size_t alignment =
      self->function->callback ? YK_VECTOR_ALIGNMENT : self->function->formals[index].alignment;
  return self->args[index].kind == YOKE_ARG_BUFFER &&
         (uintptr_t)data_of(self, index)->bytes & (alignment - 1);
}

static binder binder_for(const yk_bind_request *request) {
  size_t device = request->device;
  binder self = {.request = request,
                 .node = request->node,
                 .args = yk_node_args(request->graph, request->node),
                 .device = device,
                 .replicas = request->replicas,
                 .function = request->node->kernel->instances[device].function,
                 .context = request->memory->machine->contexts[device],
                 .pool = &request->memory->pools[device]};
  self.shares_memory = self.context->shares_memory && !request->needs_copies;
  for (size_t i = 0; self.shares_memory && i < self.node->arg_count; i++)
    self.has_misaligned |= is_misaligned(&self, i);
  return self;
}

// Drivers hold the whole allocation behind a `constant` argument to their limit.
static size_t limit_of(const binder *self, size_t index) {
  return !self->function->callback &&
                 self->function->formals[index].qualifiers & YOKE_QUALIFIER_CONSTANT
             ? self->context->device->constant_memory_bytes
             : 0;
}

static bool has_own_form(const yk_arg *arg) {
  return arg->layout == YOKE_LAYOUT_PACKED || arg->image_type;
}

// Arguments that may alias get the same answer.
static bool is_in_place(const binder *self, size_t index) {
  const yk_data *data = data_of(self, index);
  if (!self->shares_memory || has_own_form(&self->args[index]) || data->needs_copies ||
      data->sets[self->device].has_no_views)
    return false;
  for (size_t i = 0; self->has_misaligned && i < self->node->arg_count; i++)
    if (is_misaligned(self, i) && self->args[i].slot == self->args[index].slot)
      return false;
  size_t limit = limit_of(self, index);
  return !limit ||
         yk_view_addresses(data, self->device, yk_range(0, data->size)).row_bytes <= limit;
}

static yk_extent extent_of(const binder *self, size_t index) {
  yk_extent extent =
      yk_fit_extent(self->request->graph, self->node, &self->args[index], is_in_place(self, index));
  extent.limit = limit_of(self, index);
  return extent;
}

static yk_replica *find_whole(const binder *self, size_t index) {
  return has_own_form(&self->args[index]) || limit_of(self, index)
             ? NULL
             : data_of(self, index)->sets[self->device].whole[is_in_place(self, index)];
}

// Finds the replicas that exist, and returns whether all do.
static bool find_replicas(binder *self) {
  bool has_all = true;
  self->missing_bytes = 0;
  for (size_t i = 0; i < self->node->arg_count; i++) {
    self->replicas[i] = NULL;
    if (!touches(self, i) || (self->replicas[i] = find_whole(self, i)))
      continue;
    yk_extent extent = extent_of(self, i);
    if ((self->replicas[i] = yk_replica_find(data_of(self, i), self->device, extent)))
      continue;
    has_all = false;
    if (!extent.is_view &&
        (extent.limit || !yk_fit_is_covered(self->request->graph, self->node, &self->args[i])))
      self->missing_bytes += yk_extent_bytes(extent);
  }
  return has_all;
}

// What the node needs if it has the device to itself.
static uint64_t least_bytes(const binder *self) {
  uint64_t total = 0;
  for (size_t i = 0; i < self->node->arg_count; i++)
    if (touches(self, i) && !is_in_place(self, i))
      total += yk_extent_bytes(extent_of(self, i));
  return total;
}

// One replica of the whole buffer serves every later node, and one that starts at an aligned byte
// serves those inside it. Either may take half of the memory to spare. Where little of a large
// buffer is used, blocks take the place of the whole until they add up. A piece gets its share,
// with a margin in which the cuts can move.
static yk_extent widen(const binder *self, size_t index, uint64_t *spare_bytes) {
  const yk_data *data = data_of(self, index);
  const yk_hints *hints = &self->request->hints;
  yk_extent extent = extent_of(self, index);
  yoke_region needed = extent.region;
  size_t end = yk_region_end(needed), block = YK_SPARSE_BLOCK;
  yoke_region wider[] = {yk_range(0, data->size),
                         yk_range(needed.offset / YK_VECTOR_ALIGNMENT * YK_VECTOR_ALIGNMENT, end)};
  bool is_sparse = hints->sequence ? hints->is_sparse && hints->is_sparse[self->args[index].slot]
                                   : data->size >= YK_LEAST_SPARSE_BYTES &&
                                         needed.row_bytes < data->size / YK_SPARSE_SHARE;
  if (!extent.is_view && is_sparse &&
      data->sets[self->device].copied_bytes < data->size / YK_SPARSE_SHARE)
    wider[0] = yk_range(needed.offset / block * block,
                        YK_MIN((end + block - 1) / block * block, data->size));
  size_t margin = needed.row_bytes / YK_PIECE_MARGIN + YK_SPARSE_BLOCK;
  if (!extent.is_view && self->node->kernel->is_for_pieces)
    wider[0] = yk_range((needed.offset - YK_MIN(needed.offset, margin)) / block * block,
                        YK_MIN(end + margin, data->size));
  bool is_constrained = !extent.is_view && hints->constrained >> self->device & 1;
  size_t choices = needed.rows > 1 || extent.is_image ? 0 : extent.is_view ? 1 : YK_COUNT(wider);
  for (size_t i = is_constrained; i < choices; i++) {
    yk_extent wide = {wider[i], extent.is_view, extent.limit, false};
    uint64_t more = extent.is_view ? 0 : wider[i].row_bytes - needed.row_bytes;
    if (yk_extent_bytes(wide) <= self->context->allocation_bytes &&
        yk_extent_allows(extent, wider[i].row_bytes) && more <= *spare_bytes / 2) {
      *spare_bytes -= more;
      return wide;
    }
  }
  return extent;
}

static yoke_status wait_for_room(const binder *self) {
  self->pool->is_short = true;
  return YOKE_PENDING;
}

// A view of another part of the buffer gives way once it is idle. If one is in the way for good,
// the buffer gets copies from now on.
static yoke_status clear_for_view(const binder *self, yk_data *data, yoke_region range) {
  for (yk_replica *other; (other = yk_view_find_overlap(data, self->device, range));
       yk_replica_destroy(other)) {
    bool stays = other->data != data || yk_bind_request_has(self->request, other);
    if (!stays && other->users && !self->request->is_still)
      return wait_for_room(self);
    if (stays || other->users) {
      data->sets[self->device].has_no_views = true;
      break;
    }
  }
  return YOKE_OK;
}

static yoke_status create_views(binder *self) {
  for (size_t i = 0; self->shares_memory && i < self->node->arg_count; i++) {
    if (!touches(self, i) || self->replicas[i] || !is_in_place(self, i))
      continue;
    yk_extent extent = widen(self, i, &(uint64_t){0});
    YK_TRY(clear_for_view(self, data_of(self, i), extent.region));
    if (is_in_place(self, i) && !yk_replica_create(data_of(self, i), self->device, extent, NULL))
      return YK_OUT_OF_MEMORY();
    find_replicas(self);
  }
  return YOKE_OK;
}

// Every argument is looked up again afterwards, since a new replica may serve several.
static yoke_status create_copies(binder *self) {
  if ((int64_t)self->missing_bytes > yk_pool_free_bytes(self->pool))
    yk_capacity_allow(self->request, least_bytes(self));
  while ((int64_t)self->missing_bytes > yk_pool_free_bytes(self->pool)) {
    YK_TRY(yk_evict(self->request, self->missing_bytes));
    find_replicas(self);
  }
  uint64_t spare_bytes = (uint64_t)yk_pool_free_bytes(self->pool) - self->missing_bytes;
  // Storage that is too large could keep a graph that just fits from ever settling.
  uint64_t none = 0,
           *slack = self->request->hints.overflowing >> self->device & 1 ? &spare_bytes : &none;
  for (size_t i = 0; i < self->node->arg_count; i++)
    if (touches(self, i) && !yk_replica_find(data_of(self, i), self->device, extent_of(self, i)) &&
        !yk_replica_create(data_of(self, i), self->device, widen(self, i, &spare_bytes), slack))
      return YK_OUT_OF_MEMORY();
  yk_pool_settle_spares(self->request->memory, self->device);
  find_replicas(self);
  return YOKE_OK;
}

yoke_status yk_bind(const yk_bind_request *request) {
  binder self = binder_for(request);
  if (self.pool->is_shrinking)
    return wait_for_room(&self);
  for (size_t i = 0; i < self.node->arg_count; i++) {
    if (self.args[i].image_type && !(data_of(&self, i)->image_devices >> self.device & 1))
      return YK_FAIL(YOKE_ERROR_NO_DEVICE, "it lacks the format or size of %s",
                     data_of(&self, i)->name);
    if (touches(&self, i))
      YK_TRY(yk_gather_if_due(data_of(&self, i), request->is_still));
  }
  uint64_t new_bytes = 0;
  if (!find_replicas(&self) || yk_pool_free_bytes(self.pool) < 0) {
    YK_TRY(create_views(&self));
    new_bytes = self.missing_bytes;
    YK_TRY(create_copies(&self));
  }
  bind_parts(&self);
  yk_evict_ahead(request, new_bytes);
  for (size_t i = 0; i < self.node->arg_count; i++)
    if (self.replicas[i] && request->job <= self.replicas[i]->barred_through)
      return yk_error_raise(&self.pool->last_refusal);
  return YOKE_OK;
}

bool yk_bind_in_place(const yk_bind_request *request) {
  binder self = binder_for(request);
  for (size_t i = 0; i < self.node->arg_count; i++) {
    self.replicas[i] = NULL;
    if (!touches(&self, i))
      continue;
    if (!is_in_place(&self, i))
      return false;
    yk_data *data = data_of(&self, i);
    yk_extent wide = widen(&self, i, &(uint64_t){0});
    if (!(self.replicas[i] = yk_replica_find(data, self.device, extent_of(&self, i))) &&
        (yk_view_find_overlap(data, self.device, wide.region) ||
         !(self.replicas[i] = yk_replica_create(data, self.device, wide, NULL))))
      return false;
  }
  bind_parts(&self);
  return true;
}
