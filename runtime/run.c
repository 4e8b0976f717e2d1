#include "runtime/run.h"

#include "base/checks.h"
#include "base/process.h"
#include "runtime/wraps.h"
#include "scheduler/backlog.h"
#include "scheduler/lifecycle.h"

#include <math.h>

struct yoke_run {
  yk_refcount refcount;
  yoke_runtime *runtime;
  yk_job *job;
};

static bool begin_history(yoke_graph *graph) {
  if (!YK_RESERVE(graph->is_written, graph->slots.count + 1))
    return false;
  memset(graph->is_written.items, 0, graph->is_written.count = graph->slots.count);
  YK_EACH (node, graph->recipe->nodes)
    for (size_t i = 0; i < node->arg_count; i++) {
      const yk_arg *arg = &yk_node_args(graph->recipe, node)[i];
      if (yk_arg_touches(node, arg) && arg->mode != YOKE_READ)
        graph->is_written.items[arg->slot] = true;
    }
  return (graph->history = yk_history_create()) != NULL;
}

yoke_status yk_graph_create_job(yoke_graph *graph, yk_job_kind kind, yk_job **out_job) {
  if (graph->error.status) {
    yk_error_raise(&graph->error);
    return graph->error.status;
  }
  YK_EACH (data, graph->slots)
    if (*data)
      YK_TRY(yk_data_check_present(*data));
  if (!graph->history && !begin_history(graph))
    return YK_OUT_OF_MEMORY();
  for (size_t slot = 0; kind == YK_JOB_RUN && slot < graph->is_written.count; slot++)
    if (graph->is_written.items[slot])
      YK_TRY(yk_wraps_check_write(graph->slots.items[slot]));
  YK_TRY(yk_job_create(graph->runtime->scheduler, kind, graph->recipe, graph->slots.items,
                       graph->slots.count, out_job));
  yk_retain(&graph->history->refcount);
  (*out_job)->history = graph->history;
  (*out_job)->values = yk_values_retain(graph->values);
  return YOKE_OK;
}

yoke_status yk_graph_submit(yoke_graph *graph, const yoke_run_options *options, yoke_run **out_run,
                            yk_job **out_job) {
  if (out_run)
    *out_run = NULL;
  if (!graph)
    return YK_NULL_HANDLE("the graph");
  yoke_run_options whole;
  YK_TRY(yk_process_check());
  yk_process_watch_thread();
  YK_TRY(YK_READ_SIZED(&whole, options, reserved));
  if (whole.reserved)
    return YK_FAIL(YOKE_ERROR_INVALID, "`reserved` is not 0");
  yoke_run *run = calloc(1, sizeof *run);
  if (!run)
    return YK_OUT_OF_MEMORY();
  yoke_runtime_retain(run->runtime = graph->runtime);
  // The callback may release the run and the graph before this call returns.
  yoke_graph_retain(graph);
  uv_mutex_lock(&graph->mutex);
  yoke_status status = yk_graph_create_job(graph, YK_JOB_RUN, &run->job);
  if (status == YOKE_OK)
    status = yk_events_take(&run->job->events, &whole);
  if (status == YOKE_OK) {
    run->job->options = whole;
    if (out_run)
      yoke_run_retain(*out_run = run);
    if (out_job)
      yk_retain(&(*out_job = run->job)->refcount);
    yk_job_submit(run->job);
  }
  uv_mutex_unlock(&graph->mutex);
  if (status == YOKE_OK && !out_job)
    yk_backlog_wait(run->job);
  yoke_run_release(run);
  yoke_graph_release(graph); // NOLINT(clang-analyzer-unix.Malloc): it cannot count references.
  return status;
}

yoke_status yoke_graph_submit(yoke_graph *graph, const yoke_run_options *options,
                              yoke_run **out_run) {
  return yk_graph_submit(graph, options, out_run, NULL);
}

yoke_status yoke_graph_run(yoke_graph *graph) {
  yoke_run *run;
  YK_TRY(yoke_graph_submit(graph, NULL, &run));
  // NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot count references.
  yoke_status status = yoke_run_wait(run, YOKE_FOREVER);
  yoke_run_release(run);
  return status;
}

yoke_status yoke_run_wait(yoke_run *run, double seconds) {
  if (!run)
    return YK_NULL_HANDLE("the run");
  YK_TRY(yk_process_check());
  if (isnan(seconds))
    return YK_FAIL(YOKE_ERROR_INVALID, "the time to wait is not a number");
  return yk_job_wait(run->job, yk_deadline_after(seconds));
}

yoke_status yoke_run_poll(yoke_run *run) {
  return yoke_run_wait(run, 0);
}

yoke_status yoke_run_cancel(yoke_run *run) {
  if (!run)
    return YK_NULL_HANDLE("the run");
  YK_TRY(yk_process_check());
  yk_job_interrupt(run->job);
  return YOKE_OK;
}

void yoke_run_retain(yoke_run *run) {
  if (run)
    yk_retain(&run->refcount);
}

void yoke_run_release(yoke_run *run) {
  if (!run || yk_process_is_forked() || !yk_release(&run->refcount))
    return;
  yoke_runtime *runtime = run->runtime;
  yk_job_release(run->job);
  free(run);
  yoke_runtime_release(runtime);
}
