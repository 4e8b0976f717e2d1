#include "scheduler/graph/values.h"

#include <stdalign.h>
#include <stdlib.h>

typedef struct value {
  size_t start, size; // In the graph's bytes.
  size_t own_start;
} value;

struct yk_values {
  yk_refcount refcount;
  YK_ARRAY(value) list;
  YK_ARRAY(char) bytes;
  yk_table own_starts; // By start.
  size_t copied_count; // For the sake of this set and those that it came from.
};

static yk_key key_of(size_t start) {
  return yk_key_of(&start, sizeof start);
}

yk_values *yk_values_retain(yk_values *values) {
  if (values)
    yk_retain(&values->refcount);
  return values;
}

void yk_values_release(yk_values *values) {
  if (!values || !yk_release(&values->refcount))
    return;
  free(values->list.items);
  free(values->bytes.items);
  yk_table_clear(&values->own_starts);
  free(values);
}

char *yk_values_find(const yk_values *values, const yk_graph *graph, const yk_arg *arg) {
  const yk_table_value *own =
      values ? yk_table_find(&values->own_starts, key_of(arg->start)) : NULL;
  return own ? values->bytes.items + own->index : graph->bytes.items + arg->start;
}

void yk_values_apply(const yk_values *values, yk_graph *graph) {
  for (size_t i = 0; values && i < values->list.count; i++) {
    const value *own = &values->list.items[i];
    memcpy(graph->bytes.items + own->start, values->bytes.items + own->own_start, own->size);
  }
}

bool yk_values_outweigh(const yk_values *values, const yk_graph *graph) {
  return values && values->copied_count > graph->args.count;
}

static bool append(yk_values *values, size_t start, const char *bytes, size_t size) {
  size_t unit = alignof(max_align_t), own_start = (values->bytes.count + unit - 1) / unit * unit;
  if (!YK_RESERVE(values->bytes, own_start + size) ||
      !YK_RESERVE(values->list, values->list.count + 1) ||
      !yk_table_set(&values->own_starts, key_of(start), (yk_table_value){.index = own_start}))
    return false;
  memcpy(values->bytes.items + own_start, bytes, size);
  values->bytes.count = own_start + size;
  values->list.items[values->list.count++] = (value){start, size, own_start};
  return true;
}

static yk_values *clone_of(const yk_values *values) {
  yk_values *clone = calloc(1, sizeof *clone);
  if (!clone || !values)
    return clone;
  clone->copied_count = values->copied_count + values->list.count;
  YK_EACH (own, values->list)
    if (!append(clone, own->start, values->bytes.items + own->own_start, own->size)) {
      yk_values_release(clone);
      return NULL;
    }
  return clone;
}

bool yk_values_add(yk_values **values, const yk_graph *graph, const yk_arg *arg) {
  if (!*values || yk_is_shared(&(*values)->refcount)) {
    yk_values *clone = clone_of(*values);
    if (!clone)
      return false;
    yk_values_release(*values);
    *values = clone;
  }
  return yk_table_find(&(*values)->own_starts, key_of(arg->start)) ||
         append(*values, arg->start, graph->bytes.items + arg->start, arg->size);
}
