#include "scheduler/graph/derived.h"

#include "compiler/reduction.h"

#include <stdlib.h>
#include <string.h>

static yk_piece_shape shape_of(const yk_node *node) {
  return yk_piece_shape_of(&node->range, yk_split_dimension(node));
}

// Each device keeps its variant, since the cuts were made for that one's work-groups.
static yoke_status make_for_pieces(const yk_kernel *unused, const void *node,
                                   yk_kernel **out_kernel) {
  (void)unused;
  const yk_kernel *head = ((const yk_node *)node)->kernel; // It may be an early one.
  yk_piece_shape shape = shape_of(node);
  size_t count = 0;
  yoke_variant variants[YOKE_MAX_DEVICES] = {0};
  yk_program *programs[YOKE_MAX_DEVICES];
  for (const yk_variant *own = head->variants; own < head->variants + head->variant_count; own++) {
    uint64_t devices = 0;
    for (size_t i = 0; i < head->machine->count; i++)
      devices |= (uint64_t)(head->instances[i].variant == own) << i;
    if (!devices)
      continue;
    YK_TRY(yk_program_for_pieces(own->program, &shape, &programs[count]));
    variants[count] = (yoke_variant){.function = own->function, .devices = devices};
    memcpy(variants[count].block, own->block, sizeof own->block);
    memcpy(variants[count++].local, own->local, sizeof own->local);
  }
  YK_TRY(yk_kernel_create(head->compiler, NULL, head->name, variants, count, out_kernel));
  for (size_t i = 0; i < count; i++)
    (*out_kernel)->variants[i].program = programs[i];
  (*out_kernel)->costs = head->costs;
  (*out_kernel)->label = head->label;
  return YOKE_OK;
}

static yk_key key_for_pieces(const yk_node *node) {
  yk_piece_shape shape = shape_of(node);
  return yk_key_add(yk_key_of(&shape, sizeof shape), &node->kernel, sizeof(yk_kernel *));
}

yoke_status yk_derive_for_pieces(yk_node *node) {
  return yk_kernel_derive(node->kernel, key_for_pieces(node), make_for_pieces, node, &node->kernel);
}

bool yk_derived_for_pieces_fit(const yk_node *node, size_t most) {
  yk_key key = key_for_pieces(node);
  yk_kernel *head = node->kernel->head;
  size_t count = 0;
  yk_lock(&head->monitor);
  const yk_kernel *own = head->next_derived;
  for (; own && memcmp(&own->derivation, &key, sizeof key) != 0; own = own->next_derived)
    count += own->is_for_pieces;
  yk_unlock(&head->monitor);
  return own || count < most;
}

typedef struct reducer {
  yoke_variant variant;
  yk_costs *costs;
  uint16_t label;
} reducer;

static yoke_status make_reducer(const yk_kernel *head, const void *context,
                                yk_kernel **out_kernel) {
  const reducer *own = context;
  YK_TRY(yk_kernel_create(head->compiler, own->costs, "reduce", &own->variant, 1, out_kernel));
  (*out_kernel)->label = own->label;
  return YOKE_OK;
}

static yoke_status find_reducer(yk_kernel *kernel, reducer own, const char *function,
                                yk_kernel **out_kernel) {
  own.variant.function = function;
  own.variant.is_declared = true;
  yk_key key = yk_key_add_text(yk_key_of(function, strlen(function)), own.variant.source);
  return yk_kernel_derive(kernel, key, make_reducer, &own, out_kernel);
}

yoke_status yk_derive_for_reduction(yk_kernel *kernel, const yoke_reduction *reduction,
                                    yk_kernel *combine, yk_costs *costs, uint16_t label,
                                    yk_rule *out_rule) {
  YK_SCOPED_FREE yk_text source = {0};
  out_rule->kind = YK_RULE_REDUCED;
  out_rule->combine = combine;
  out_rule->element_size = yk_reduction_write_source(reduction, &source);
  out_rule->type = combine ? 0 : reduction->type;
  reducer own = {{.source = yk_text_string(&source),
                  .capabilities = out_rule->type == YOKE_TYPE_FLOAT64 ? YOKE_DEVICE_FP64 : 0},
                 costs,
                 label};
  if (source.failed)
    return YK_OUT_OF_MEMORY();
  YK_TRY(find_reducer(kernel, own, "yoke_clear", &out_rule->clear));
  return combine ? YOKE_OK : find_reducer(kernel, own, "yoke_combine", &out_rule->combine);
}

yoke_status yk_derive_for_accesses(yk_kernel *kernel, const yk_kernel_access *access, size_t size,
                                   yk_costs *costs, uint16_t label, yk_rule *out_rule) {
  YK_SCOPED_FREE yk_text source = {0};
  yk_reduction_write_inferred(access, size, &source);
  *out_rule = (yk_rule){YK_RULE_REDUCED, .element_size = size, .type = YOKE_TYPE_UINT32};
  reducer own = {{.source = yk_text_string(&source)}, costs, label};
  if (source.failed)
    return YK_OUT_OF_MEMORY();
  YK_TRY(find_reducer(kernel, own, "yoke_clear", &out_rule->clear));
  return find_reducer(kernel, own, "yoke_combine", &out_rule->combine);
}

static yoke_status make_early(const yk_kernel *head, const void *costs, yk_kernel **out_kernel) {
  yoke_variant only = {.devices = yk_kernel_like_primary(head)};
  YK_TRY(yk_kernel_create(head->compiler, (yk_costs *)costs, head->name, &only, 1, out_kernel));
  (*out_kernel)->has_primary = true;
  (*out_kernel)->primary = head->primary;
  yk_kernel_set_program(*out_kernel, yk_program_retain(head->variants->program));
  (*out_kernel)->label = head->label;
  return YOKE_OK;
}

yoke_status yk_derive_early(yk_kernel *kernel, yk_costs *costs) {
  if ((size_t)__builtin_popcountll(yk_kernel_like_primary(kernel)) == kernel->machine->count)
    return YOKE_OK;
  return yk_kernel_derive(kernel, (yk_key){0}, make_early, costs, &kernel->early);
}
