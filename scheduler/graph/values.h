// Values that were changed while runs shared the graph, and that stand in for the graph's own. So a
// change costs nothing for the other nodes. A set that is shared is never changed.
#pragma once

#include "scheduler/graph/graph.h"

typedef struct yk_values yk_values;

// These accept NULL, which is the empty set.
yk_values *yk_values_retain(yk_values *values);
void yk_values_release(yk_values *values);
char *yk_values_find(const yk_values *values, const yk_graph *graph, const yk_arg *arg);
void yk_values_apply(const yk_values *values, yk_graph *graph);

// Whether copies of the set have by now cost more than one of the graph would.
bool yk_values_outweigh(const yk_values *values, const yk_graph *graph);

// Makes the set unshared and gives it the argument's value, which may then be changed where
// yk_values_find points. False when out of memory.
bool yk_values_add(yk_values **values, const yk_graph *graph, const yk_arg *arg);
