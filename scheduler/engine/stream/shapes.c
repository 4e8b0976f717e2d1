#include "scheduler/engine/stream/stream.h"

enum {
  SHAPE_COUNT = 64
};

struct yk_shapes {
  yk_refcount refcount;
  struct yk_shape_plan {
    yk_key shape;
    yk_graph *graph; // It keeps the kernels alive that the shape names.
    yk_history *history;
    uint64_t last_use;
  } * items; // NULL until the first.
};

yk_shapes *yk_shapes_create(void) {
  return calloc(1, sizeof(yk_shapes));
}

yk_shapes *yk_shapes_retain(yk_shapes *shapes) {
  yk_retain(&shapes->refcount);
  return shapes;
}

void yk_shapes_release(yk_shapes *shapes) {
  if (!shapes || !yk_release(&shapes->refcount))
    return;
  for (size_t i = 0; shapes->items && i < SHAPE_COUNT; i++) {
    yk_history_release(shapes->items[i].history);
    yk_graph_release(shapes->items[i].graph);
  }
  free(shapes->items);
  free(shapes);
}

static yk_key shape_of(const yk_job *job) {
  const yk_graph *graph = job->source;
  const yk_node *node = graph->nodes.items;
  size_t facts[] = {(uintptr_t)node->kernel, node->split, node->range.dimensions};
  yk_key key = yk_key_add(yk_key_of(facts, sizeof facts), node->range.global,
                          sizeof node->range - offsetof(yoke_range, global));
  for (size_t i = 0; i < node->arg_count; i++) {
    const yk_arg *arg = &graph->args.items[i];
    const yk_data *data = arg->kind == YOKE_ARG_BUFFER ? job->uses[arg->slot].own : NULL;
    size_t own[] = {arg->kind,
                    arg->mode,
                    arg->layout,
                    arg->slot,
                    data ? data->size : arg->size,
                    data ? data->image.width : 0,
                    data ? data->image.height : 0,
                    data ? data->image.depth : 0};
    key = yk_key_add(yk_key_add(key, own, sizeof own), &arg->region, data ? sizeof arg->region : 0);
  }
  return yk_key_add(key, graph->rules.items, graph->rules.count * sizeof *graph->rules.items);
}

// Its own, or else the one that has been idle longest.
static struct yk_shape_plan *place_of(const yk_shapes *shapes, yk_key shape) {
  struct yk_shape_plan *oldest = shapes->items;
  for (struct yk_shape_plan *own = oldest; own < shapes->items + SHAPE_COUNT; own++) {
    if (memcmp(&own->shape, &shape, sizeof shape) == 0)
      return own;
    oldest = own->last_use < oldest->last_use ? own : oldest;
  }
  return oldest;
}

// The lighter's members go to the heavier, which has measured more.
static void merge_trials(const yk_shapes *shapes, yk_joint_trial *first, yk_joint_trial *second) {
  yk_joint_trial *kept = first->weight > second->weight ? first : second,
                 *dropped = kept == first ? second : first;
  yk_joint_trial_admit(kept, dropped->weight);
  yk_retain(&dropped->refcount);
  for (struct yk_shape_plan *own = shapes->items; own < shapes->items + SHAPE_COUNT; own++)
    if (own->history && own->history->joint == dropped) {
      yk_joint_trial_release(dropped);
      yk_retain(&kept->refcount);
      own->history->joint = kept;
    }
  yk_joint_trial_release(dropped);
}

// A launch that repeats shares a trial with those that use what it wrote.
static void join_writers(const yk_shapes *shapes, const yk_job *job) {
  for (struct yk_shape_plan *own = shapes->items; own < shapes->items + SHAPE_COUNT; own++)
    for (size_t i = 0; own->history && own->history->weight && i < job->use_count; i++)
      if (job->uses[i].own && job->uses[i].own->last_write == own->last_use &&
          own->history->joint != job->history->joint)
        merge_trials(shapes, own->history->joint, job->history->joint);
}

bool yk_shapes_give_history(yk_job *job) {
  yk_shapes *shapes = job->marker->shapes;
  if (!shapes->items && !(shapes->items = calloc(SHAPE_COUNT, sizeof *shapes->items)))
    return false;
  yk_key shape = shape_of(job);
  struct yk_shape_plan *plan = place_of(shapes, shape);
  if (!plan->history || memcmp(&plan->shape, &shape, sizeof shape) != 0) {
    if (plan->history)
      plan->history->joint->weight -= plan->history->weight;
    yk_history_release(plan->history);
    yk_graph_release(plan->graph);
    yk_retain(&job->source->refcount);
    *plan = (struct yk_shape_plan){shape, job->source, yk_history_create(), 0};
  }
  plan->last_use = job->serial;
  if (!(job->history = plan->history))
    return false;
  yk_retain(&job->history->refcount);
  join_writers(shapes, job);
  return true;
}
