// The infer pass. It narrows each launch to what it touches, and gives those that are to be cut a
// dimension and rules, for the split pass. The nodes keep their numbers.
#pragma once

#include "scheduler/plan/infer/launch.h"
#include "scheduler/plan/pass.h"

// It gives YOKE_PENDING if it would have to wait for a build, and the request does not allow that.
yk_pass yk_infer_pass;

// For a later pass, on the graph that this one has left.
yk_inferrer yk_inferrer_of(const yk_plan_request *request, yk_rewrite *rewrite);

// For a graph that runs with no plan, and whose launches fit their kernels. It gives NULL if
// nothing is narrowed. The graph must outlast the result.
yoke_status yk_infer_graph(const yk_inferrer *inferrer, yk_graph **out_graph);

// Whether yoke might cut it unasked, as far as is known without evaluating anything.
bool yk_node_may_be_cut(const yk_node *node);
