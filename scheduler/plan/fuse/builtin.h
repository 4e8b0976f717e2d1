// Copies and fills as members, in which each of a group's work-items handles one element.
#pragma once

#include "scheduler/plan/fuse/group.h"

// The size of the elements for that geometry, or 0 if the node does not suit it.
size_t yk_builtin_element(const yk_sent_launch *launch, const yk_geometry *geometry);

yoke_status yk_builtin_member(yk_node_kind kind, size_t element, yk_member **out_member);

// Of each of its pointers.
yk_usage yk_builtin_usage(const yk_sent_launch *launch, const yk_geometry *geometry,
                          size_t element);
