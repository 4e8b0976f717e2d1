// Submits a graph as a job.
#ifndef YOKE_RUNTIME_RUN_H
#define YOKE_RUNTIME_RUN_H

#include "runtime/graph.h"

// For a locked graph, which stays locked until the job is submitted, so that runs keep their order.
yoke_status yk_graph_create_job(yoke_graph *graph, yk_job_kind kind, yk_job **out_job);

#endif
