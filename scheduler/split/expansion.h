// Rewrites a recipe with its split launches as ordinary nodes: the pieces, and what starts and
// merges their reductions. The rest of the scheduler then needs to know nothing of splits. Any
// thread may call these, and those that return bool give false when out of memory.
#ifndef YOKE_SCHEDULER_SPLIT_EXPANSION_H
#define YOKE_SCHEDULER_SPLIT_EXPANSION_H

#include "scheduler/split/cuts.h"

typedef struct yk_expansion {
  // Its values are those of the source at each run: see yk_job_value.
  yk_recipe *recipe;
  // The private copies of reductions, which are temporaries in the slots after the source's.
  size_t first_partial;
  YK_ARRAY(size_t) partial_sizes;
  yoke_node *first_parts; // By the source's node, and one more.
} yk_expansion;

// With `check`, each launch that can be cut follows an asynchronous node that calls it. It
// blocks like yk_expansion_await.
bool yk_expand(const yk_recipe *source, size_t slot_count, yk_cuts *cuts, yoke_task_function *check,
               yk_expansion *out_expansion);
void yk_expansion_destroy(yk_expansion *expansion);

// Adds the nodes of one launch, and sets the pieces' `node`. A piece with no chunk has the whole of
// each argument.
bool yk_expansion_add(yk_expansion *expansion, const yk_recipe *source, const yk_cut *cut,
                      yk_piece *pieces, size_t count);

// Blocks until the pieces' kernels are built. Only a launch that is really cut needs such a form.
void yk_expansion_await(const yk_expansion *expansion);

// Adds a node that brings a launch's buffers to the host, before or after it has run.
bool yk_expansion_add_reader(yk_expansion *expansion, const yk_recipe *source, yoke_node node,
                             bool has_run, yoke_task_function *start);

#endif
