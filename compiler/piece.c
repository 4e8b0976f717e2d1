#include "compiler/piece.h"

#include "compiler/text/options.h"

extern const char yk_piece_source[];

// This much of the offset in the split dimension is given at each launch.
#define GIVEN_OFFSET ((size_t)1 << 30)

yk_piece_shape yk_piece_shape_of(const yoke_range *range, uint32_t dimension) {
  yk_piece_shape shape = {dimension, range->dimensions, {0}};
  memcpy(shape.offset, range->offset, sizeof shape.offset);
  shape.offset[dimension] -= shape.offset[dimension] % GIVEN_OFFSET;
  return shape;
}

#define REPLACED                                                                                   \
  "get_global_id get_global_size get_global_offset get_global_linear_id get_group_id "             \
  "get_num_groups get_work_dim"

// Registers, intrinsics and the functions and variables behind the built-in ones. The first is the
// shortest.
#define POSITIONS                                                                                  \
  "%ctaid %nctaid %envreg %clusterid %nclusterid read_ptx_sreg amdgcn_workgroup_id "               \
  "amdgcn_grid_size amdgcn_dispatch_ptr amdgcn_implicitarg_ptr __ockl_get_ __spirv_ "              \
  "get_global_idj get_global_sizej get_global_offsetj get_group_idj get_num_groupsj"

static bool is_evaded_in(const yk_lexed *lexed) {
  YK_EACH_LINE (line, *lexed) {
    if (yk_line_is(line, "define undef ifdef ifndef") && yk_token_is_among(line + 2, REPLACED))
      return true;
    for (const yk_token *at = line; *at->text != '\n'; at++)
      if ((at->length >= strlen("%ctaid") && yk_token_contains(at, POSITIONS)) ||
          (yk_token_is(at + 1, "(") && yk_token_is_among(at, REPLACED) &&
           yk_token_is_among(at + 2, "uint unsigned int const void")))
        return true;
  }
  return false;
}

yoke_status yk_piece_find_evasion(const char *source, const char *options, bool *out_is_evaded) {
  YK_SCOPED(yk_lexed_destroy) yk_lexed lexed = {0};
  YK_SCOPED(yk_build_options_destroy) yk_build_options read = {0};
  YK_TRY(yk_lex(source, &lexed));
  YK_TRY(yk_build_options_read(options, &read));
  *out_is_evaded = is_evaded_in(&lexed) || is_evaded_in(&read.macros);
  return YOKE_OK;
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
