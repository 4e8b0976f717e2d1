#include "scheduler/plan/infer/repeat.h"

typedef struct latest {
  yk_latest_launch head;
  yk_graph *narrowed;
  yk_node node;
  yk_arg args[]; // Their values follow.
} latest;

static void destroy(yk_latest_launch *head) {
  yk_graph_release(((latest *)head)->narrowed);
  free(head);
}

bool yk_repeat_recall(const yk_graph *graph, yk_graph **out_narrowed) {
  const yk_node *node = graph->nodes.items;
  const latest *own = (const latest *)node->kernel->latest;
  if (!own || !yk_launches_are_alike(&own->node, node))
    return false;
  const char *values = (const char *)(own->args + node->arg_count);
  for (size_t i = 0; i < node->arg_count; i++) {
    const yk_arg *arg = &graph->args.items[i];
    if (!yk_args_are_alike(&own->args[i], arg) || own->args[i].slot != arg->slot ||
        (arg->kind == YOKE_ARG_VALUE &&
         !yk_kernel_touches_alike(node->kernel, i, values + arg->start,
                                  graph->bytes.items + arg->start, arg->size)))
      return false;
  }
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
  *own = (latest){{destroy}, narrowed, *node};
  if (narrowed)
    yk_retain(&narrowed->refcount);
  memcpy(own->args, graph->args.items, count * sizeof(yk_arg));
  memcpy(own->args + count, graph->bytes.items, graph->bytes.count);
  if (node->kernel->latest)
    destroy(node->kernel->latest);
  node->kernel->latest = &own->head;
}
