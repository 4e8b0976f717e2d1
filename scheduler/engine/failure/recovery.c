#include "scheduler/engine/failure/failure.h"

enum stage {
  SAVE,
  COMPUTE,
  FLUSH,
  RESTORE,
  STAGE_COUNT
};

typedef struct snapshot {
  yk_item item;
  yoke_region region;
  bool is_taken;
  char bytes[];
} snapshot;

typedef struct outcome {
  bool is_known;
  yk_error error;
  char *outputs; // The written regions, packed one after another.
} outcome;

struct yk_recovery {
  enum stage stage;
  yk_graph *graphs[STAGE_COUNT];
  yk_list snapshots;
  outcome *outcomes; // By node.
  unsigned losses;   // Of the machine, when this attempt began.
  uint32_t slot;     // While the stages are being made.
};

// How a run uses each byte, as the serial of its one mark.
enum {
  IS_INPUT = 1,
  IS_OUTPUT = 2
};

static yoke_status save(void *user, void *const *args) {
  snapshot *own = user;
  yoke_region region = own->region;
  yk_copy_rows(own->bytes, region.row_bytes, args[0], region.pitch, region.row_bytes, region.rows);
  own->is_taken = true;
  return YOKE_OK;
}

static yoke_status restore(void *user, void *const *args) {
  const snapshot *own = user;
  yoke_region region = own->region;
  if (!own->is_taken)
    return yoke_fail(YOKE_ERROR_DATA_LOST, "%s were lost before the run could save them",
                     yk_region_describe(region).text);
  yk_copy_rows(args[0], region.pitch, own->bytes, region.row_bytes, region.row_bytes, region.rows);
  return YOKE_OK;
}

static bool note_read(void *context, yoke_region piece, yk_marks *marks) {
  (void)context;
  (void)piece;
  if (!marks->items[0].serial)
    marks->items[0].serial = IS_INPUT;
  return true;
}

static bool note_write(void *context, yoke_region piece, yk_marks *marks) {
  (void)context;
  (void)piece;
  marks->items[0].serial |= IS_OUTPUT;
  return true;
}

static bool note_uses(const yk_graph *graph, const yk_node *node, yk_region_map *maps) {
  const yk_arg *args = yk_node_args(graph, node);
  for (int writes = 0; writes < 2; writes++)
    for (size_t i = 0; i < node->arg_count; i++)
      if (yk_arg_touches(node, &args[i]) && args[i].mode != (writes ? YOKE_READ : YOKE_DISCARD) &&
          !yk_region_map_update(&maps[args[i].slot], args[i].region,
                                writes ? note_write : note_read, NULL))
        return false;
  return true;
}

static bool add_step(struct yk_recovery *recovery, enum stage stage, yoke_region piece,
                     yoke_host_function *function, snapshot *user) {
  yk_node node = {.kind = YK_NODE_HOST, .function = function, .user = user};
  return yk_graph_add_access(recovery->graphs[stage], node, recovery->slot, piece,
                             stage == RESTORE ? YOKE_DISCARD : YOKE_READ);
}

static bool add_steps(void *context, yoke_region piece, yk_marks *marks) {
  struct yk_recovery *recovery = context;
  uint64_t use = marks->items[0].serial;
  if (use & IS_OUTPUT && !add_step(recovery, FLUSH, piece, NULL, NULL))
    return false;
  if (use != (IS_INPUT | IS_OUTPUT))
    return use != IS_INPUT || add_step(recovery, SAVE, piece, NULL, NULL);
  snapshot *own = malloc(sizeof *own + yk_region_bytes(piece));
  if (!own)
    return false;
  *own = (snapshot){.region = piece};
  yk_list_append(&recovery->snapshots, &own->item);
  return add_step(recovery, SAVE, piece, save, own) &&
         add_step(recovery, RESTORE, piece, restore, own);
}

static bool make_stages(struct yk_recovery *recovery, const yk_job *job) {
  yk_region_map *maps = calloc(job->use_count + 1, sizeof *maps);
  bool done = maps && (recovery->graphs[SAVE] = yk_graph_create()) &&
              (recovery->graphs[FLUSH] = yk_graph_create()) &&
              (recovery->graphs[RESTORE] = yk_graph_create());
  for (size_t i = 0; done && i < job->use_count; i++)
    done = yk_region_map_init(&maps[i], job->uses[i].data ? job->uses[i].data->size : 0,
                              &(yk_mark){0});
  for (size_t i = 0; done && i < job->graph->nodes.count; i++)
    done = note_uses(job->graph, &job->graph->nodes.items[i], maps);
  for (uint32_t i = 0; maps && i < job->use_count; i++) {
    recovery->slot = i;
    const yk_data *data = job->uses[i].data;
    done = done && (!data || data->is_temporary ||
                    yk_region_map_visit(&maps[i], yk_range(0, maps[i].size), add_steps, recovery));
    yk_region_map_destroy(&maps[i]);
  }
  free(maps);
  return done;
}

static bool enter_stage(yk_job *job, enum stage stage) {
  if (!yk_job_start_stage(job, job->recovery->graphs[stage]))
    return false;
  job->recovery->stage = stage;
  job->is_internal = stage != COMPUTE;
  return true;
}

yoke_status yk_recovery_begin(yk_job *job) {
  struct yk_recovery *recovery = job->recovery = calloc(1, sizeof *recovery);
  if (recovery) {
    recovery->graphs[COMPUTE] = job->graph;
    yk_retain(&job->graph->refcount);
    recovery->outcomes = calloc(job->graph->nodes.count + 1, sizeof(outcome));
  }
  if (recovery && recovery->outcomes && make_stages(recovery, job) && enter_stage(job, SAVE))
    return YOKE_OK;
  yk_recovery_destroy(recovery);
  job->recovery = NULL;
  return YK_FAIL(YOKE_ERROR_MEMORY, "no host memory for the snapshot of a recoverable run");
}

bool yk_recovery_continue(yk_job *job) {
  struct yk_recovery *recovery = job->recovery;
  enum stage next = FLUSH;
  if (recovery->stage == SAVE || recovery->stage == RESTORE) {
    // Inputs that are lost already fail the nodes that read them, and no others.
    next = COMPUTE;
    yk_error_clear(&job->error);
    yk_error_clear(&job->root_cause);
    job->saw_loss = false;
    recovery->losses = job->engine->machine->loss_count;
  } else if (job->saw_loss && recovery->losses != job->engine->machine->loss_count &&
             !job->is_cancelled) {
    next = RESTORE;
    yk_log_write(job->engine->machine->log, YOKE_LOG_WARNING, "computing a run again, after: %s",
                 yk_error_message(&job->error));
  } else if (recovery->stage == FLUSH) {
    return false;
  } else if (job->is_cancelled) {
    yk_error_keep(&job->error, yk_job_cancellation()); // Its results are not safe on the host.
    return false;
  }
  return yk_depend_on(job->engine, enter_stage(job, next));
}

void yk_recovery_destroy(struct yk_recovery *recovery) {
  if (!recovery)
    return;
  for (size_t i = 0; recovery->outcomes && i < recovery->graphs[COMPUTE]->nodes.count; i++) {
    yk_error_clear(&recovery->outcomes[i].error);
    free(recovery->outcomes[i].outputs);
  }
  YK_LIST_EACH (own, recovery->snapshots, snapshot, item)
    free(own);
  for (int stage = 0; stage < STAGE_COUNT; stage++)
    yk_graph_release(recovery->graphs[stage]);
  free(recovery->outcomes);
  free(recovery);
}

enum handling {
  MEASURE,
  KEEP,
  REPEAT
};

// Returns the size of the outputs.
static size_t move_outputs(const yk_job *job, const yk_node *node, char *outputs,
                           enum handling handling) {
  const yk_arg *args = yk_node_args(job->graph, node);
  size_t at = 0;
  for (size_t i = 0; i < node->arg_count; i++) {
    if (!yk_arg_touches(node, &args[i]) || args[i].mode == YOKE_READ)
      continue;
    yoke_region region = args[i].region;
    char *host = job->uses[args[i].slot].data->bytes + region.offset;
    if (handling == KEEP)
      yk_copy_rows(outputs + at, region.row_bytes, host, region.pitch, region.row_bytes,
                   region.rows);
    else if (handling == REPEAT)
      yk_copy_rows(host, region.pitch, outputs + at, region.row_bytes, region.row_bytes,
                   region.rows);
    at += yk_region_bytes(region);
  }
  return at;
}

void yk_recovery_remember(const yk_job *job, yoke_node node, yk_error *error) {
  outcome *own = &job->recovery->outcomes[node];
  const yk_node *called = &job->graph->nodes.items[node];
  own->is_known = true;
  if (!error->status && (own->outputs = malloc(move_outputs(job, called, NULL, MEASURE) + 1)))
    move_outputs(job, called, own->outputs, KEEP);
  else
    yk_error_keep(error, YK_OUT_OF_MEMORY());
  yk_error_keep(&own->error, yk_error_raise(error));
}

bool yk_recovery_repeat(const yk_job *job, yoke_node node, yk_error *error) {
  outcome *own = &job->recovery->outcomes[node];
  if (own->outputs)
    move_outputs(job, &job->graph->nodes.items[node], own->outputs, REPEAT);
  yk_error_keep(error, yk_error_raise(&own->error));
  return own->is_known;
}
