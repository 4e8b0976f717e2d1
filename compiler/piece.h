// How part of a launch passes for the whole: a preamble to its source (piece.cl), and the geometry
// that the preamble expects.
#pragma once

#include "base/text.h"
#include "devices/command.h"

// Some drivers keep a global offset in 32 bits.
#define YK_MAX_PIECE_GROUPS ((size_t)INT32_MAX)

// What is compiled in. Launches of one shape share a build.
typedef struct yk_piece_shape {
  uint32_t dimension, dimensions;
  size_t offset[3];
} yk_piece_shape;

yk_piece_shape yk_piece_shape_of(const yoke_range *range, uint32_t dimension);

// Whether a final source may learn its position by other means than the built-in functions.
yoke_status yk_piece_find_evasion(const char *source, const char *options, bool *out_is_evaded);
void yk_piece_write_source(const yk_piece_shape *shape, const char *source, yk_text *text);

// `geometry` has the piece's sizes and the launch's offset.
void yk_piece_locate(yk_geometry *geometry, uint32_t dimension, size_t first_group,
                     size_t all_groups);
