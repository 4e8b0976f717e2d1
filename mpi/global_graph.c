#include "mpi/global_graph.h"

#include "base/checks.h"

enum {
  MOST_ELEMENT_BYTES = 128
};

typedef struct split_rules {
  yoke_slices slices;
  yoke_reduction reduction;
  char identity[MOST_ELEMENT_BYTES];
} split_rules;

static yk_key key_of(const yoke_mpi_buffer *buffer) {
  return yk_key_of(&buffer->serial, sizeof buffer->serial);
}

static bool add_binding(yk_global_graph *global_graph, yoke_mpi_buffer *buffer) {
  size_t count = global_graph->bindings.count, free_bindings = global_graph->free_bindings.count;
  size_t index = free_bindings ? global_graph->free_bindings.items[free_bindings - 1] : count;
  if (index == UINT32_MAX || !YK_RESERVE(global_graph->bindings, count + 1) ||
      !YK_RESERVE(global_graph->free_bindings, count + 1) ||
      !yk_table_set(&global_graph->binding_by_buffer, key_of(buffer),
                    (yk_table_value){.index = index}))
    return false;
  global_graph->free_bindings.count -= free_bindings > 0;
  global_graph->bindings.count += free_bindings == 0;
  global_graph->bindings.items[index] = (yk_mpi_binding){buffer, 0};
  yk_retain(&buffer->refcount);
  return true;
}

yoke_status yk_global_graph_bind(yk_global_graph *global_graph, yoke_mpi_buffer *buffer,
                                 uint32_t *out_binding) {
  if (!buffer)
    return YK_NULL_HANDLE("the buffer");
  if (buffer->runtime != global_graph->runtime)
    return YK_FAIL(YOKE_ERROR_INVALID, "the buffer belongs to another runtime");
  if (!yk_table_find(&global_graph->binding_by_buffer, key_of(buffer)) &&
      !add_binding(global_graph, buffer))
    return YK_OUT_OF_MEMORY();
  *out_binding = (uint32_t)yk_table_find(&global_graph->binding_by_buffer, key_of(buffer))->index;
  global_graph->bindings.items[*out_binding].uses++;
  return YOKE_OK;
}

void yk_global_graph_unbind(yk_global_graph *global_graph, uint32_t binding) {
  yk_mpi_binding *own = &global_graph->bindings.items[binding];
  if (--own->uses)
    return;
  yk_table_remove(&global_graph->binding_by_buffer, key_of(own->buffer));
  yk_mpi_buffer_unreference(own->buffer);
  own->buffer = NULL;
  global_graph->free_bindings.items[global_graph->free_bindings.count++] = binding;
}

void yk_global_graph_swap(yk_global_graph *global_graph, uint32_t first, uint32_t second) {
  yk_mpi_binding *bindings = global_graph->bindings.items;
  yoke_mpi_buffer *one = bindings[first].buffer, *other = bindings[second].buffer;
  bindings[first].buffer = other;
  bindings[second].buffer = one;
  yk_table_find(&global_graph->binding_by_buffer, key_of(other))->index = first;
  yk_table_find(&global_graph->binding_by_buffer, key_of(one))->index = second;
}

static void clear_arg(yk_global_graph *global_graph, yk_mpi_arg *arg) {
  if (arg->has_reduction)
    yoke_kernel_release(((split_rules *)arg->copy)->reduction.kernel);
  if (arg->is_bound)
    yk_global_graph_unbind(global_graph, arg->binding);
  free(arg->copy);
}

void yk_global_graph_destroy(yk_global_graph *global_graph) {
  YK_EACH (node, global_graph->nodes) {
    yoke_kernel_release(node->kernel);
    free(node->name);
    free(node->after.items);
  }
  YK_EACH (arg, global_graph->args)
    clear_arg(global_graph, arg);
  free(global_graph->nodes.items);
  free(global_graph->args.items);
  free(global_graph->bindings.items);
  free(global_graph->free_bindings.items);
  yk_table_clear(&global_graph->binding_by_buffer);
}

static yoke_status read_rules(const yoke_arg *given, yk_mpi_arg *arg) {
  split_rules *rules = arg->copy = calloc(1, sizeof *rules);
  if (!rules)
    return YK_OUT_OF_MEMORY();
  yoke_reduction *reduction = &rules->reduction;
  YK_TRY(YK_READ_SIZED(&rules->slices, given->slices, pitch));
  YK_TRY(YK_READ_SIZED(reduction, given->reduction, element_size));
  if (reduction->identity)
    reduction->identity = memcpy(rules->identity, reduction->identity,
                                 YK_MIN(reduction->element_size, MOST_ELEMENT_BYTES));
  yoke_kernel_retain(reduction->kernel);
  arg->has_slices = given->slices != NULL;
  arg->has_reduction = given->reduction != NULL;
  return YOKE_OK;
}

static yoke_status read_buffer(yk_global_graph *global_graph, const yoke_arg *given,
                               yk_mpi_arg *arg) {
  if (given->buffer)
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "it is one rank's own buffer; use yoke_mpi_part or yoke_mpi_whole");
  if ((unsigned)given->mode > YOKE_DISCARD || (unsigned)given->layout > YOKE_LAYOUT_PACKED)
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no mode %d with layout %d", given->mode,
                   given->layout);
  arg->mode = (uint8_t)given->mode;
  arg->layout = (uint8_t)given->layout;
  yoke_mpi_buffer *buffer = (yoke_mpi_buffer *)given->value;
  YK_TRY(yk_global_graph_bind(global_graph, buffer, &arg->binding));
  arg->is_bound = true;
  YK_TRY(yk_region_resolve(given->region, buffer->size, &arg->region));
  return given->slices || given->reduction ? read_rules(given, arg) : YOKE_OK;
}

static yoke_status read_any(yk_global_graph *global_graph, const yoke_arg *given, yk_mpi_arg *arg) {
  if ((unsigned)given->kind > YOKE_ARG_LOCAL || given->reserved)
    return YK_FAIL(YOKE_ERROR_INVALID, "its kind is unknown, or `reserved` is not NULL");
  if (given->kind == YOKE_ARG_BUFFER)
    return read_buffer(global_graph, given, arg);
  arg->size = given->size;
  if (given->kind == YOKE_ARG_LOCAL)
    return YOKE_OK;
  if (!given->value || !given->size || given->size > YOKE_MAX_VALUE_BYTES)
    return YK_FAIL(YOKE_ERROR_INVALID, "a value has 1 to %d bytes, and is not NULL",
                   YOKE_MAX_VALUE_BYTES);
  if (!(arg->copy = malloc(given->size)))
    return YK_OUT_OF_MEMORY();
  memcpy(arg->copy, given->value, given->size);
  return YOKE_OK;
}

// Clear the argument also when this fails.
static yoke_status read_arg(yk_global_graph *global_graph, const yoke_arg *given, size_t index,
                            yk_mpi_arg *out_arg) {
  *out_arg = (yk_mpi_arg){.kind = (uint8_t)given->kind};
  yoke_status status = read_any(global_graph, given, out_arg);
  return status == YOKE_OK ? YOKE_OK
                           : yoke_fail(status, "argument %zu: %s", index, yoke_last_error());
}

static yoke_status place(const yk_global_graph *global_graph, yk_mpi_node *node) {
  const yk_mpi_arg *args = yk_global_graph_args(global_graph, node);
  int writer = -1, first = -1;
  for (size_t i = 0; i < node->arg_count; i++) {
    if (args[i].kind != YOKE_ARG_BUFFER)
      continue;
    int owner = global_graph->bindings.items[args[i].binding].buffer->owner;
    first = first < 0 ? owner : first;
    if (!yk_mpi_arg_writes(&args[i]))
      continue;
    if (writer >= 0 && writer != owner)
      return YK_FAIL(YOKE_ERROR_INVALID,
                     "it writes buffers of ranks %d and %d, and can run on only one of them",
                     writer, owner);
    writer = owner;
  }
  node->rank = writer >= 0 ? writer : YK_MAX(first, 0);
  return YOKE_OK;
}

yoke_status yk_global_graph_add(yk_global_graph *global_graph, yk_mpi_node node,
                                const yoke_arg *args) {
  if (node.arg_count > YOKE_MAX_ARGS || global_graph->nodes.count == YOKE_MAX_NODES)
    return YK_FAIL(YOKE_ERROR_INVALID, "a graph has at most %u nodes, of at most %d arguments",
                   YOKE_MAX_NODES, YOKE_MAX_ARGS);
  if (node.arg_count && !args)
    return YK_FAIL(YOKE_ERROR_INVALID, "the arguments are NULL");
  node.first_arg = global_graph->args.count;
  if (!YK_RESERVE(global_graph->nodes, global_graph->nodes.count + 1) ||
      !YK_RESERVE(global_graph->args, node.first_arg + node.arg_count + 1))
    return YK_OUT_OF_MEMORY();
  yoke_status status = YOKE_OK;
  for (size_t i = 0; i < node.arg_count && status == YOKE_OK; i++)
    status =
        read_arg(global_graph, &args[i], i, &global_graph->args.items[global_graph->args.count++]);
  if (status == YOKE_OK)
    status = place(global_graph, &node);
  if (status != YOKE_OK) {
    while (global_graph->args.count > node.first_arg)
      clear_arg(global_graph, &global_graph->args.items[--global_graph->args.count]);
    return status;
  }
  yoke_kernel_retain(node.kernel);
  global_graph->nodes.items[global_graph->nodes.count++] = node;
  return YOKE_OK;
}

yoke_status yk_global_graph_set_arg(yk_global_graph *global_graph, yk_mpi_node *node, size_t index,
                                    const yoke_arg *given) {
  if (index >= node->arg_count)
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no argument %zu: it has %zu", index,
                   node->arg_count);
  yk_mpi_arg *arg = &yk_global_graph_args(global_graph, node)[index], old = *arg;
  if (given->kind != old.kind)
    return YK_FAIL(YOKE_ERROR_INVALID, "argument %zu cannot change its kind", index);
  yoke_status status = read_arg(global_graph, given, index, arg);
  if (node->kind == YK_MPI_COPY || node->kind == YK_MPI_FILL) {
    arg->mode = old.mode;
    arg->layout = old.layout;
  }
  if (status == YOKE_OK)
    status = place(global_graph, node);
  clear_arg(global_graph, status == YOKE_OK ? &old : arg);
  if (status != YOKE_OK)
    *arg = old;
  return status;
}

yoke_arg yk_mpi_arg_localize(const yk_mpi_arg *arg, yoke_buffer *storage, size_t origin) {
  if (arg->kind != YOKE_ARG_BUFFER)
    return arg->kind == YOKE_ARG_VALUE ? yoke_value(arg->copy, arg->size) : yoke_local(arg->size);
  const split_rules *rules = arg->copy;
  yoke_region own = arg->region;
  yoke_arg local =
      yoke_part(storage, yoke_rows(own.offset - origin, own.row_bytes, own.rows, own.pitch),
                (yoke_mode)arg->mode);
  local.layout = (yoke_layout)arg->layout;
  local.slices = arg->has_slices ? &rules->slices : NULL;
  local.reduction = arg->has_reduction ? &rules->reduction : NULL;
  return local;
}

static yk_key add_arg(yk_key key, const yk_global_graph *global_graph, const yk_mpi_arg *arg) {
  if (arg->kind != YOKE_ARG_BUFFER)
    return yk_key_add(key, &arg->kind, sizeof arg->kind);
  const yoke_mpi_buffer *buffer = global_graph->bindings.items[arg->binding].buffer;
  uint64_t facts[] = {buffer->serial,   buffer->size,          (uint64_t)buffer->owner,
                      arg->mode,        arg->layout,           arg->region.offset,
                      arg->region.rows, arg->region.row_bytes, arg->region.pitch};
  return yk_key_add(key, facts, sizeof facts);
}

uint64_t yk_global_graph_digest(const yk_global_graph *global_graph, size_t count) {
  yk_key key = {0};
  for (size_t index = 0; index < YK_MIN(count, global_graph->nodes.count); index++) {
    const yk_mpi_node *node = &global_graph->nodes.items[index];
    const size_t *global = node->range.global, *offset = node->range.offset;
    uint64_t facts[] = {node->kind, node->arg_count, global[0], global[1],
                        global[2],  offset[0],       offset[1], offset[2]};
    key = yk_key_add(key, facts, sizeof facts);
    for (size_t i = 0; i < node->arg_count; i++)
      key = add_arg(key, global_graph, &yk_global_graph_args(global_graph, node)[i]);
    YK_EACH (before, node->after)
      key = yk_key_add(key, before, sizeof *before);
  }
  return key.low;
}
