// A kernel keeps its latest launch on a stream, with the graph that was inferred for it. So one
// that repeats costs a comparison. For the thread that owns the engine.
#pragma once

#include "scheduler/graph/graph.h"

// For a stream's launch whose kernel has footprints. False unless it is like the latest. Otherwise
// the caller releases the graph, which is NULL if nothing is narrowed.
bool yk_repeat_recall(const yk_graph *graph, yk_graph **out_narrowed);
void yk_repeat_remember(const yk_graph *graph, yk_graph *narrowed);
