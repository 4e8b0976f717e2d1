#include "scheduler/engine/steps/steps.h"

static bool fetch_inputs(yk_job *job, yoke_node index, int device, yk_replica *const *replicas) {
  const yk_node *node = &job->graph->nodes.items[index];
  const yk_arg *args = yk_node_args(job->graph, node);
  for (size_t i = 0; i < node->arg_count; i++) {
    if (!yk_arg_touches(node, &args[i]) || args[i].mode == YOKE_DISCARD)
      continue;
    yk_data *data = job->uses[args[i].slot].data;
    yoke_region region = job->kind == YK_JOB_HOLD || job->kind == YK_JOB_READ
                             ? yk_fetch_widen(data, args[i].region)
                             : args[i].region;
    bool is_listed =
        yk_fetch(data, region, device == YK_ON_HOST ? &data->host : replicas[i]->place);
    if (!yk_issue_transfers(job, index) || !is_listed)
      return false;
  }
  return true;
}

static bool follow_edges(yk_operation *operation) {
  yk_job *job = operation->job;
  const yk_graph *graph = job->graph;
  if (!graph->edges.count)
    return true;
  job->node_operations.items[operation->node] = yk_operation_mark(operation);
  for (uint32_t edge = yk_operation_node(operation)->last_edge; edge;
       edge = graph->edges.items[edge - 1].previous) {
    yoke_node node = graph->edges.items[edge - 1].before;
    yk_operation *before = yk_mark_operation(job->engine, &job->node_operations.items[node]);
    operation->has_failed |= job->node_states[node] == YK_NODE_FAILED;
    if (before && !yk_operation_follow(operation, before, true))
      return false;
  }
  return true;
}

static bool skip_node(yk_job *job, yoke_node index) {
  const yk_node *node = &job->graph->nodes.items[index];
  job->node_states[index] = YK_NODE_FAILED;
  if (node->kind != YK_NODE_ASYNC || !node->skipped)
    return true;
  yk_operation *operation = yk_operation_create(job, index, YK_ON_HOST, YK_QUEUE_COMPUTE);
  if (!operation)
    return false;
  job->node_states[index] = YK_NODE_ISSUED;
  operation->has_failed = operation->is_inert = true;
  yk_operation_unblock(operation);
  return true;
}

// A node that cannot run still gets an operation, so that its failure takes its place in the order.
static bool issue_node(yk_job *job, yoke_node index) {
  const yk_node *node = &job->graph->nodes.items[index];
  yk_replica *replicas[YOKE_MAX_ARGS];
  int device = YK_ON_HOST;
  yk_assignment assignment;
  assignment.offered = 0;
  yoke_status status = YOKE_OK;
  if (!job->is_cancelled && !job->is_internal && yk_job_refusers(job, index) == UINT64_MAX)
    status = yk_error_raise(&job->last_refusal);
  else if (!job->is_cancelled && yk_node_needs_device(node) &&
           (status = yk_assign(job, index, &assignment)) == YOKE_OK)
    status = yk_place(job, index, &assignment, &device, replicas);
  job->wants_new_plan = status == YOKE_ERROR_MEMORY && yk_replan_may_help(job, node);
  if (status == YOKE_PENDING || job->wants_new_plan)
    return true;
  bool can_run = !job->is_cancelled && status == YOKE_OK;
  if (can_run && !fetch_inputs(job, index, device, replicas))
    return false;
  yk_operation *operation = yk_operation_create(job, index, device, YK_QUEUE_COMPUTE);
  if (!operation)
    return false;
  job->node_states[index] = YK_NODE_ISSUED;
  operation->has_failed = !can_run;
  operation->offered = assignment.offered;
  yk_error_keep(&operation->error, status);
  if ((device != YK_ON_HOST && !yk_operation_set_replicas(operation, replicas, node->arg_count)) ||
      !yk_edges_add(operation) || !follow_edges(operation))
    return false;
  if (device != YK_ON_HOST && yk_engine_has_choice(job->engine))
    yk_note_load(operation);
  yk_operation_unblock(operation);
  return true;
}

size_t yk_issue(yk_job *job, size_t limit) {
  size_t done = 0, count = job->graph->nodes.count;
  for (; job->cursor < count && done < limit && !job->engine->needs_rewind; job->cursor++) {
    yoke_node node = yk_planned_node(job, job->cursor);
    size_t before = job->engine->operations.count;
    if (job->node_states[node] == YK_NODE_UNISSUED)
      yk_depend_on(job->engine, (job->is_refused ? skip_node : issue_node)(job, node));
    if (job->node_states[node] == YK_NODE_UNISSUED)
      break; // It waits for room.
    if (job->graph->nodes.items[node].is_barrier && job->node_states[node] == YK_NODE_ISSUED) {
      yk_job_defer(job); // The end of its last operation wakes it.
      break;
    }
    size_t added = job->engine->operations.count - before;
    done += 1 + (added ? added - 1 : 0) * YK_NODES_PER_TRANSFER;
  }
  return YK_MIN(done, limit);
}
