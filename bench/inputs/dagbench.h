// Reads a task graph and its network from a DAGBench JSON file.
#ifndef YOKE_BENCH_INPUTS_DAGBENCH_H
#define YOKE_BENCH_INPUTS_DAGBENCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
  DAGBENCH_MAX_FILE_BYTES = 512 << 20,
  DAGBENCH_MAX_NODES = 1024,
  DAGBENCH_MAX_TASKS_TIMES_NODES = 64 << 20,
};

typedef struct dagbench_task {
  const char *name;
  double cost; // It takes cost / speed on a node.
} dagbench_task;

typedef struct dagbench_dependency {
  uint32_t source, target; // Indices of tasks; source < target.
  double size;             // It takes size / link speed between nodes, and nothing within one.
} dagbench_dependency;

typedef struct dagbench_node {
  const char *name;
  double speed;
} dagbench_node;

typedef struct dagbench_graph {
  uint32_t task_count, dependency_count, node_count; // There is at least one node.
  dagbench_task *tasks;                              // Each after those it depends on.
  dagbench_dependency *dependencies;                 // Sorted by target, then source; no repeats.
  // Task t waits for dependencies[first_dependency[t]] up to dependencies[first_dependency[t + 1]].
  size_t *first_dependency;
  dagbench_node *nodes;
  double *link_speeds;     // [from * node_count + to]; INFINITY from a node to itself.
  struct json_t *document; // Owns the names.
  char error[512];
} dagbench_graph;

// On failure returns false with the path and the cause in `error`, and leaves nothing to free.
bool dagbench_read(const char *path, dagbench_graph *out_graph);

void dagbench_free(dagbench_graph *graph);

#endif
