#include "kernels/sparse/batch.h"

#include <math.h>
#include <stdlib.h>

enum {
  // A key has the windows of A and of B, the kernel, and 32 bits for the part of a long run.
  WINDOW_BITS = 13,
  KERNEL_BITS = 6,
  PANEL_PRODUCTS = 1 << 22, // It bounds the host's scratch memory, and still fills a large GPU.
  GPU_PANELS = 2,           // For each of several devices, so that the planner can balance them.
  CPU_PANELS = 4
};
_Static_assert(YK_BATCH_KERNELS <= 1 << KERNEL_BITS, "a key has room for every kernel");

// The tables' offsets have 32 bits.
static const size_t LONGEST_ARGUMENT = (size_t)1 << 33;

static void choose_stride(yk_operand *operand, size_t limit) {
  if (operand->size <= limit)
    return;
  const size_t fitting = limit - SPARSE_MIN(limit, operand->largest_block) + 1;
  operand->stride = SPARSE_MAX(fitting, (operand->size >> WINDOW_BITS) + 1);
}

// Only the fastest kind of device counts: a slower one adds too little to cut the work finer for.
yoke_status yk_batch_start(yk_batch *batch, double work) {
  const yoke_sparse *sparse = batch->sparse;
  yk_method fastest = YK_METHOD_EMULATED;
  size_t leaders = 0;
  for (size_t i = 0; i < sparse->device_count; i++) {
    const yk_method method = yk_sparse_method(sparse, i, batch->precision);
    if (method < fastest)
      continue;
    if (method > fastest)
      leaders = 0;
    fastest = method;
    const yoke_device_info *info = &sparse->devices[i];
    const size_t own = SPARSE_MIN(info->allocation_bytes, info->memory_bytes / 4);
    batch->limit = SPARSE_MIN(own, leaders ? batch->limit : LONGEST_ARGUMENT);
    leaders++;
  }
  if (leaders == 0)
    return yoke_fail(YOKE_ERROR_NO_DEVICE, "no device has double precision");
  choose_stride(&batch->a, batch->limit / yk_element_bytes(batch->precision));
  choose_stride(&batch->b, batch->limit / yk_element_bytes(batch->precision));
  size_t panels = leaders;
  if (!batch->b.stride) // Otherwise each panel may bring all of B's windows to its device again.
    panels *= fastest == YK_METHOD_GPU ? GPU_PANELS : CPU_PANELS;
  batch->panel_work = leaders > 1 && work > 0 ? work / (double)panels : INFINITY;
  return YOKE_OK;
}

static yoke_status close_panel(yk_batch *batch) {
  if (batch->target_count == 0)
    return YOKE_OK;
  yk_products_sort(&batch->products);
  const yoke_status status = yk_batch_launch(batch);
  batch->products.count = batch->target_count = 0;
  batch->work = 0;
  return status;
}

static bool has_room(const yk_batch *batch, yk_target target) {
  const size_t span = target.offset + (size_t)target.m * target.n - batch->targets[0].offset;
  return batch->work < batch->panel_work && batch->products.count < PANEL_PRODUCTS &&
         span * yk_element_bytes(batch->precision) <= batch->limit;
}

static yoke_status reserve_target(yk_batch *batch) {
  if (batch->target_count < batch->target_capacity)
    return YOKE_OK;
  const size_t capacity = 2 * batch->target_capacity + 64;
  yk_target *targets = reallocarray(batch->targets, capacity, sizeof *targets);
  if (!targets)
    return YK_OUT_OF_MEMORY();
  batch->targets = targets;
  batch->target_capacity = capacity;
  return YOKE_OK;
}

static uint64_t window_of(const yk_operand *operand, size_t offset) {
  return operand->stride ? offset / operand->stride : 0;
}

// `index` counts the products of one block of C.
static uint64_t key_of(const yk_batch *batch, const yk_product *product, uint32_t index) {
  const uint64_t windows =
      window_of(&batch->a, product->a) << WINDOW_BITS | window_of(&batch->b, product->b);
  return (windows << KERNEL_BITS | product->kernel) << 32 |
         index / batch->kernels[product->kernel]->longest_run;
}

yoke_status yk_batch_add(yk_batch *batch, yk_target target, const yk_product *products,
                         size_t count) {
  if (batch->target_count > 0 && !has_room(batch, target))
    YK_TRY(close_panel(batch));
  YK_TRY(reserve_target(batch));
  YK_TRY(yk_products_reserve(&batch->products, count));
  size_t depth = 0;
  for (size_t i = 0; i < count; i++) {
    yk_product *added = &batch->products.items[batch->products.count++];
    *added = products[i];
    added->key = key_of(batch, added, (uint32_t)i);
    added->target = (uint32_t)batch->target_count;
    depth += added->k;
  }
  batch->targets[batch->target_count++] = target;
  batch->work += 2.0 * target.m * target.n * (double)depth;
  return YOKE_OK;
}

yoke_status yk_batch_finish(yk_batch *batch, yoke_status status) {
  if (status == YOKE_OK)
    status = close_panel(batch);
  yk_products_free(&batch->products);
  free(batch->targets);
  return status;
}
