#include "mpi/script.h"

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

static bool add_binding(yk_script *script, yoke_mpi_buffer *buffer) {
  size_t count = script->bindings.count, vacancies = script->vacancies.count;
  size_t index = vacancies ? script->vacancies.items[vacancies - 1] : count;
  if (index == UINT32_MAX || !YK_RESERVE(script->bindings, count + 1) ||
      !YK_RESERVE(script->vacancies, count + 1) ||
      !yk_table_set(&script->binding_by_buffer, key_of(buffer), (yk_table_value){.index = index}))
    return false;
  script->vacancies.count -= vacancies > 0;
  script->bindings.count += vacancies == 0;
  script->bindings.items[index] = (yk_binding){buffer, 0};
  yk_retain(&buffer->refcount);
  return true;
}

yoke_status yk_script_bind(yk_script *script, yoke_mpi_buffer *buffer, uint32_t *out_binding) {
  if (!buffer)
    return YK_NULL_HANDLE("the buffer");
  if (buffer->runtime != script->runtime)
    return YK_FAIL(YOKE_ERROR_INVALID, "the buffer belongs to another runtime");
  if (!yk_table_find(&script->binding_by_buffer, key_of(buffer)) && !add_binding(script, buffer))
    return YK_OUT_OF_MEMORY();
  *out_binding = (uint32_t)yk_table_find(&script->binding_by_buffer, key_of(buffer))->index;
  script->bindings.items[*out_binding].uses++;
  return YOKE_OK;
}

void yk_script_unbind(yk_script *script, uint32_t binding) {
  yk_binding *own = &script->bindings.items[binding];
  if (--own->uses)
    return;
  yk_table_remove(&script->binding_by_buffer, key_of(own->buffer));
  yk_mpi_buffer_unreference(own->buffer);
  own->buffer = NULL;
  script->vacancies.items[script->vacancies.count++] = binding;
}

void yk_script_swap(yk_script *script, uint32_t first, uint32_t second) {
  yk_binding *bindings = script->bindings.items;
  yoke_mpi_buffer *one = bindings[first].buffer, *other = bindings[second].buffer;
  bindings[first].buffer = other;
  bindings[second].buffer = one;
  yk_table_find(&script->binding_by_buffer, key_of(other))->index = first;
  yk_table_find(&script->binding_by_buffer, key_of(one))->index = second;
}

static void clear_arg(yk_script *script, yk_mpi_arg *arg) {
  if (arg->has_reduction)
    yoke_kernel_release(((split_rules *)arg->copy)->reduction.kernel);
  if (arg->is_bound)
    yk_script_unbind(script, arg->binding);
  free(arg->copy);
}

void yk_script_destroy(yk_script *script) {
  YK_EACH (node, script->nodes) {
    yoke_kernel_release(node->kernel);
    free(node->name);
    free(node->after.items);
  }
  YK_EACH (arg, script->args)
    clear_arg(script, arg);
  free(script->nodes.items);
  free(script->args.items);
  free(script->bindings.items);
  free(script->vacancies.items);
  yk_table_clear(&script->binding_by_buffer);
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

static yoke_status read_buffer(yk_script *script, const yoke_arg *given, yk_mpi_arg *arg) {
  if (given->buffer)
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "it is one rank's own buffer; use yoke_mpi_part or yoke_mpi_whole");
  if ((unsigned)given->mode > YOKE_DISCARD || (unsigned)given->layout > YOKE_LAYOUT_PACKED)
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no mode %d with layout %d", given->mode,
                   given->layout);
  arg->mode = (uint8_t)given->mode;
  arg->layout = (uint8_t)given->layout;
  yoke_mpi_buffer *buffer = (yoke_mpi_buffer *)given->value;
  YK_TRY(yk_script_bind(script, buffer, &arg->binding));
  arg->is_bound = true;
  YK_TRY(yk_region_resolve(given->region, buffer->size, &arg->region));
  return given->slices || given->reduction ? read_rules(given, arg) : YOKE_OK;
}

static yoke_status read_any(yk_script *script, const yoke_arg *given, yk_mpi_arg *arg) {
  if ((unsigned)given->kind > YOKE_ARG_LOCAL || given->reserved)
    return YK_FAIL(YOKE_ERROR_INVALID, "its kind is unknown, or `reserved` is not NULL");
  if (given->kind == YOKE_ARG_BUFFER)
    return read_buffer(script, given, arg);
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
static yoke_status read_arg(yk_script *script, const yoke_arg *given, size_t index,
                            yk_mpi_arg *out_arg) {
  *out_arg = (yk_mpi_arg){.kind = (uint8_t)given->kind};
  yoke_status status = read_any(script, given, out_arg);
  return status == YOKE_OK ? YOKE_OK
                           : yoke_fail(status, "argument %zu: %s", index, yoke_last_error());
}

static yoke_status place(const yk_script *script, yk_mpi_node *node) {
  const yk_mpi_arg *args = yk_script_args(script, node);
  int writer = -1, first = -1;
  for (size_t i = 0; i < node->arg_count; i++) {
    if (args[i].kind != YOKE_ARG_BUFFER)
      continue;
    int owner = script->bindings.items[args[i].binding].buffer->owner;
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

yoke_status yk_script_add(yk_script *script, yk_mpi_node node, const yoke_arg *args) {
  if (node.arg_count > YOKE_MAX_ARGS || script->nodes.count == YOKE_MAX_NODES)
    return YK_FAIL(YOKE_ERROR_INVALID, "a graph has at most %u nodes, of at most %d arguments",
                   YOKE_MAX_NODES, YOKE_MAX_ARGS);
  if (node.arg_count && !args)
    return YK_FAIL(YOKE_ERROR_INVALID, "the arguments are NULL");
  node.first_arg = script->args.count;
  if (!YK_RESERVE(script->nodes, script->nodes.count + 1) ||
      !YK_RESERVE(script->args, node.first_arg + node.arg_count + 1))
    return YK_OUT_OF_MEMORY();
  yoke_status status = YOKE_OK;
  for (size_t i = 0; i < node.arg_count && status == YOKE_OK; i++)
    status = read_arg(script, &args[i], i, &script->args.items[script->args.count++]);
  if (status == YOKE_OK)
    status = place(script, &node);
  if (status != YOKE_OK) {
    while (script->args.count > node.first_arg)
      clear_arg(script, &script->args.items[--script->args.count]);
    return status;
  }
  yoke_kernel_retain(node.kernel);
  script->nodes.items[script->nodes.count++] = node;
  return YOKE_OK;
}

yoke_status yk_script_set_arg(yk_script *script, yk_mpi_node *node, size_t index,
                              const yoke_arg *given) {
  if (index >= node->arg_count)
    return YK_FAIL(YOKE_ERROR_INVALID, "there is no argument %zu: it has %zu", index,
                   node->arg_count);
  yk_mpi_arg *arg = &yk_script_args(script, node)[index], old = *arg;
  if (given->kind != old.kind)
    return YK_FAIL(YOKE_ERROR_INVALID, "argument %zu cannot change its kind", index);
  yoke_status status = read_arg(script, given, index, arg);
  if (node->kind == YK_MPI_COPY || node->kind == YK_MPI_FILL) {
    arg->mode = old.mode;
    arg->layout = old.layout;
  }
  if (status == YOKE_OK)
    status = place(script, node);
  clear_arg(script, status == YOKE_OK ? &old : arg);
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

static yk_key add_arg(yk_key key, const yk_script *script, const yk_mpi_arg *arg) {
  if (arg->kind != YOKE_ARG_BUFFER)
    return yk_key_add(key, &arg->kind, sizeof arg->kind);
  const yoke_mpi_buffer *buffer = script->bindings.items[arg->binding].buffer;
  uint64_t facts[] = {buffer->serial,   buffer->size,          (uint64_t)buffer->owner,
                      arg->mode,        arg->layout,           arg->region.offset,
                      arg->region.rows, arg->region.row_bytes, arg->region.pitch};
  return yk_key_add(key, facts, sizeof facts);
}

uint64_t yk_script_digest(const yk_script *script, size_t count) {
  yk_key key = {0};
  for (size_t index = 0; index < YK_MIN(count, script->nodes.count); index++) {
    const yk_mpi_node *node = &script->nodes.items[index];
    const size_t *global = node->range.global, *offset = node->range.offset;
    uint64_t facts[] = {node->kind, node->arg_count, global[0], global[1],
                        global[2],  offset[0],       offset[1], offset[2]};
    key = yk_key_add(key, facts, sizeof facts);
    for (size_t i = 0; i < node->arg_count; i++)
      key = add_arg(key, script, &yk_script_args(script, node)[i]);
    YK_EACH (before, node->after)
      key = yk_key_add(key, before, sizeof *before);
  }
  return key.low;
}
