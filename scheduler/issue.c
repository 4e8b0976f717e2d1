#include "scheduler/issue.h"

#include "scheduler/fetch.h"
#include "scheduler/placement.h"
#include "scheduler/replan.h"
#include "scheduler/scoreboard.h"

static bool fetch_inputs(yk_job *job, yoke_node index, int device, yk_replica *const *replicas) {
  const yk_node *node = &job->recipe->nodes.items[index];
  const yk_arg *args = yk_node_args(job->recipe, node);
  for (size_t i = 0; i < node->arg_count; i++) {
    if (!yk_arg_touches(node, &args[i]) || args[i].mode == YOKE_DISCARD)
      continue;
    yk_data *data = job->uses[args[i].slot].data;
    if (!yk_fetch(job, index, data, args[i].region,
                  device == YK_ON_HOST ? &data->home : replicas[i]->place))
      return false;
  }
  return true;
}

static bool follow_edges(yk_operation *operation) {
  yk_job *job = operation->job;
  const yk_recipe *recipe = job->recipe;
  if (!recipe->edges.count)
    return true;
  job->node_operations.items[operation->node] = (yk_mark){NULL, operation, operation->serial};
  for (uint32_t edge = yk_operation_node(operation)->last_edge; edge;
       edge = recipe->edges.items[edge - 1].previous) {
    yoke_node node = recipe->edges.items[edge - 1].before;
    yk_operation *before = yk_mark_operation(job->scheduler, &job->node_operations.items[node]);
    operation->has_failed |= job->node_states.items[node] == YK_NODE_FAILED;
    if (before && !yk_operation_follow(operation, before, true))
      return false;
  }
  return true;
}

static bool skip_node(yk_job *job, yoke_node index) {
  const yk_node *node = &job->recipe->nodes.items[index];
  job->node_states.items[index] = YK_NODE_FAILED;
  if (node->kind != YK_NODE_ASYNC || !node->skipped)
    return true;
  yk_operation *operation = yk_operation_create(job, index, YK_ON_HOST, YK_LANE_COMPUTE);
  if (!operation)
    return false;
  job->node_states.items[index] = YK_NODE_ISSUED;
  operation->has_failed = operation->is_inert = true;
  yk_operation_unblock(operation);
  return true;
}

// A node that cannot run still gets an operation, so that its failure takes its place in the order.
static bool issue_node(yk_job *job, yoke_node index) {
  const yk_node *node = &job->recipe->nodes.items[index];
  yk_replica *replicas[YOKE_MAX_ARGS];
  int device = YK_ON_HOST;
  yoke_status status = job->is_cancelled ? YOKE_OK : yk_place_check(job, index);
  if (status == YOKE_OK && !job->is_cancelled && yk_node_needs_device(node))
    status = yk_place(job, index, &device, replicas);
  job->wants_new_plan = status == YOKE_ERROR_MEMORY && yk_replan_may_help(job, node);
  if (status == YOKE_PENDING || job->wants_new_plan)
    return true;
  bool can_run = !job->is_cancelled && status == YOKE_OK;
  if (can_run && !fetch_inputs(job, index, device, replicas))
    return false;
  yk_operation *operation = yk_operation_create(job, index, device, YK_LANE_COMPUTE);
  if (!operation)
    return false;
  job->node_states.items[index] = YK_NODE_ISSUED;
  operation->has_failed = !can_run;
  yk_error_keep(&operation->error, status);
  if ((device != YK_ON_HOST && !yk_operation_set_replicas(operation, replicas, node->arg_count)) ||
      !yk_scoreboard_enter_node(operation) || !follow_edges(operation))
    return false;
  yk_operation_unblock(operation);
  return true;
}

size_t yk_issue(yk_job *job, size_t limit) {
  const uint32_t *order = job->plan && !job->is_internal ? job->plan->schedule.order : NULL;
  size_t start = job->cursor, end = YK_MIN(job->recipe->nodes.count, start + limit);
  for (; job->cursor < end && !job->scheduler->needs_rewind; job->cursor++) {
    yoke_node node = order ? order[job->cursor] : (yoke_node)job->cursor;
    if (job->node_states.items[node] == YK_NODE_UNISSUED)
      yk_depend_on(job->scheduler, (job->is_refused ? skip_node : issue_node)(job, node));
    if (job->node_states.items[node] == YK_NODE_UNISSUED)
      break; // It waits for room.
    if (job->recipe->nodes.items[node].is_barrier &&
        job->node_states.items[node] == YK_NODE_ISSUED) {
      yk_job_defer(job); // The end of its last operation pokes it.
      break;
    }
  }
  return job->cursor - start;
}
