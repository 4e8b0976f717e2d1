#include "scheduler/split/relatives.h"

#include "devices/piece.h"

#include <math.h>

extern const char yk_reduction_source[];

static uint64_t devices_with(const yk_kernel *kernel, const yk_variant *variant) {
  uint64_t devices = 0;
  for (size_t i = 0; i < kernel->scheduler->station_count; i++)
    devices |= (uint64_t)(kernel->instances[i].variant == variant) << i;
  return devices;
}

// Each device keeps its variant, since the cuts were made for that one's work-groups.
static yoke_status make_for_pieces(const yk_kernel *head, const void *shape,
                                   yk_kernel **out_kernel) {
  size_t count = 0;
  yoke_variant *variants = calloc(head->variant_count, sizeof *variants);
  yk_text *sources = calloc(head->variant_count, sizeof *sources);
  bool has_memory = variants && sources;
  for (const yk_variant *own = head->variants;
       has_memory && own < head->variants + head->variant_count; own++) {
    uint64_t devices = devices_with(head, own);
    if (!devices)
      continue;
    size_t i = count++;
    yk_piece_write_source(shape, yk_source_text(own->source), &sources[i]);
    has_memory = !sources[i].failed;
    variants[i] = (yoke_variant){.source = yk_text_string(&sources[i]),
                                 .function = own->function,
                                 .build_options = yk_source_options(own->source),
                                 .devices = devices};
    memcpy(variants[i].block, own->block, sizeof own->block);
    memcpy(variants[i].local, own->local, sizeof own->local);
  }
  yoke_status status =
      has_memory ? yk_kernel_create(head->scheduler, head->name, variants, count, out_kernel)
                 : YK_OUT_OF_MEMORY();
  if (status == YOKE_OK)
    (*out_kernel)->whole = head->head;
  for (size_t i = 0; sources && i < count; i++)
    free(sources[i].bytes.items);
  free(sources);
  free(variants);
  return status;
}

yoke_status yk_relatives_for_pieces(yk_node *node) {
  yk_piece_shape shape = yk_piece_shape_of(&node->range, yk_split_dimension(node));
  return yk_kernel_relative(node->kernel, yk_key_of(&shape, sizeof shape), make_for_pieces, &shape,
                            &node->kernel);
}

typedef union element {
  int32_t int32;
  uint32_t uint32;
  int64_t int64;
  uint64_t uint64;
  float float32;
  double float64;
} element;

// The identities are by yoke_combine. That of a floating-point sum is -0, which keeps a zero's
// sign.
static const struct {
  const char *name;
  size_t size;
  element identities[3];
} types[] = {
    [YOKE_TYPE_INT32] = {"int", 4, {{.int32 = 0}, {.int32 = INT32_MAX}, {.int32 = INT32_MIN}}},
    [YOKE_TYPE_UINT32] = {"uint", 4, {{.uint32 = 0}, {.uint32 = UINT32_MAX}, {.uint32 = 0}}},
    [YOKE_TYPE_INT64] = {"long", 8, {{.int64 = 0}, {.int64 = INT64_MAX}, {.int64 = INT64_MIN}}},
    [YOKE_TYPE_UINT64] = {"ulong", 8, {{.uint64 = 0}, {.uint64 = UINT64_MAX}, {.uint64 = 0}}},
    [YOKE_TYPE_FLOAT32] = {"float",
                           4,
                           {{.float32 = -0.0F}, {.float32 = INFINITY}, {.float32 = -INFINITY}}},
    [YOKE_TYPE_FLOAT64] = {
        "double", 8, {{.float64 = -0.0}, {.float64 = INFINITY}, {.float64 = -INFINITY}}}};

static yoke_status make_helper(const yk_kernel *head, const void *variant, yk_kernel **out_kernel) {
  return yk_kernel_create(head->scheduler, "reduce", variant, 1, out_kernel);
}

static yoke_status find_helper(yk_kernel *kernel, yoke_variant variant, const char *function,
                               yk_kernel **out_kernel) {
  variant.function = function;
  return yk_kernel_relative(kernel,
                            yk_key_add_text(yk_key_of(function, strlen(function)), variant.source),
                            make_helper, &variant, out_kernel);
}

yoke_status yk_relatives_for_reduction(yk_kernel *kernel, const yoke_reduction *reduction,
                                       yk_kernel *combine, yk_rule *out_rule) {
  static const char *const combined[] = {"a + b", "b < a ? b : a", "b > a ? b : a"};
  yoke_type type = combine ? 0 : reduction->type;
  size_t size = combine ? reduction->element_size : types[type].size;
  const unsigned char *identity =
      combine ? reduction->identity : (const void *)&types[type].identities[reduction->combine];
  out_rule->kind = YK_RULE_REDUCED;
  out_rule->combine = combine;
  out_rule->element_size = size;
  out_rule->type = type;
  yk_text source = {0};
  if (!combine)
    yk_text_add(&source, "#define TYPE %s\n#define COMBINED %s\n", types[type].name,
                combined[reduction->combine]);
  yk_text_add(&source, "#define IDENTITY");
  for (size_t i = 0; i < size; i++)
    yk_text_add(&source, " %u,", identity[i]);
  yk_text_add(&source, "\n%s", yk_reduction_source);
  yoke_variant variant = {.source = yk_text_string(&source),
                          .capabilities = type == YOKE_TYPE_FLOAT64 ? YOKE_DEVICE_FP64 : 0};
  yoke_status status = source.failed ? YK_OUT_OF_MEMORY()
                                     : find_helper(kernel, variant, "yoke_clear", &out_rule->clear);
  if (status == YOKE_OK && !combine)
    status = find_helper(kernel, variant, "yoke_combine", &out_rule->combine);
  free(source.bytes.items);
  return status;
}
