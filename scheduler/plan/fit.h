// Whether and how a launch fits a device: its arguments, its work-groups and its storage.
#pragma once

#include "scheduler/graph/graph.h"

#include <unistd.h>

enum {
  YK_VECTOR_ALIGNMENT = 128 // That of double16.
};

// What an argument's storage must hold: a range, or, if it has several rows, exactly those rows
// packed. A view is a range of the host copy itself, on a device that shares the host's memory.
typedef struct yk_extent {
  yoke_region region;
  bool is_view;
  size_t limit; // On the size of its storage, or 0.
  bool is_image;
} yk_extent;

// The most that it allocates. A view may be widened to whole pages, which some drivers need in
// order to work in place.
static inline size_t yk_extent_bytes(yk_extent extent) {
  return yk_region_bytes(extent.region) + (extent.is_view ? 2 * (size_t)getpagesize() : 0);
}

// Sets a bit for each device that can run the node, whose kernel is built. It fails, naming the
// node and each device's reason, if that is none or if the launch does not match the kernel. Any
// thread may call it.
yoke_status yk_fit_devices(const yk_graph *graph, yoke_node node, uint64_t *out_able);

// What the replica of a buffer argument must hold. Arguments that write each other's bytes get the
// same answer, so that they alias on the device as they would on the host.
yk_extent yk_fit_extent(const yk_graph *graph, const yk_node *node, const yk_arg *arg,
                        bool shares_memory);

// Whether an earlier argument's replica will serve this one too.
bool yk_fit_is_covered(const yk_graph *graph, const yk_node *node, const yk_arg *arg);
