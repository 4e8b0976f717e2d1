#include "runtime/run.h"

#include "base/checks.h"
#include "base/process.h"

#include <math.h>

yoke_status yk_run_create(yoke_runtime *runtime, const yoke_run_options *given,
                          yoke_run_options *out_options, yoke_run **out_run) {
  YK_TRY(YK_READ_SIZED(out_options, given, reserved));
  if (out_options->reserved)
    return YK_FAIL(YOKE_ERROR_INVALID, "`reserved` is not 0");
  yoke_run *run = *out_run = malloc(sizeof *run);
  if (!run)
    return YK_OUT_OF_MEMORY();
  *run = (yoke_run){.runtime = runtime};
  yoke_runtime_retain(runtime);
  return YOKE_OK;
}

static bool begin_history(yoke_graph *graph) {
  if (!YK_RESERVE(graph->is_written, graph->slots.data.count + 1))
    return false;
  memset(graph->is_written.items, 0, graph->is_written.count = graph->slots.data.count);
  YK_EACH (node, graph->ir->nodes)
    for (size_t i = 0; i < node->arg_count; i++) {
      const yk_arg *arg = &yk_node_args(graph->ir, node)[i];
      if (yk_arg_touches(node, arg) && arg->mode != YOKE_READ)
        graph->is_written.items[arg->slot] = true;
    }
  return (graph->history = yk_history_create()) != NULL;
}

yoke_status yk_recorder_create_job(yoke_graph *graph, yk_job_description job, yk_job **out_job) {
  if (graph->error.status) {
    yk_error_raise(&graph->error);
    return graph->error.status;
  }
  YK_EACH (data, graph->slots.data)
    if (*data)
      YK_TRY(yk_data_check_present(*data));
  if (!graph->history && !begin_history(graph))
    return YK_OUT_OF_MEMORY();
  for (size_t slot = 0; job.kind == YK_JOB_RUN && slot < graph->is_written.count; slot++)
    if (graph->is_written.items[slot])
      YK_TRY(yk_wraps_check_write(graph->slots.data.items[slot]));
  job.graph = graph->ir;
  job.data = graph->slots.data.items;
  job.data_count = graph->slots.data.count;
  job.values = graph->values;
  job.history = graph->history;
  return yk_job_create(graph->runtime->engine, &job, out_job);
}

yoke_status yk_recorder_submit(yoke_graph *graph, const yoke_run_options *options,
                               yoke_run **out_run, yk_job **out_job) {
  if (out_run)
    *out_run = NULL;
  if (!graph)
    return YK_NULL_HANDLE("the graph");
  yoke_run_options whole;
  YK_TRY(yk_process_check());
  yk_process_watch_thread();
  yoke_run *run;
  YK_TRY(yk_run_create(graph->runtime, options, &whole, &run));
  // The callback may release the run and the graph before this call returns.
  yoke_graph_retain(graph);
  uv_mutex_lock(&graph->mutex);
  yoke_status status = yk_recorder_create_job(
      graph, (yk_job_description){.options = whole, .is_awaitable = out_run}, &run->job);
  if (status == YOKE_OK) {
    if (out_run)
      yoke_run_retain(*out_run = run);
    if (out_job)
      *out_job = yk_job_retain(run->job);
    yk_job_submit(run->job);
  }
  uv_mutex_unlock(&graph->mutex);
  if (status == YOKE_OK && !out_job)
    yk_job_throttle(run->job);
  yoke_run_release(run);
  yoke_graph_release(graph); // NOLINT(clang-analyzer-unix.Malloc): it cannot count references.
  return status;
}

yoke_status yoke_graph_submit(yoke_graph *graph, const yoke_run_options *options,
                              yoke_run **out_run) {
  return yk_recorder_submit(graph, options, out_run, NULL);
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

yoke_status yoke_run_times(yoke_run *run, uint64_t *out_start, uint64_t *out_end) {
  if (!out_start || !out_end)
    return YK_FAIL(YOKE_ERROR_INVALID, "out_start or out_end is NULL");
  YK_TRY(yoke_run_poll(run));
  return yk_marker_times(run->job, out_start, out_end);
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

void yoke_task_finish(yoke_task *task, yoke_status status) {
  if (task && !yk_process_is_forked())
    yk_task_finish(task, status);
}

int yoke_task_is_cancelled(const yoke_task *task) {
  return task && yk_task_is_cancelled(task);
}
