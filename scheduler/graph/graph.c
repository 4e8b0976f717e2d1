#include "scheduler/graph/graph.h"

#include <stdalign.h>
#include <stdio.h>

bool yk_rules_equal(const yk_rule *a, const yk_rule *b) {
  if (a->kind != b->kind)
    return false;
  if (a->kind == YK_RULE_REDUCED) // The kernel that clears has the type and the identity in it.
    return a->clear == b->clear && a->combine == b->combine;
  return a->kind == YK_RULE_WHOLE || memcmp(&a->slices, &b->slices, sizeof a->slices) == 0;
}

yk_graph *yk_graph_create(void) {
  return calloc(1, sizeof(yk_graph));
}

// Gives the array the next `wanted` elements of the allocation.
#define CARVE(array, next, wanted)                                                                 \
  ((array).items = (void *)(next), (next) += ((array).capacity = (wanted)) * sizeof *(array).items)

yk_graph *yk_graph_create_compact(size_t arg_count, bool has_rules, size_t byte_count) {
  size_t rule_count = has_rules ? arg_count : 0, kernel_count = 1 + 2 * rule_count;
  size_t size = sizeof(yk_graph) + sizeof(yk_node) + arg_count * sizeof(yk_arg) +
                rule_count * sizeof(yk_rule) + kernel_count * sizeof(yk_kernel *);
  size_t padding = -size % alignof(max_align_t);
  yk_graph *graph = malloc(size + padding + byte_count);
  if (!graph)
    return NULL;
  *graph = (yk_graph){.is_compact = true, .is_of_stream = true};
  char *next = (char *)(graph + 1);
  CARVE(graph->nodes, next, 1);
  CARVE(graph->args, next, arg_count);
  CARVE(graph->rules, next, rule_count);
  CARVE(graph->kernels, next, kernel_count);
  graph->bytes.items = next + padding;
  graph->bytes.capacity = byte_count;
  return graph;
}

yk_graph *yk_graph_create_beside(size_t arg_count) {
  yk_graph *graph =
      malloc(sizeof *graph + sizeof(yk_node) + arg_count * (sizeof(yk_arg) + sizeof(yk_window)));
  if (!graph)
    return NULL;
  *graph = (yk_graph){.is_compact = true, .is_of_stream = true};
  char *next = (char *)(graph + 1);
  CARVE(graph->nodes, next, 1);
  CARVE(graph->args, next, arg_count);
  CARVE(graph->windows, next, arg_count);
  return graph;
}

yk_graph *yk_graph_create_prefix(yk_graph *whole) {
  size_t padding = -sizeof *whole % alignof(max_align_t);
  yk_graph *graph = malloc(sizeof *graph + padding + whole->bytes.count);
  if (!graph)
    return NULL;
  *graph = (yk_graph){.nodes.items = whole->nodes.items,
                      .args = whole->args,
                      .windows = whole->windows,
                      .bytes = {(char *)(graph + 1) + padding, whole->bytes.count},
                      .whole = whole,
                      .is_compact = true,
                      .is_of_stream = true};
  yk_retain(&whole->refcount);
  return graph;
}

yk_graph *yk_graph_clone_empty(const yk_graph *graph) {
  yk_graph *clone = yk_graph_create();
  if (!clone || !YK_APPEND(clone->bytes, graph->bytes.items, graph->bytes.count) ||
      !YK_APPEND(clone->kernels, graph->kernels.items, graph->kernels.count)) {
    yk_graph_release(clone);
    return NULL;
  }
  clone->hears_skips = graph->hears_skips;
  clone->is_of_stream = graph->is_of_stream;
  YK_EACH (kernel, clone->kernels)
    yk_kernel_retain(*kernel);
  return clone;
}

yk_graph *yk_graph_clone(const yk_graph *graph) {
  yk_graph *clone = yk_graph_clone_empty(graph);
  if (!clone || !YK_APPEND(clone->nodes, graph->nodes.items, graph->nodes.count) ||
      !YK_APPEND(clone->args, graph->args.items, graph->args.count) ||
      !YK_APPEND(clone->edges, graph->edges.items, graph->edges.count) ||
      !YK_APPEND(clone->rules, graph->rules.items, graph->rules.count)) {
    yk_graph_release(clone);
    return NULL;
  }
  clone->has_splits = graph->has_splits;
  return clone;
}

void yk_graph_release(yk_graph *graph) {
  if (!graph || !yk_release(&graph->refcount))
    return;
  YK_EACH (kernel, graph->kernels)
    yk_kernel_release(*kernel);
  yk_graph_release(graph->whole);
  if (!graph->is_compact) {
    free(graph->nodes.items);
    free(graph->args.items);
    free(graph->edges.items);
    free(graph->rules.items);
    free(graph->windows.items);
    free(graph->bytes.items);
    free(graph->kernels.items);
  }
  free(graph);
}

static bool add_kernel(yk_graph *graph, yk_kernel *kernel) {
  YK_EACH (known, graph->kernels)
    if (*known == kernel)
      return true;
  if (!YK_PUSH(graph->kernels, kernel))
    return false;
  yk_kernel_retain(kernel);
  return true;
}

bool yk_graph_append(yk_graph *all, const yk_graph *one, const uint32_t *slots, size_t start) {
  yk_node node = *one->nodes.items;
  const yk_arg *args = yk_node_args(one, &node);
  node.origin = (yoke_node)all->nodes.count;
  node.first_arg = all->args.count;
  for (size_t i = 0; i < node.arg_count; i++) {
    yk_arg arg = args[i];
    yk_window window = {0};
    if (arg.kind == YOKE_ARG_BUFFER) {
      arg.slot = slots[arg.slot];
      window = yk_arg_window(one, &args[i]);
    } else {
      arg.start += start;
    }
    if (!YK_PUSH(all->args, arg) || !YK_PUSH(all->windows, window))
      return false;
  }
  return add_kernel(all, node.kernel) && YK_PUSH(all->nodes, node);
}

bool yk_graph_add_access(yk_graph *graph, yk_node node, uint32_t slot, yoke_region region,
                         yoke_mode mode) {
  node.origin = (yoke_node)graph->nodes.count;
  node.arg_count = 1;
  node.first_arg = graph->args.count;
  yk_arg arg = {.kind = YOKE_ARG_BUFFER, .mode = (uint8_t)mode, .slot = slot, .region = region};
  return YK_PUSH(graph->args, arg) && YK_PUSH(graph->nodes, node);
}

yk_name yk_node_describe(const yk_graph *graph, yoke_node node) {
  const yk_node *own = &graph->nodes.items[node];
  const char *name = yk_node_name(graph, own);
  yk_name out;
  const char *label = own->kernel                  ? own->kernel->name
                      : own->kind == YK_NODE_WRITE ? "write"
                                                   : "host";
  if (graph->is_of_stream)
    snprintf(out.text, sizeof out.text, "a stream's operation (%.128s)", label);
  else
    snprintf(out.text, sizeof out.text, "node %u%s%.128s%s (%.128s)", own->origin,
             *name ? " '" : "", name, *name ? "'" : "", label);
  return out;
}

yk_name yk_parameter_describe(const yk_kernel *kernel, size_t index) {
  const char *name = "";
  for (size_t i = 0; kernel && !kernel->unbuilt && i < kernel->machine->count; i++) {
    const yk_function *function = kernel->instances[i].function;
    if (function && index < function->formal_count)
      name = function->formals[index].name;
  }
  yk_name out;
  snprintf(out.text, sizeof out.text, "argument %zu%s%.128s%s", index, *name ? " (" : "", name,
           *name ? ")" : "");
  return out;
}
