// Chooses how a graph meets the devices' capacities. Data that are read about once in a run, by
// kernels that do little with each byte, are kept in place even on a slower device: the weights of
// a model. Other work goes where it is fastest, and eviction streams its data through.
#pragma once

#include "scheduler/plan/dependencies.h"

// `uploads` are by device, and `seconds` is the time of all nodes, each at its fastest.
bool yk_residency_pays(const yk_dependencies *dependencies, const yk_link *uploads,
                       size_t device_count, double seconds);

// Whether the inputs exceed every capacity, where there is one.
bool yk_residency_needs_several(const yk_dependencies *dependencies,
                                const yk_planner_device *devices, size_t device_count);
