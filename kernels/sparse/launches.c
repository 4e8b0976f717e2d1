// A panel's launches and their tables, as opencl/table.cl reads them.
#include "kernels/sparse/batch.h"

#include <stdlib.h>

enum {
  RUN_WORDS = 4,
  PRODUCT_WORDS = 3,
  // A launch ends with its last run, so the longest start first. With more runs than this, that
  // matters less than keeping neighbours, which share operands, together.
  FEW_RUNS = 4096
};

// From `start` up to `end`, in elements.
typedef struct stretch {
  size_t start, end;
} stretch;

typedef struct launch {
  const yk_product *first, *end;
  size_t runs, words;
  stretch a, b;
  double work;
} launch;

static void widen(stretch *reach, size_t offset, size_t size) {
  *reach = (stretch){SPARSE_MIN(reach->start, offset), SPARSE_MAX(reach->end, offset + size)};
}

// Launches name whole windows, so that they find each other's copies on a device.
static stretch argument_for(const yk_operand *operand, stretch reach) {
  if (!operand->stride)
    return reach;
  const size_t start = reach.start - reach.start % operand->stride;
  return (stretch){start,
                   SPARSE_MIN(start + operand->stride - 1 + operand->largest_block, operand->size)};
}

// The products from `first` on that have its key, as far as one table holds them.
static launch launch_from(const yk_batch *batch, const yk_product *first) {
  const yk_product *const last = batch->products.items + batch->products.count;
  launch next = {first, first, .a.start = SIZE_MAX, .b.start = SIZE_MAX};
  do {
    const yk_product *product = next.end++;
    const yk_target *target = &batch->targets[product->target];
    next.runs += product == first || product->target != product[-1].target;
    next.words = RUN_WORDS * next.runs + PRODUCT_WORDS * (size_t)(next.end - first);
    widen(&next.a, product->a, SPARSE_MAX((size_t)target->m * product->k, 1));
    widen(&next.b, product->b, SPARSE_MAX((size_t)target->n * product->k, 1));
    next.work += 2.0 * target->m * target->n * SPARSE_MAX(product->k, 1);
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

static void write_table(yk_batch *batch, const launch *own, uint32_t *table) {
  uint32_t *next_run = table, place = (uint32_t)(RUN_WORDS * own->runs);
  for (const yk_product *product = own->first; product < own->end; product++) {
    if (product == own->first || product->target != product[-1].target) {
      yk_target *target = &batch->targets[product->target];
      next_run[0] = (uint32_t)(target->offset - batch->targets[0].offset);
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

static yoke_arg part_of(const yk_batch *batch, yoke_buffer *buffer, stretch part, yoke_mode mode) {
  const size_t bytes = yk_element_bytes(batch->precision);
  return yoke_part(buffer, yoke_bytes(part.start * bytes, (part.end - part.start) * bytes), mode);
}

static yoke_status add_node(const yk_batch *batch, const launch *own, yoke_arg table) {
  const yk_target *last = &batch->targets[batch->target_count - 1];
  const stretch panel = {batch->targets[0].offset, last->offset + (size_t)last->m * last->n};
  const bool overwrites =
      batch->beta == 0 && own->first == batch->products.items && own->runs == batch->target_count;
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
static yoke_status add_nodes(yk_batch *batch, yoke_buffer *tables) {
  const yk_product *const last = batch->products.items + batch->products.count;
  void *data;
  YK_TRY(yoke_host_acquire(tables, yoke_all(), YOKE_DISCARD, &data));
  yoke_status status = YOKE_OK;
  size_t used = 0;
  for (launch own = {.end = batch->products.items}; own.end < last && status == YOKE_OK;) {
    own = launch_from(batch, own.end);
    write_table(batch, &own, (uint32_t *)data + used);
    const yoke_region table = yoke_bytes(used * sizeof(uint32_t), own.words * sizeof(uint32_t));
    status = add_node(batch, &own, yoke_part(tables, table, YOKE_READ));
    used += own.words;
  }
  yoke_host_release(tables, yoke_all(), YOKE_DISCARD);
  return status;
}

yoke_status yk_batch_launch(yk_batch *batch) {
  const yk_product *const last = batch->products.items + batch->products.count;
  size_t words = 0;
  for (launch own = {.end = batch->products.items}; own.end < last; words += own.words)
    own = launch_from(batch, own.end);
  const yoke_buffer_options options = {.struct_size = sizeof options, .name = "stack table"};
  yoke_buffer *tables;
  YK_TRY(yoke_buffer_create(batch->sparse->runtime, words * sizeof(uint32_t), &options, &tables));
  const yoke_status status = add_nodes(batch, tables);
  yoke_buffer_release(tables);
  return status;
}
