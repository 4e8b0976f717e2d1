#include "scheduler/engine/failure/failure.h"

#include <stdlib.h>

bool yk_replan_may_help(const yk_job *job, const yk_node *node) {
  return node->is_piece && !job->recovery && !job->is_internal &&
         job->capacity_changes != job->engine->memory->capacity_changes;
}

// A new plan may give the temporaries other aliases, which would lack their bytes.
static bool has_several_temporaries(const yk_job *job) {
  size_t count = 0;
  for (size_t slot = 0; slot < job->plan->rewrite.first_temporary; slot++)
    count += job->uses[slot].own && job->uses[slot].own->is_temporary;
  return count > 1;
}

// The state of one of the application's nodes, or YK_NODE_ISSUED if its parts differ. What only
// prepares for its pieces can be done again.
static yk_node_state state_of(const yk_job *job, yoke_node origin) {
  const yoke_node *first_parts = job->plan->rewrite.first_parts;
  const uint8_t *states = job->node_states;
  bool has_begun = false, is_alike = true;
  for (yoke_node part = first_parts[origin]; part < first_parts[origin + 1]; part++) {
    has_begun |= states[part] != YK_NODE_UNISSUED && job->graph->nodes.items[part].is_piece;
    is_alike &= states[part] == states[first_parts[origin]];
  }
  return is_alike ? states[first_parts[origin]] : has_begun ? YK_NODE_ISSUED : YK_NODE_UNISSUED;
}

void yk_replan_begin(yk_job *job) {
  job->wants_new_plan = false;
  job->capacity_changes = job->engine->memory->capacity_changes;
  size_t count = job->source->nodes.count;
  uint8_t *states =
      job->is_cancelled || job->is_refused || job->refusals.count ? NULL : malloc(count);
  bool can_begin = states != NULL, must_start_afresh = has_several_temporaries(job);
  for (yoke_node origin = 0; can_begin && origin < count; origin++) {
    states[origin] = (uint8_t)state_of(job, origin);
    can_begin =
        must_start_afresh ? states[origin] == YK_NODE_UNISSUED : states[origin] != YK_NODE_ISSUED;
  }
  if (can_begin && yk_depend_on(job->engine, yk_job_drop_plan(job))) {
    job->origin_states = states;
    job->phase = YK_JOB_WAITING;
  } else {
    free(states);
  }
}

void yk_replan_resume(yk_job *job) {
  for (yoke_node node = 0; job->origin_states && node < job->graph->nodes.count; node++) {
    uint8_t state = job->origin_states[job->graph->nodes.items[node].origin];
    job->node_states[node] = state;
    job->undone_nodes -= state == YK_NODE_DONE;
    if (job->graph->edges.count)
      job->node_operations.items[node] = (yk_mark){0};
  }
  free(job->origin_states);
  job->origin_states = NULL;
}
