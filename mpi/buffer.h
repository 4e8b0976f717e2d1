// A buffer as one rank sees it. The runtime's monitor guards what changes in it.
#pragma once

#include "base/region_map.h"
#include "mpi/holds.h"
#include "mpi/runtime.h"

struct yoke_mpi_buffer {
  yk_refcount handles;  // The application's, which together are one reference.
  yk_refcount refcount; // That, and the graphs.
  yoke_mpi_runtime *runtime;
  uint64_t serial; // The same on every rank.
  size_t size;
  int owner;
  bool is_wrapped, is_withdrawn;
  // On the owner, the bytes. Elsewhere their mirror, if a graph has needed one: it has the same
  // offsets, and takes memory only where bytes have arrived.
  yoke_buffer *local;
  yk_region_map mirrored; // On the owner: which ranks' mirrors have each byte's present value.
  yk_holds holds;
};

void yk_mpi_buffer_unreference(yoke_mpi_buffer *buffer);

// The rest is called under the runtime's monitor.

// The bytes or their mirror, which this creates if need be.
yoke_status yk_mpi_buffer_storage(yoke_mpi_buffer *buffer, yoke_buffer **out_storage);
yoke_status yk_mpi_buffer_check_present(const yoke_mpi_buffer *buffer);

// Out of memory, these three err on the side of sending again.
bool yk_mirror_has(yoke_mpi_buffer *buffer, yoke_region region, int rank);
void yk_mirror_note_sent(yoke_mpi_buffer *buffer, yoke_region region, int rank);
void yk_mirrors_outdate(yoke_mpi_buffer *buffer, yoke_region region);

// In a region map, the mark of a rank that has a copy.
static inline yk_mark yk_holder(int rank, uint64_t epoch) {
  return (yk_mark){.serial = epoch << 32 | (uint32_t)rank};
}

bool yk_marks_hold(const yk_marks *marks, yk_mark holder);
