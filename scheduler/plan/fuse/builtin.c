#include "scheduler/plan/fuse/builtin.h"

enum {
  LARGEST_ELEMENT = 16
};

// The parameters are those of runtime/builtin.cl, of which these need only the first bytes.
static const char source[] =
    "kernel void copy(global T *target, global const T *source, ulong bytes) {\n"
    "  if (get_global_id(0) < bytes / sizeof(T))\n"
    "    target[get_global_id(0)] = source[get_global_id(0)];\n"
    "}\n"
    "kernel void fill(global T *target, T pattern, ulong bytes) {\n"
    "  if (get_global_id(0) < bytes / sizeof(T))\n"
    "    target[get_global_id(0)] = pattern;\n"
    "}\n";

size_t yk_builtin_element(const yk_sent_launch *launch, const yk_geometry *geometry) {
  const yk_arg *args = yk_node_args(launch->graph, launch->node);
  bool is_copy = launch->node->kind == YK_NODE_COPY;
  const yk_binding *target = yk_first_binding(launch->command), *second = target + 1;
  yk_builtin_shape shape;
  memcpy(&shape, yk_binding_next(second, !is_copy) + 1, sizeof shape);
  size_t element = is_copy ? 1 : shape.pattern_size;
  if (launch->node->is_piece || args[0].region.rows != 1 || (is_copy && args[1].region.rows != 1) ||
      geometry->global[1] * geometry->global[2] != 1 || geometry->offset[0] ||
      element & (element - 1))
    return 0;
  while (element <= LARGEST_ELEMENT && shape.row_bytes > element * geometry->global[0])
    element *= 2;
  size_t all = shape.row_bytes | (size_t)target->number | (is_copy ? (size_t)second->number : 0);
  return element <= LARGEST_ELEMENT && all % element == 0 ? element : 0;
}

yoke_status yk_builtin_member(yk_node_kind kind, size_t element, yk_member **out_member) {
  static const char *const options[] = {"-DT=uchar", "-DT=ushort", "-DT=uint", "-DT=ulong",
                                        "-DT=uint4"};
  YK_TRY(yk_member_read(source, options[__builtin_ctzll(element)], "",
                        kind == YK_NODE_COPY ? "copy" : "fill", out_member));
  (*out_member)->dialect.key = (yk_key){0};
  return YOKE_OK;
}

yk_usage yk_builtin_usage(const yk_sent_launch *launch, const yk_geometry *geometry,
                          size_t element) {
  int64_t size = (int64_t)element, group = (int64_t)geometry->local[0],
          count = (int64_t)yk_node_args(launch->graph, launch->node)->region.row_bytes / size;
  return (yk_usage){{.end = size, .strides = {size}, .extents = {count, 1, 1}},
                    {.end = size * group,
                     .strides = {size * group},
                     .extents = {(count + group - 1) / group, 1, 1}},
                    element,
                    .end = (size_t)count};
}
