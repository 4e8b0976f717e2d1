// Narrows a launch's arguments to what it touches, and overrules declarations that are wrong.
#pragma once

#include "scheduler/plan/infer/launch.h"

// A node's arguments, and then its parts.
typedef struct yk_parts {
  size_t count;
  yk_arg args[YOKE_MAX_ARGS];
  yk_window windows[YOKE_MAX_ARGS];
} yk_parts;

// Starts with the node's own.
void yk_parts_copy(yk_parts *parts, const yk_graph *graph, const yk_node *node);

// Adds a part to an argument, whose window has it. False if there is no room.
bool yk_parts_add(yk_parts *parts, size_t index, yoke_region region, yoke_mode mode);

// Gives an argument another region, with the same address for the kernel.
void yk_parts_move(yk_parts *parts, size_t index, yoke_region region, yoke_mode mode);

// Gives an argument and its parts these bytes as their window.
void yk_parts_set_window(yk_parts *parts, size_t index, size_t start, size_t end);

// Adds the node, with these, to a graph that has windows. False when out of memory.
bool yk_parts_append(const yk_parts *parts, yk_node node, yk_graph *graph);

// Fails if the launch may write an argument that it declares read-only.
yoke_status yk_parts_check(const yk_launch *launch, const yk_touched *all);

// Whether the work-items surely, or for all that can be told, keep to a discard of the region.
bool yk_discard_holds(const yk_touches *touches, yoke_region region);

// Replaces an argument, which has no parts, by what is touched. Its window stays.
void yk_parts_narrow(yk_parts *parts, const yk_launch *launch, size_t index, yk_touches touches);

// The same for each argument of a launch that is not cut.
void yk_parts_narrow_all(yk_parts *parts, const yk_launch *launch, const yk_touched *all);

// From the first byte that is touched to the last.
yoke_region yk_touches_hull(const yk_touches *touches);
