// Gives a piece of a launch what it touches, in place of slices or where they are wrong.
#pragma once

#include "scheduler/plan/infer/parts.h"

typedef struct yk_stretch {
  size_t first, end;             // The piece's indices,
  size_t chunk_first, chunk_end; // and those of the pieces that share its replicas.
  size_t reach;                  // The halo that the launch's windows are to have room for.
} yk_stretch;

// `parts` has the piece's arguments by their rules. False when out of memory.
bool yk_infer_piece(const yk_launch *launch, yk_stretch stretch, yk_parts *parts);
