// The split pass. It rewrites split launches as ordinary nodes: the pieces, and what starts and
// merges their reductions, whose private copies are temporaries. Nothing after it needs to know of
// splits. Those that return bool give false when out of memory.
#pragma once

#include "scheduler/plan/infer/launch.h"
#include "scheduler/plan/pass.h"

// It needs the nodes as the application numbered them, and blocks like yk_expansion_await.
yk_pass yk_split_pass;

// Adds the nodes of one launch, and sets the pieces' `node`. A piece with no chunk has the whole of
// each argument. Without `inferrer`, its declarations are taken as they are.
bool yk_expansion_add(yk_rewrite *rewrite, const yk_graph *source, const yk_cut *cut,
                      const yk_inferrer *inferrer, yk_piece *pieces, size_t count);

// Blocks until the pieces' kernels are built. Only a launch that is really cut needs such a form.
void yk_expansion_await(const yk_rewrite *rewrite);

// Adds a node that brings a launch's buffers to the host, before or after it has run.
bool yk_expansion_add_reader(yk_rewrite *rewrite, const yk_graph *source, yoke_node node,
                             bool has_run, yoke_task_function *start);
