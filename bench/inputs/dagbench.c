#include "bench/inputs/dagbench.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// Numbers within these bounds cannot overflow a double in any quotient or sum of a schedule.
#define LARGEST_NUMBER 1e100
#define LEAST_SPEED 1e-100

typedef struct graph_reader {
  const char *path;
  dagbench_graph *graph;
  json_t *task_indices, *node_indices; // By name.
  char place[64];                      // The list entry being read, for messages.
} graph_reader;

__attribute__((format(printf, 2, 3))) static void describe(graph_reader *reader, const char *format,
                                                           ...) {
  char *error = reader->graph->error;
  size_t size = sizeof reader->graph->error;
  size_t used = (size_t)snprintf(error, size, "%.200s: %s", reader->path, reader->place);
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(error + used, size - used, format, arguments);
  va_end(arguments);
}

#define FAIL(reader, ...) (describe(reader, __VA_ARGS__), false)

static bool load_document(graph_reader *reader) {
  struct stat status;
  if (stat(reader->path, &status))
    return FAIL(reader, "%s", strerror(errno));
  if (S_ISDIR(status.st_mode))
    return FAIL(reader, "%s", strerror(EISDIR));
  if (status.st_size > DAGBENCH_MAX_FILE_BYTES)
    return FAIL(reader, "the file is over the limit of %d MiB", DAGBENCH_MAX_FILE_BYTES >> 20);
  json_error_t error;
  reader->graph->document =
      json_load_file(reader->path, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, &error);
  if (reader->graph->document)
    return true;
  if (error.line < 1)
    return FAIL(reader, "%s", error.text);
  return FAIL(reader, "line %d: %s (expected JSON in UTF-8, with no byte-order mark)", error.line,
              error.text);
}

static bool find_list(graph_reader *reader, const char *section, const char *name,
                      json_t **out_list) {
  reader->place[0] = 0;
  *out_list = json_object_get(json_object_get(reader->graph->document, section), name);
  return json_is_array(*out_list) ||
         FAIL(reader, "%s.%s is missing or is not a list", section, name);
}

static void enter(graph_reader *reader, const char *list, size_t index) {
  snprintf(reader->place, sizeof reader->place, "%s[%zu]: ", list, index);
}

static bool read_text(graph_reader *reader, json_t *entry, const char *key, const char **out_text) {
  *out_text = json_string_value(json_object_get(entry, key));
  return *out_text || FAIL(reader, "\"%s\" is missing or is not a string", key);
}

static bool read_number(graph_reader *reader, json_t *entry, const char *key, double least,
                        double *out_number) {
  json_t *number = json_object_get(entry, key);
  if (!json_is_number(number))
    return FAIL(reader, "\"%s\" is missing or is not a number", key);
  *out_number = json_number_value(number);
  return (*out_number >= least && *out_number <= LARGEST_NUMBER) ||
         FAIL(reader, "\"%s\" is %g; it must be %s, from %g to %g", key, *out_number,
              least > 0 ? "positive" : "zero or more", least, LARGEST_NUMBER);
}

static bool declare_name(graph_reader *reader, json_t *entry, json_t *indices,
                         const char **out_name) {
  if (!read_text(reader, entry, "name", out_name))
    return false;
  if (json_object_get(indices, *out_name))
    return FAIL(reader, "duplicate name \"%s\"", *out_name);
  json_t *index = json_integer((json_int_t)json_object_size(indices));
  return !json_object_set_new(indices, *out_name, index) || FAIL(reader, "out of memory");
}

static bool read_reference(graph_reader *reader, json_t *entry, const char *key, json_t *indices,
                           uint32_t *out_index) {
  const char *name;
  if (!read_text(reader, entry, key, &name))
    return false;
  json_t *index = json_object_get(indices, name);
  *out_index = (uint32_t)json_integer_value(index);
  return index || FAIL(reader, "the %s is an unknown %s, \"%s\"", key,
                       indices == reader->task_indices ? "task" : "node", name);
}

static bool read_nodes(graph_reader *reader) {
  dagbench_graph *graph = reader->graph;
  json_t *list, *entry;
  if (!find_list(reader, "network", "nodes", &list))
    return false;
  size_t count = json_array_size(list), i;
  if (count < 1 || count > DAGBENCH_MAX_NODES)
    return FAIL(reader, "network.nodes has %zu nodes; the limits are 1 and %d", count,
                DAGBENCH_MAX_NODES);
  graph->node_count = (uint32_t)count;
  graph->nodes = calloc(count, sizeof *graph->nodes);
  graph->link_speeds = calloc(count * count, sizeof *graph->link_speeds);
  if (!graph->nodes || !graph->link_speeds)
    return FAIL(reader, "out of memory");
  json_array_foreach (list, i, entry) {
    enter(reader, "network.nodes", i);
    if (!declare_name(reader, entry, reader->node_indices, &graph->nodes[i].name) ||
        !read_number(reader, entry, "speed", LEAST_SPEED, &graph->nodes[i].speed))
      return false;
    graph->link_speeds[i * count + i] = INFINITY;
  }
  return true;
}

static bool read_link(graph_reader *reader, json_t *entry) {
  dagbench_graph *graph = reader->graph;
  uint32_t from, to;
  double speed;
  if (!read_reference(reader, entry, "source", reader->node_indices, &from) ||
      !read_reference(reader, entry, "target", reader->node_indices, &to))
    return false;
  if (from == to)
    return true;
  if (!read_number(reader, entry, "speed", LEAST_SPEED, &speed))
    return false;
  double *known = &graph->link_speeds[from * graph->node_count + to];
  if (*known != 0 && *known != speed)
    return FAIL(reader, "duplicate link of \"%s\" and \"%s\" with speeds %g and %g",
                graph->nodes[from].name, graph->nodes[to].name, *known, speed);
  *known = graph->link_speeds[to * graph->node_count + from] = speed;
  return true;
}

static bool read_links(graph_reader *reader) {
  dagbench_graph *graph = reader->graph;
  json_t *list, *entry;
  size_t i;
  if (!find_list(reader, "network", "edges", &list))
    return false;
  json_array_foreach (list, i, entry) {
    enter(reader, "network.edges", i);
    if (!read_link(reader, entry))
      return false;
  }
  reader->place[0] = 0;
  for (uint32_t from = 0; from < graph->node_count; from++)
    for (uint32_t to = 0; to < from; to++)
      if (graph->link_speeds[from * graph->node_count + to] == 0)
        return FAIL(reader, "network.edges has no link between \"%s\" and \"%s\"",
                    graph->nodes[to].name, graph->nodes[from].name);
  return true;
}

static bool read_tasks(graph_reader *reader) {
  dagbench_graph *graph = reader->graph;
  json_t *list, *entry;
  if (!find_list(reader, "task_graph", "tasks", &list))
    return false;
  size_t count = json_array_size(list), i;
  if (count * graph->node_count > DAGBENCH_MAX_TASKS_TIMES_NODES)
    return FAIL(reader, "%zu tasks times %u nodes is over the limit of %d", count,
                graph->node_count, DAGBENCH_MAX_TASKS_TIMES_NODES);
  graph->task_count = (uint32_t)count;
  graph->tasks = calloc(count + 1, sizeof *graph->tasks);
  graph->first_dependency = calloc(count + 1, sizeof *graph->first_dependency);
  if (!graph->tasks || !graph->first_dependency)
    return FAIL(reader, "out of memory");
  json_array_foreach (list, i, entry) {
    enter(reader, "task_graph.tasks", i);
    if (!declare_name(reader, entry, reader->task_indices, &graph->tasks[i].name) ||
        !read_number(reader, entry, "cost", 0, &graph->tasks[i].cost))
      return false;
  }
  return true;
}

static int compare_dependencies(const void *left, const void *right) {
  const dagbench_dependency *a = left, *b = right;
  if (a->target != b->target)
    return a->target < b->target ? -1 : 1;
  return (a->source > b->source) - (a->source < b->source);
}

// Sorts the dependencies, drops exact repeats and fills `first_dependency`.
static bool index_dependencies(graph_reader *reader) {
  dagbench_graph *graph = reader->graph;
  dagbench_dependency *all = graph->dependencies;
  qsort(all, graph->dependency_count, sizeof *all, compare_dependencies);
  uint32_t kept = 0, i = 0;
  for (uint32_t task = 0; task < graph->task_count; task++) {
    for (; i < graph->dependency_count && all[i].target == task; i++) {
      if (!kept || compare_dependencies(&all[kept - 1], &all[i]))
        all[kept++] = all[i];
      else if (all[kept - 1].size != all[i].size)
        return FAIL(reader, "duplicate dependency of \"%s\" on \"%s\" with sizes %g and %g",
                    graph->tasks[task].name, graph->tasks[all[i].source].name, all[kept - 1].size,
                    all[i].size);
    }
    graph->first_dependency[task + 1] = kept;
  }
  graph->dependency_count = kept;
  return true;
}

static bool read_dependencies(graph_reader *reader) {
  dagbench_graph *graph = reader->graph;
  json_t *list, *entry;
  size_t i;
  if (!find_list(reader, "task_graph", "dependencies", &list))
    return false;
  graph->dependency_count = (uint32_t)json_array_size(list);
  graph->dependencies = calloc(json_array_size(list) + 1, sizeof *graph->dependencies);
  if (!graph->dependencies)
    return FAIL(reader, "out of memory");
  json_array_foreach (list, i, entry) {
    dagbench_dependency *dependency = &graph->dependencies[i];
    enter(reader, "task_graph.dependencies", i);
    if (!read_reference(reader, entry, "source", reader->task_indices, &dependency->source) ||
        !read_reference(reader, entry, "target", reader->task_indices, &dependency->target) ||
        !read_number(reader, entry, "size", 0, &dependency->size))
      return false;
  }
  reader->place[0] = 0;
  return index_dependencies(reader);
}

typedef struct visit {
  enum {
    UNSEEN,
    OPEN,
    NUMBERED
  } state;
  uint32_t parent, number;
  size_t next_dependency;
} visit;

// Numbers `root` after all that it depends on, depth first and without recursion.
static bool number_ancestors(graph_reader *reader, visit *visits, uint32_t root, uint32_t *count) {
  const dagbench_graph *graph = reader->graph;
  visits[root] = (visit){OPEN, root, 0, graph->first_dependency[root]};
  for (uint32_t task = root; visits[root].state == OPEN;) {
    if (visits[task].next_dependency == graph->first_dependency[task + 1]) {
      visits[task].state = NUMBERED;
      visits[task].number = (*count)++;
      task = visits[task].parent;
      continue;
    }
    uint32_t source = graph->dependencies[visits[task].next_dependency++].source;
    if (visits[source].state == OPEN)
      return FAIL(reader, "the dependency of \"%s\" on \"%s\" closes a cycle",
                  graph->tasks[task].name, graph->tasks[source].name);
    if (visits[source].state == UNSEEN) {
      visits[source] = (visit){OPEN, task, 0, graph->first_dependency[source]};
      task = source;
    }
  }
  return true;
}

// A file that already lists each task after its dependencies keeps its order.
static bool sort_tasks(graph_reader *reader) {
  dagbench_graph *graph = reader->graph;
  visit *visits = calloc((size_t)graph->task_count + 1, sizeof *visits);
  dagbench_task *tasks = calloc((size_t)graph->task_count + 1, sizeof *tasks);
  bool ok = (visits && tasks) || FAIL(reader, "out of memory");
  for (uint32_t task = 0, count = 0; ok && task < graph->task_count; task++) {
    ok = visits[task].state == NUMBERED || number_ancestors(reader, visits, task, &count);
    tasks[visits[task].number] = graph->tasks[task];
  }
  for (uint32_t i = 0; ok && i < graph->dependency_count; i++) {
    graph->dependencies[i].source = visits[graph->dependencies[i].source].number;
    graph->dependencies[i].target = visits[graph->dependencies[i].target].number;
  }
  free(visits);
  free(graph->tasks);
  graph->tasks = tasks;
  return ok && index_dependencies(reader);
}

bool dagbench_read(const char *path, dagbench_graph *out_graph) {
  *out_graph = (dagbench_graph){0};
  graph_reader reader = {path, out_graph, json_object(), json_object(), ""};
  bool ok = load_document(&reader) && read_nodes(&reader) && read_links(&reader) &&
            read_tasks(&reader) && read_dependencies(&reader) && sort_tasks(&reader);
  json_decref(reader.task_indices);
  json_decref(reader.node_indices);
  if (!ok)
    dagbench_free(out_graph);
  return ok;
}

void dagbench_free(dagbench_graph *graph) {
  free(graph->tasks);
  free(graph->dependencies);
  free(graph->first_dependency);
  free(graph->nodes);
  free(graph->link_speeds);
  json_decref(graph->document);
  memset(graph, 0, offsetof(dagbench_graph, error));
}
