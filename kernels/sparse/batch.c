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

// ---- A panel's launches, and their tables as opencl/table.cl reads them -------------------------

enum {
  RUN_WORDS = 4,
  PRODUCT_WORDS = 3,
  // A launch ends with its last run, so the longest start first. With more runs than this, that
  // matters less than keeping neighbours, which share operands, together.
  FEW_RUNS = 4096
};

// From `start` up to `end`, in elements.
typedef struct extent {
  size_t start, end;
} extent;

typedef struct stack_launch {
  const yk_product *first, *end;
  size_t runs, words;
  extent a, b;
  double work;
} stack_launch;

static void widen(extent *reach, size_t offset, size_t size) {
  *reach = (extent){YK_MIN(reach->start, offset), YK_MAX(reach->end, offset + size)};
}

// Launches name whole windows, so that they find each other's copies on a device.
static extent argument_for(const yk_operand *operand, extent reach) {
  if (!operand->stride)
    return reach;
  const size_t start = reach.start - reach.start % operand->stride;
  return (extent){start,
                  YK_MIN(start + operand->stride - 1 + operand->largest_block, operand->size)};
}

// The products from `first` on that have its key, as far as one table holds them.
static stack_launch launch_from(const yk_sparse_batch *batch, const yk_product *first) {
  const yk_product *const last = batch->products.items + batch->products.count;
  stack_launch next = {first, first, .a.start = SIZE_MAX, .b.start = SIZE_MAX};
  do {
    const yk_product *product = next.end++;
    const yk_target *target = &batch->targets.items[product->target];
    next.runs += product == first || product->target != product[-1].target;
    next.words = RUN_WORDS * next.runs + PRODUCT_WORDS * (size_t)(next.end - first);
    widen(&next.a, product->a, YK_MAX((size_t)target->m * product->k, 1));
    widen(&next.b, product->b, YK_MAX((size_t)target->n * product->k, 1));
    next.work += 2.0 * target->m * target->n * YK_MAX(product->k, 1);
  } while (next.end < last && next.end->key == first->key &&
           (next.words + RUN_WORDS + PRODUCT_WORDS) * sizeof(uint32_t) <= batch->limit);
  next.a = argument_for(&batch->a, next.a);
  next.b = argument_for(&batch->b, next.b);
  return next;
}

static int compare_runs(const void *first, const void *second) {
  const uint32_t *left = first, *right = second;
  return (left[3] - left[2] < right[3] - right[2]) - (left[3] - left[2] > right[3] - right[2]);
}

static void write_table(yk_sparse_batch *batch, const stack_launch *own, uint32_t *table) {
  uint32_t *next_run = table, place = (uint32_t)(RUN_WORDS * own->runs);
  for (const yk_product *product = own->first; product < own->end; product++) {
    if (product == own->first || product->target != product[-1].target) {
      yk_target *target = &batch->targets.items[product->target];
      next_run[0] = (uint32_t)(target->offset - batch->targets.items[0].offset);
      next_run[1] = target->m | target->n << 8 | !target->is_scaled << 16;
      next_run[2] = place;
      next_run += RUN_WORDS;
      target->is_scaled = true;
    }
    next_run[-1] = place;
    table[place++] = (uint32_t)(product->a - own->a.start);
    table[place++] = (uint32_t)(product->b - own->b.start);
    table[place++] = product->k;
  }
  if (own->runs <= FEW_RUNS)
    qsort(table, own->runs, RUN_WORDS * sizeof *table, compare_runs);
}

static yoke_arg part_of(const yk_sparse_batch *batch, yoke_buffer *buffer, extent part,
                        yoke_mode mode) {
  const size_t bytes = yk_element_bytes(batch->precision);
  return yoke_part(buffer, yoke_bytes(part.start * bytes, (part.end - part.start) * bytes), mode);
}

static yoke_status add_node(const yk_sparse_batch *batch, const stack_launch *own, yoke_arg table) {
  const yk_target *last = &batch->targets.items[batch->targets.count - 1];
  const extent panel = {batch->targets.items[0].offset, last->offset + (size_t)last->m * last->n};
  const bool overwrites =
      batch->beta == 0 && own->first == batch->products.items && own->runs == batch->targets.count;
  const bool is_double = batch->precision == YOKE_F64;
  const float alpha = (float)batch->alpha, beta = (float)batch->beta;
  const yoke_arg args[] = {
      table,
      is_double ? yoke_value(&batch->alpha, sizeof(double)) : yoke_value(&alpha, sizeof alpha),
      part_of(batch, batch->a.buffer, own->a, YOKE_READ),
      part_of(batch, batch->b.buffer, own->b, YOKE_READ),
      is_double ? yoke_value(&batch->beta, sizeof(double)) : yoke_value(&beta, sizeof beta),
      part_of(batch, batch->c, panel, overwrites ? YOKE_DISCARD : YOKE_READ_WRITE)};
  const yoke_launch node = {.struct_size = sizeof node,
                            .kernel = batch->kernels[own->first->kernel]->kernel,
                            .range = {.global = {own->runs * YK_RUN_RANGE}, .work = own->work},
                            .args = args,
                            .arg_count = sizeof args / sizeof *args};
  return yoke_graph_launch(batch->graph, &node, NULL);
}

// The host holds the tables meanwhile, so not even a run submitted by another thread reads them.
static yoke_status add_nodes(yk_sparse_batch *batch, yoke_buffer *tables) {
  const yk_product *const last = batch->products.items + batch->products.count;
  void *data;
  YK_TRY(yoke_host_acquire(tables, yoke_all(), YOKE_DISCARD, &data));
  yoke_status status = YOKE_OK;
  size_t used = 0;
  for (stack_launch own = {.end = batch->products.items}; own.end < last && status == YOKE_OK;) {
    own = launch_from(batch, own.end);
    write_table(batch, &own, (uint32_t *)data + used);
    const yoke_region table = yoke_bytes(used * sizeof(uint32_t), own.words * sizeof(uint32_t));
    status = add_node(batch, &own, yoke_part(tables, table, YOKE_READ));
    used += own.words;
  }
  yoke_host_release(tables, yoke_all(), YOKE_DISCARD);
  return status;
}

// Adds the launches of the open panel, whose products are sorted. Those with one key may share one.
static yoke_status launch_panel(yk_sparse_batch *batch) {
  const yk_product *const last = batch->products.items + batch->products.count;
  size_t words = 0;
  for (stack_launch own = {.end = batch->products.items}; own.end < last; words += own.words)
    own = launch_from(batch, own.end);
  const yoke_buffer_options options = {.struct_size = sizeof options, .name = "stack table"};
  yoke_buffer *tables;
  YK_TRY(yoke_buffer_create(batch->sparse->runtime, words * sizeof(uint32_t), &options, &tables));
  const yoke_status status = add_nodes(batch, tables);
  yoke_buffer_release(tables);
  return status;
}

// ---- Panels and windows -------------------------------------------------------------------------

static void choose_stride(yk_operand *operand, size_t limit) {
  if (operand->size <= limit)
    return;
  const size_t fitting = limit - YK_MIN(limit, operand->largest_block) + 1;
  operand->stride = YK_MAX(fitting, (operand->size >> WINDOW_BITS) + 1);
}

// Only the fastest kind of device counts: a slower one adds too little to cut the work finer for.
yoke_status yk_sparse_batch_start(yk_sparse_batch *batch, double work) {
  const yoke_sparse *sparse = batch->sparse;
  yk_method fastest = YK_METHOD_EMULATED;
  size_t fastest_count = 0;
  for (size_t i = 0; i < sparse->device_count; i++) {
    const yk_method method = yk_sparse_method(sparse, i, batch->precision);
    if (method < fastest)
      continue;
    if (method > fastest)
      fastest_count = 0;
    fastest = method;
    const yoke_device_info *info = &sparse->devices[i];
    const size_t own = YK_MIN(info->allocation_bytes, info->memory_bytes / 4);
    batch->limit = YK_MIN(own, fastest_count ? batch->limit : LONGEST_ARGUMENT);
    fastest_count++;
  }
  if (fastest_count == 0)
    return yoke_fail(YOKE_ERROR_NO_DEVICE, "no device has double precision");
  choose_stride(&batch->a, batch->limit / yk_element_bytes(batch->precision));
  choose_stride(&batch->b, batch->limit / yk_element_bytes(batch->precision));
  size_t panels = fastest_count;
  if (!batch->b.stride) // Otherwise each panel may bring all of B's windows to its device again.
    panels *= fastest == YK_METHOD_GPU ? GPU_PANELS : CPU_PANELS;
  batch->panel_work = fastest_count > 1 && work > 0 ? work / (double)panels : INFINITY;
  return YOKE_OK;
}

static yoke_status close_panel(yk_sparse_batch *batch) {
  if (batch->targets.count == 0)
    return YOKE_OK;
  yk_products_sort(&batch->products);
  const yoke_status status = launch_panel(batch);
  batch->products.count = batch->targets.count = 0;
  batch->work = 0;
  return status;
}

static bool has_room(const yk_sparse_batch *batch, yk_target target) {
  const size_t span = target.offset + (size_t)target.m * target.n - batch->targets.items[0].offset;
  return batch->work < batch->panel_work && batch->products.count < PANEL_PRODUCTS &&
         span * yk_element_bytes(batch->precision) <= batch->limit;
}

static uint64_t window_of(const yk_operand *operand, size_t offset) {
  return operand->stride ? offset / operand->stride : 0;
}

// `index` counts the products of one block of C.
static uint64_t key_of(const yk_sparse_batch *batch, const yk_product *product, uint32_t index) {
  const uint64_t windows =
      window_of(&batch->a, product->a) << WINDOW_BITS | window_of(&batch->b, product->b);
  return (windows << KERNEL_BITS | product->kernel) << 32 |
         index / batch->kernels[product->kernel]->longest_run;
}

yoke_status yk_sparse_batch_add(yk_sparse_batch *batch, yk_target target,
                                const yk_product *products, size_t count) {
  if (batch->targets.count > 0 && !has_room(batch, target))
    YK_TRY(close_panel(batch));
  YK_TRY(yk_products_reserve(&batch->products, count));
  size_t depth = 0;
  for (size_t i = 0; i < count; i++) {
    yk_product *added = &batch->products.items[batch->products.count++];
    *added = products[i];
    added->key = key_of(batch, added, (uint32_t)i);
    added->target = (uint32_t)batch->targets.count;
    depth += added->k;
  }
  batch->work += 2.0 * target.m * target.n * (double)depth;
  return YK_PUSH(batch->targets, target) ? YOKE_OK : YK_OUT_OF_MEMORY();
}

yoke_status yk_sparse_batch_finish(yk_sparse_batch *batch, yoke_status status) {
  if (status == YOKE_OK)
    status = close_panel(batch);
  yk_products_free(&batch->products);
  free(batch->targets.items);
  return status;
}
