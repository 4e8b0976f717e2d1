#include "devices/piece.h"

extern const char yk_piece_source[];

// This much of the offset in the split dimension is given at each launch.
#define GIVEN_OFFSET ((size_t)1 << 30)

yk_piece_shape yk_piece_shape_of(const yoke_range *range, uint32_t dimension) {
  yk_piece_shape shape = {dimension, range->dimensions, {0}};
  memcpy(shape.offset, range->offset, sizeof shape.offset);
  shape.offset[dimension] -= shape.offset[dimension] % GIVEN_OFFSET;
  return shape;
}

bool yk_piece_is_evaded(const char *source) {
  static const char *const means[] = {"%ctaid",
                                      "%nctaid",
                                      "%envreg",
                                      "read_ptx_sreg",
                                      "amdgcn_workgroup_id",
                                      "amdgcn_grid_size",
                                      "undef get_global_",
                                      "define get_global_",
                                      "undef get_group_id",
                                      "define get_group_id",
                                      "undef get_num_groups",
                                      "define get_num_groups",
                                      "size_t get_global_",
                                      "size_t get_group_id"};
  for (size_t i = 0; i < YK_COUNT(means); i++)
    if (strstr(source, means[i]))
      return true;
  return false;
}

void yk_piece_write_source(const yk_piece_shape *shape, const char *source, yk_text *text) {
  yk_text_add(text, "#define __yoke_split %u\n#define __yoke_dimensions %u\n", shape->dimension,
              shape->dimensions);
  for (int i = 0; i < 3; i++)
    yk_text_add(text, "#define __yoke_offset_%d ((__yoke_size_t)%zuul)\n", i, shape->offset[i]);
  yk_text_add(text, "%s#line 1\n%s", yk_piece_source, source);
}

void yk_piece_locate(yk_geometry *geometry, uint32_t dimension, size_t first_group,
                     size_t all_groups) {
  geometry->dimensions = 3;
  geometry->offset[(dimension + 2) % 3] = geometry->offset[dimension] % GIVEN_OFFSET;
  geometry->offset[(dimension + 1) % 3] = all_groups;
  geometry->offset[dimension] = first_group;
}
