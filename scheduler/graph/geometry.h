// A launch's work-groups on a device that is able to run it.
#pragma once

#include "devices/command.h"
#include "scheduler/graph/graph.h"

// Zeros if yoke is to choose.
const size_t *yk_geometry_fixed_local(const yk_instance *instance, const yk_node *node);

// For the loop. A piece's has its own sizes and the launch's offset,
yk_geometry yk_geometry_of(const yk_node *node, size_t device);

// and this one is what its kernel must be enqueued with.
yk_geometry yk_geometry_to_enqueue(const yk_node *node, size_t device);

// One size for all the pieces of a split launch, which suits each of these devices and is at most
// `longest` in the split dimension.
void yk_geometry_common_local(const yk_node *node, uint64_t devices, size_t longest,
                              size_t out_local[3]);

// How many indices of the split dimension a work-group covers, once the local size is fixed.
size_t yk_geometry_group_indices(const yk_node *node, size_t device);
