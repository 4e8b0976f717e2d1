// Submits a graph as a job.
#pragma once

#include "runtime/graph.h"

struct yoke_run {
  yk_refcount refcount;
  yoke_runtime *runtime;
  yk_job *job;
};

// A handle with no job as yet, and the whole of the options that it is to have.
yoke_status yk_run_create(yoke_runtime *runtime, const yoke_run_options *given,
                          yoke_run_options *out_options, yoke_run **out_run);

// For a locked graph, which stays locked until the job is submitted, so that runs keep their order.
// The description has only its kind and its options.
yoke_status yk_recorder_create_job(yoke_graph *graph, yk_job_description job, yk_job **out_job);

// yoke_graph_submit. With `out_job` it is for an event loop: it hands out a reference to the job,
// which keeps no runtime alive, and never waits for the backlog.
yoke_status yk_recorder_submit(yoke_graph *graph, const yoke_run_options *options,
                               yoke_run **out_run, yk_job **out_job);
