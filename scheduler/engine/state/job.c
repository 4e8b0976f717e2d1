#include "scheduler/engine/state/job.h"

_Atomic uint64_t yk_latest_job_serial;

yk_history *yk_history_create(void) {
  yk_history *history = calloc(1, sizeof *history);
  if (history && (history->joint = calloc(1, sizeof *history->joint)))
    return history;
  free(history);
  return NULL;
}

void yk_history_set_plan(yk_history *history, yk_plan *plan) {
  YK_EACH (data, history->spare_temporaries)
    yk_data_release(*data);
  history->spare_temporaries.count = 0;
  history->runs_of_plan = 0;
  yk_plan_release(history->plan);
  history->plan = plan;
}

void yk_history_release(yk_history *history) {
  if (!history || !yk_release(&history->refcount))
    return;
  yk_history_set_plan(history, NULL);
  free(history->spare_temporaries.items);
  free(history->varying.items);
  yk_joint_trial_release(history->joint);
  yk_table_clear_records(&history->summaries, NULL);
  free(history);
}

static void free_node_states(const yk_job *job) {
  if (job->node_states != job->few_states)
    free(job->node_states);
}

bool yk_job_start_stage(yk_job *job, yk_graph *graph) {
  size_t count = graph->nodes.count;
  if (graph->edges.count && !YK_RESERVE(job->node_operations, count))
    return false;
  uint8_t *states = count <= sizeof job->few_states ? job->few_states : malloc(count);
  if (!states)
    return false;
  free_node_states(job);
  job->node_states = memset(states, YK_NODE_UNISSUED, count);
  yk_retain(&graph->refcount);
  yk_graph_release(job->graph);
  job->graph = graph;
  job->cursor = 0;
  job->undone_nodes = count;
  return true;
}

yoke_status yk_job_create(yk_engine *engine, const yk_job_description *description,
                          yk_job **out_job) {
  // calloc would pass over the thread's cache of free blocks.
  yk_job *job = malloc(sizeof *job + description->data_count * sizeof(yk_use));
  if (!job)
    return YK_OUT_OF_MEMORY();
  memset(job, 0, yk_hidden_size(sizeof *job));
  job->engine = engine;
  job->kind = description->kind;
  job->is_internal = job->kind != YK_JOB_RUN;
  job->options = description->options;
  job->marker = description->marker;
  job->is_awaitable = description->is_awaitable;
  job->is_timed = description->is_timed;
  job->values = yk_values_retain(description->values);
  if ((job->history = description->history))
    yk_retain(&job->history->refcount);
  yk_retain(&(job->source = description->graph)->refcount);
  job->uses = job->submitted_uses;
  for (; job->use_count < description->data_count; job->use_count++) {
    yk_data *data = description->data ? description->data[job->use_count] : NULL;
    job->uses[job->use_count] = (yk_use){.job = job, .own = data, .data = data};
    if (data)
      yk_retain(&data->refcount);
  }
  yoke_status status = yk_job_start_stage(job, job->source)
                           ? yk_events_take(&job->events, &job->options)
                           : YK_OUT_OF_MEMORY();
  if (status == YOKE_OK)
    *out_job = job;
  else
    yk_job_release(job);
  return status;
}

yk_job *yk_job_retain(yk_job *job) {
  yk_retain(&job->refcount);
  return job;
}

yk_plan *yk_job_plan(const yk_job *job) {
  yk_retain(&job->plan->refcount);
  return job->plan;
}

uint64_t yk_job_refusers(const yk_job *job, yoke_node node) {
  const yk_table_value *known =
      job->refusals.count ? yk_table_find(&job->refusals, yk_key_of(&node, sizeof node)) : NULL;
  return known ? known->index : 0;
}

bool yk_job_add_refusers(yk_job *job, yoke_node node, uint64_t devices) {
  yk_table_value all = {.index = yk_job_refusers(job, node) | devices};
  return yk_table_set(&job->refusals, yk_key_of(&node, sizeof node), all);
}

bool yk_job_each_access(const yk_job *job, const yk_graph *graph, const yk_node *node,
                        unsigned modes, yk_arg_visitor *visitor, void *context) {
  for (size_t i = 0; i < node->arg_count; i++) {
    const yk_arg *arg = &yk_node_args(graph, node)[i];
    yk_data *data =
        modes & YK_MODE(arg->mode) && yk_arg_touches(node, arg) ? job->uses[arg->slot].own : NULL;
    if (data && !data->is_temporary && !visitor(context, data, arg))
      return false;
  }
  return true;
}

bool yk_job_each_footprint(const yk_job *job, unsigned modes, yk_arg_visitor *visitor,
                           void *context) {
  YK_EACH (node, job->source->nodes)
    if (!yk_job_each_access(job, job->source, node, modes, visitor, context))
      return false;
  return true;
}

static bool stop(void *context, yk_data *data, const yk_arg *arg) {
  (void)context, (void)data, (void)arg;
  return false;
}

bool yk_job_writes(const yk_job *job, const yk_node *node) {
  return !(node ? yk_job_each_access(job, job->graph, node, YK_WRITES, stop, NULL)
                : yk_job_each_footprint(job, YK_WRITES, stop, NULL));
}

static void join_queue(yk_job *job, yk_use *use) {
  if (!use->own)
    return;
  job->blocked += use->own->queue.first != NULL;
  yk_list_append(&use->own->queue, &use->item);
}

static bool grow_uses(yk_job *job, size_t count) {
  yk_use *uses = calloc(count, sizeof *uses);
  if (!uses)
    return false;
  for (size_t i = 0; i < job->use_count; i++)
    if ((uses[i] = job->uses[i]).own)
      yk_list_replace(&uses[i].own->queue, &job->uses[i].item, &uses[i].item);
  if (job->uses != job->submitted_uses)
    free(job->uses);
  job->uses = uses;
  return true;
}

// Each run in flight has its own, or runs on different buffers would wait for each other.
static yoke_status add_temporaries(yk_job *job, yk_plan *plan) {
  size_t count = plan->rewrite.temporary_sizes.count;
  if (!grow_uses(job, job->use_count + count))
    return YK_OUT_OF_MEMORY();
  bool has_spares = job->history->spare_temporaries.count;
  job->history->spare_temporaries.count -= has_spares ? count : 0;
  yoke_buffer_options options = {.name = "a piece's part of a reduction", .temporary = true};
  for (size_t i = 0; i < count; i++) {
    yk_data *own =
        has_spares
            ? job->history->spare_temporaries.items[job->history->spare_temporaries.count + i]
            : NULL;
    if (!has_spares && yk_lifetimes_alias(&plan->lifetimes, job->use_count) == job->use_count)
      YK_TRY(yk_data_create(job->engine->memory, NULL, plan->rewrite.temporary_sizes.items[i],
                            &options, &own));
    job->uses[job->use_count] = (yk_use){.job = job, .own = own, .data = own};
    join_queue(job, &job->uses[job->use_count++]);
  }
  return YOKE_OK;
}

static void return_temporaries(yk_job *job) {
  yk_plan *plan = job->plan;
  size_t first = plan->rewrite.first_temporary, count = plan->rewrite.temporary_sizes.count;
  if (plan != job->history->plan || job->use_count != first + count ||
      job->history->spare_temporaries.count >= YK_SPARE_SETS * count ||
      !YK_RESERVE(job->history->spare_temporaries, job->history->spare_temporaries.count + count))
    return;
  for (size_t i = 0; i < count; i++)
    job->history->spare_temporaries.items[job->history->spare_temporaries.count++] =
        job->uses[first + i].own;
  job->use_count = first;
}

static yoke_status take_up(yk_job *job, yk_plan *plan) {
  if (job->kind != YK_JOB_RUN)
    return YOKE_OK;
  if (plan->rewrite.graph && !yk_job_start_stage(job, plan->rewrite.graph))
    return YK_OUT_OF_MEMORY();
  if (plan->rewrite.temporary_sizes.count)
    YK_TRY(add_temporaries(job, plan));
  for (size_t i = 0; plan->lifetimes.aliases && i < job->use_count; i++)
    job->uses[i].data = job->uses[plan->lifetimes.aliases[i]].own;
  return YOKE_OK;
}

static bool let_go_of_plan(yk_job *job, size_t slot_count) {
  for (; job->use_count > slot_count; job->use_count--) {
    yk_use *use = &job->uses[job->use_count - 1];
    if (use->own)
      yk_list_remove(&use->own->queue, &use->item);
    yk_data_release(use->own);
  }
  for (size_t i = 0; i < job->use_count; i++)
    job->uses[i].data = job->uses[i].own;
  yk_plan_release(job->plan);
  job->plan = NULL;
  return yk_job_start_stage(job, job->source);
}

yoke_status yk_job_adopt(yk_job *job, yk_plan *plan) {
  size_t slot_count = job->use_count;
  yk_retain(&(job->plan = plan)->refcount);
  job->capacity_changes = plan->capacity_changes;
  yoke_status status = take_up(job, plan);
  if (status != YOKE_OK)
    yk_depend_on(job->engine, let_go_of_plan(job, slot_count));
  return status;
}

bool yk_job_drop_plan(yk_job *job) {
  job->history->runs_in_flight--;
  job->counts_in_history = false;
  return let_go_of_plan(job, job->plan->rewrite.first_temporary);
}

void yk_job_unbind(yk_job *job) {
  if (job->plan && job->uses != job->submitted_uses)
    return_temporaries(job);
  for (; job->use_count; job->use_count--)
    yk_data_release(job->uses[job->use_count - 1].own);
  if (job->uses != job->submitted_uses)
    free(job->uses);
  job->uses = job->submitted_uses;
  if (job->kind != YK_JOB_PLAN) {
    yk_plan_release(job->plan);
    job->plan = NULL;
  }
  yk_graph_release(job->source);
  yk_graph_release(job->graph);
  yk_history_release(job->history);
  job->source = job->graph = NULL;
  job->history = NULL;
  yk_values_release(job->values);
  job->values = NULL;
}

void yk_job_release(yk_job *job) {
  if (!job || !yk_release(&job->refcount))
    return;
  if (job->source)
    yk_job_unbind(job);
  yk_plan_release(job->plan);
  yk_events_clear(&job->events);
  yk_table_clear(&job->refusals);
  yk_error_clear(&job->last_refusal);
  yk_error_clear(&job->error);
  yk_error_clear(&job->root_cause);
  yk_error_clear(&job->result);
  yk_error_clear(&job->inquiry.text);
  yk_refusal_release(job->refusal);
  yk_refusal_release(job->unmet);
  YK_EACH (refusal, job->overwritten)
    yk_refusal_release(*refusal);
  free(job->overwritten.items);
  YK_EACH (refusal, job->inherited)
    yk_refusal_release(*refusal);
  free(job->inherited.items);
  YK_EACH (refusal, job->untold)
    yk_refusal_release(*refusal);
  free(job->untold.items);
  YK_EACH (leader, job->leaders)
    yk_job_release(*leader);
  free(job->leaders.items);
  free(job->watchers.items);
  free(job->followers.items);
  free(job->origin_states);
  free_node_states(job);
  free(job->node_operations.items);
  free(job);
}

static void move_to(yk_job *job, yk_list *agenda) {
  if (job->agenda == agenda || job->phase == YK_JOB_ENDED)
    return;
  if (job->agenda)
    yk_list_remove(job->agenda, &job->agenda_item);
  yk_list_append(agenda, &job->agenda_item);
  job->agenda = agenda;
}

void yk_job_wake(yk_job *job) {
  move_to(job, &job->engine->jobs.runnable);
}

void yk_job_defer(yk_job *job) {
  move_to(job, &job->engine->jobs.deferred);
}

void yk_jobs_resume_deferred(yk_engine *engine) {
  YK_LIST_EACH (job, engine->jobs.deferred, yk_job, agenda_item)
    yk_job_wake(job);
}

void yk_job_join_queues(yk_job *job) {
  job->is_queued = true;
  for (yk_use *use = job->uses; use < job->uses + job->use_count; use++)
    join_queue(job, use);
}

void yk_job_leave_queues(yk_job *job) {
  for (yk_use *use = job->uses; job->is_queued && use < job->uses + job->use_count; use++) {
    if (!use->own)
      continue;
    yk_use *next = use->item.previous ? NULL : YK_CONTAINER(use->item.next, yk_use, item);
    yk_list_remove(&use->own->queue, &use->item);
    if (next && --next->job->blocked == 0)
      yk_job_wake(next->job);
  }
  job->is_queued = false;
  job->blocked = 0;
}
