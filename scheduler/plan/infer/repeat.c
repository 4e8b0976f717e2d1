#include "scheduler/plan/infer/repeat.h"

typedef struct latest {
  yk_latest_launch head;
  yk_graph *narrowed;
  yoke_range range;
  int8_t pin;
  size_t arg_count;
  yk_arg args[]; // Their values follow.
} latest;

static void destroy(yk_latest_launch *head) {
  yk_graph_release(((latest *)head)->narrowed);
  free(head);
}

static bool are_alike(const yk_arg *a, const yk_arg *b) {
  if (a->kind != b->kind)
    return false;
  if (a->kind != YOKE_ARG_BUFFER)
    return a->size == b->size && a->start == b->start;
  // What is touched of an image also depends on its shape.
  return !a->image_type && !b->image_type && a->mode == b->mode && a->layout == b->layout &&
         a->slot == b->slot && yk_region_equal(a->region, b->region);
}

static bool has_same_scalars(const yk_graph *graph, const yk_kernel *kernel, const latest *own) {
  const char *values = (const char *)(own->args + own->arg_count);
  for (uint64_t devices = kernel->representatives; devices; devices &= devices - 1)
    YK_EACH (scalar, kernel->instances[__builtin_ctzll(devices)].footprint->scalars) {
      const yk_arg *arg = &own->args[scalar->parameter];
      size_t start = arg->start + scalar->offset;
      if (arg->kind == YOKE_ARG_VALUE && scalar->offset + scalar->size <= arg->size &&
          memcmp(graph->bytes.items + start, values + start, scalar->size) != 0)
        return false;
    }
  return true;
}

bool yk_repeat_recall(const yk_graph *graph, yk_graph **out_narrowed) {
  const yk_node *node = graph->nodes.items;
  const latest *own = (const latest *)node->kernel->latest;
  if (!own || own->arg_count != node->arg_count || own->pin != node->pin ||
      own->range.dimensions != node->range.dimensions ||
      memcmp(own->range.global, node->range.global,
             sizeof own->range - offsetof(yoke_range, global)) != 0)
    return false;
  for (size_t i = 0; i < node->arg_count; i++)
    if (!are_alike(&own->args[i], &graph->args.items[i]))
      return false;
  if (!has_same_scalars(graph, node->kernel, own))
    return false;
  if ((*out_narrowed = own->narrowed))
    yk_retain(&own->narrowed->refcount);
  return true;
}

void yk_repeat_remember(const yk_graph *graph, yk_graph *narrowed) {
  const yk_node *node = graph->nodes.items;
  size_t count = node->arg_count;
  latest *own = malloc(sizeof *own + count * sizeof(yk_arg) + graph->bytes.count);
  if (!own)
    return;
  *own = (latest){{destroy}, narrowed, node->range, node->pin, count};
  if (narrowed)
    yk_retain(&narrowed->refcount);
  memcpy(own->args, graph->args.items, count * sizeof(yk_arg));
  memcpy(own->args + count, graph->bytes.items, graph->bytes.count);
  if (node->kernel->latest)
    destroy(node->kernel->latest);
  node->kernel->latest = &own->head;
}
