// The ranks agree on a graph and on what their mirrors lack, and then each starts its part.
#include "base/checks.h"
#include "mpi/graph.h"
#include "mpi/run.h"

#include <inttypes.h>

typedef struct submission {
  yoke_mpi_runtime *runtime;
  yoke_mpi_graph *graph;
  yoke_mpi_run *run;
  uint64_t *is_lacking; // A bit for each rank's cached routes.
  bool is_any_lacking;
} submission;

static size_t count_words(const yk_routes *routes) {
  return routes->all_cached / 64 + 1;
}

static yoke_mpi_buffer *buffer_of(const submission *self, uint32_t binding) {
  return self->graph->global_graph.bindings.items[binding].buffer;
}

// Only the owner knows whether bytes have changed since it sent them.
static yoke_status check_buffers(submission *self) {
  const yk_local_graph *local_graph = self->graph->local_graph;
  for (uint32_t i = 0; i < local_graph->binding_count; i++)
    if (local_graph->is_stored[i])
      YK_TRY(yk_mpi_buffer_check_present(buffer_of(self, i)));
  YK_EACH (route, local_graph->routes.cached) {
    yoke_mpi_buffer *buffer = buffer_of(self, route->binding);
    YK_TRY(yk_mpi_buffer_check_present(buffer));
    if (route->is_send && !yk_mirror_has(buffer, route->region, route->peer)) {
      self->is_lacking[route->number / 64] |= UINT64_C(1) << route->number % 64;
      self->is_any_lacking = true;
    }
  }
  return YOKE_OK;
}

static yoke_status read_options(const yoke_run_options *given, yoke_run_options *out_options) {
  YK_TRY(YK_READ_SIZED(out_options, given, reserved));
  if (out_options->wait_event_count || out_options->signal_event || out_options->recoverable ||
      out_options->reserved || out_options->padding)
    return YK_FAIL(YOKE_ERROR_INVALID, "a distributed run takes no option but the callback's");
  return YOKE_OK;
}

// Everything that can refuse the run on this rank.
static yoke_status prepare(submission *self, const yoke_run_options *given) {
  yoke_mpi_graph *graph = self->graph;
  yoke_run_options options;
  YK_TRY(yk_error_raise(&graph->error));
  YK_TRY(read_options(given, &options));
  if (!graph->has_digest)
    graph->digest = yk_global_graph_digest(&graph->global_graph, SIZE_MAX);
  graph->has_digest = true;
  yk_local_graph *local_graph = graph->local_graph;
  if (!local_graph)
    YK_TRY(yk_local_graph_create(&graph->global_graph, &local_graph));
  graph->local_graph = local_graph;
  const yk_routes *routes = &local_graph->routes;
  if (!(self->run =
            yk_mpi_run_create(self->runtime, routes->cached.count + routes->transient.count)) ||
      !(self->is_lacking = calloc(count_words(routes), sizeof *self->is_lacking)))
    return YK_OUT_OF_MEMORY();
  self->run->options = options;
  self->run->tags =
      routes->all_cached + routes->all_transient + 1; // One more, to count the run itself.
  if (self->run->tags > self->runtime->tag_count)
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "the graph has %" PRIu64 " messages, and MPI has %" PRIu64 " tags",
                   self->run->tags - 1, self->runtime->tag_count);
  yk_lock(&self->runtime->monitor);
  yoke_status status = check_buffers(self);
  yk_unlock(&self->runtime->monitor);
  return status;
}

// Halves the range of nodes in which the graphs first differ.
static yoke_status explain_difference(const submission *self) {
  const yk_global_graph *global_graph = &self->graph->global_graph;
  const yk_group *calls = &self->runtime->calls;
  yk_agreement counts = {.own.subject = global_graph->nodes.count}, agreement = {0};
  YK_TRY(yk_group_agree(calls, YOKE_OK, &counts));
  size_t alike = 0, unlike = counts.most.subject;
  while (unlike - alike > 1) {
    size_t middle = alike + (unlike - alike) / 2;
    agreement.own.subject = yk_global_graph_digest(global_graph, middle);
    YK_TRY(yk_group_agree(calls, YOKE_OK, &agreement));
    *(agreement.least.subject == agreement.most.subject ? &alike : &unlike) = middle;
  }
  return YK_FAIL(YOKE_ERROR_INVALID, "the ranks recorded different graphs: %s #%zu%s",
                 alike == counts.least.subject ? "not all of them have a node" : "node", alike,
                 alike == counts.least.subject
                     ? ""
                     : " differs in its kind, range, edges, regions or buffers. All ranks must "
                       "create the same buffers in the same order");
}

static yoke_status agree(submission *self, yoke_status status) {
  yk_agreement agreement = {.own = {YK_CALL_SUBMIT, self->graph->digest, self->is_any_lacking}};
  YK_TRY(yk_call_agree(self->runtime, status, &agreement));
  YK_TRY(status);
  if (agreement.least.subject != agreement.most.subject)
    return explain_difference(self);
  self->is_any_lacking = agreement.most.flag;
  return self->is_any_lacking
             ? yk_group_reduce(&self->runtime->calls, self->is_lacking,
                               count_words(&self->graph->local_graph->routes), MPI_BOR)
             : YOKE_OK;
}

static yk_message *add_message(const submission *self, yk_stage_name stage, const yk_route *route) {
  const yoke_mpi_runtime *runtime = self->runtime;
  uint64_t first = stage == YK_STAGE_LOCAL_GRAPH ? self->graph->local_graph->routes.all_cached : 0;
  yk_message *message = yk_mpi_run_add_message(self->run, stage);
  message->shape = route->region;
  message->peer = route->peer;
  message->is_send = route->is_send;
  message->tag = (int)((runtime->tags_taken + first + route->number) % runtime->tag_count);
  return message;
}

static yoke_status add_cached_route(const submission *self, yoke_graph **graph,
                                    const yk_route *route, yk_message *message) {
  yoke_mpi_buffer *buffer = buffer_of(self, route->binding);
  yoke_buffer *storage;
  yoke_node node;
  if (!*graph)
    YK_TRY(yoke_graph_create(self->runtime->local, graph));
  YK_TRY(yk_mpi_buffer_storage(buffer, &storage));
  if (route->is_send)
    yk_mirror_note_sent(buffer, route->region, route->peer);
  return yk_route_add_node(*graph, route, message, storage, 0, &node);
}

static yoke_status begin_mirrors(const submission *self, yk_stage_name stage, yoke_status status) {
  yoke_graph *graph = NULL;
  YK_EACH (route, self->graph->local_graph->routes.cached) {
    if (route->is_send != (stage == YK_STAGE_MIRROR_SENDS) ||
        !(self->is_lacking[route->number / 64] >> route->number % 64 & 1))
      continue;
    yk_message *message = add_message(self, stage, route);
    if (status == YOKE_OK)
      status = add_cached_route(self, &graph, route, message);
  }
  if (self->run->stages[stage].message_count)
    status = yk_mpi_run_begin_stage(self->run, stage, status, graph);
  yoke_graph_release(graph);
  return status;
}

static void begin_local_graph(const submission *self, yoke_status status) {
  const yk_local_graph *local_graph = self->graph->local_graph;
  for (size_t i = 0; i < local_graph->routes.transient.count; i++) {
    yk_message *message =
        add_message(self, YK_STAGE_LOCAL_GRAPH, &local_graph->routes.transient.items[i]);
    if (status == YOKE_OK)
      status = yoke_node_set_arg(local_graph->graph, local_graph->route_nodes[i], 0,
                                 yoke_value(&message, sizeof message));
  }
  YK_EACH (arg, self->graph->global_graph.args)
    if (yk_mpi_arg_writes(arg))
      yk_mirrors_outdate(buffer_of(self, arg->binding), arg->region);
  if (yk_mpi_run_begin_stage(self->run, YK_STAGE_LOCAL_GRAPH, status, local_graph->graph) !=
      YOKE_OK)
    yoke_graph_clear_error(local_graph->graph);
}

// The other ranks go ahead, so from here on a failure is the run's.
static void begin(const submission *self) {
  yoke_mpi_runtime *runtime = self->runtime;
  yk_lock(&runtime->monitor);
  while (runtime->tags_taken - runtime->tags_returned + self->run->tags > runtime->tag_count)
    yk_wait(&runtime->monitor, YK_NEVER);
  yoke_status status = begin_mirrors(self, YK_STAGE_MIRROR_RECEIVES, YOKE_OK);
  begin_local_graph(self, begin_mirrors(self, YK_STAGE_MIRROR_SENDS, status));
  yk_unlock(&runtime->monitor);
  runtime->tags_taken += self->run->tags;
}

yoke_status yoke_mpi_graph_submit(yoke_mpi_graph *graph, const yoke_run_options *options,
                                  yoke_mpi_run **out_run) {
  if (out_run)
    *out_run = NULL;
  if (!graph)
    return YK_NULL_HANDLE("the graph");
  submission self = {.runtime = graph->global_graph.runtime, .graph = graph};
  YK_TRY(yk_call_begin(self.runtime));
  uv_mutex_lock(&graph->mutex);
  yoke_status status = agree(&self, prepare(&self, options));
  if (status == YOKE_OK)
    begin(&self);
  uv_mutex_unlock(&graph->mutex);
  if (status == YOKE_OK && out_run)
    yoke_mpi_run_retain(*out_run = self.run);
  if (status == YOKE_OK)
    yk_mpi_run_finish(self.run);
  uv_mutex_unlock(&self.runtime->call_mutex);
  yoke_mpi_run_release(self.run);
  free(self.is_lacking);
  return status;
}

yoke_status yoke_mpi_graph_run(yoke_mpi_graph *graph) {
  yoke_mpi_run *run;
  YK_TRY(yoke_mpi_graph_submit(graph, NULL, &run));
  yoke_status status = yoke_mpi_run_wait(run, YOKE_FOREVER);
  yoke_mpi_run_release(run);
  return status;
}
