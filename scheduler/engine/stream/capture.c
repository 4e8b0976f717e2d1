#include "scheduler/engine/stream/capture.h"

#include "scheduler/engine/state/planning.h"

// The data is described and not retained, so that a capture never keeps memory from being freed.
static bool find_slot(yk_capture *self, yk_data *data, uint64_t iterations, uint32_t *out_slot) {
  if (data->in_stream.capture != self->serial) {
    yk_origin origin = yk_origin_of(data, iterations);
    origin.name = "a buffer";
    if (!YK_PUSH(self->origins, origin) || !YK_RESERVE(self->places, self->origins.count) ||
        !yk_region_map_clone(&data->scoreboard, &self->places.items[self->places.count]))
      return false;
    data->in_stream.capture = self->serial;
    data->in_stream.slot = (uint32_t)self->places.count++;
    data->host_wrote = false;
  }
  *out_slot = data->in_stream.slot;
  return true;
}

static bool add_edge(yk_graph *graph, yk_node *node, size_t before) {
  bool done = YK_PUSH(graph->edges, (yk_edge){(yoke_node)before, node->last_edge});
  node->last_edge = (uint32_t)graph->edges.count;
  return done;
}

// A read or a marker is a wait of the host's, which all that comes later follows. A split launch
// has its own plan, and counts here as a whole.
bool yk_capture_add(yk_capture *self, const yk_job *job, const yk_node *streamed,
                    uint64_t iterations) {
  yk_graph *graph = self->graph;
  yk_node node = *streamed;
  const yk_arg *args = yk_node_args(job->source, &node);
  size_t index = graph->nodes.count;
  node.origin = (yoke_node)index;
  node.first_arg = graph->args.count;
  node.split = YOKE_SPLIT_NONE;
  bool done = !self->since_wait || add_edge(graph, &node, self->since_wait - 1);
  for (size_t i = self->since_wait; job->kind == YK_JOB_MARKER && i < index; i++)
    done = done && add_edge(graph, &node, i);
  self->since_wait = job->kind == YK_JOB_RUN ? self->since_wait : index + 1;
  for (size_t i = 0; done && i < node.arg_count; i++) {
    yk_arg arg = args[i];
    done = (arg.kind != YOKE_ARG_BUFFER ||
            find_slot(self, job->uses[arg.slot].own, iterations, &arg.slot)) &&
           YK_PUSH(graph->args, arg);
  }
  if (!done || (node.kernel && (node.kernel->unbuilt || !YK_PUSH(graph->kernels, node.kernel))))
    return false;
  if (node.kernel)
    yk_kernel_retain(node.kernel);
  return YK_PUSH(graph->nodes, node);
}

yk_plan_request yk_capture_request(yk_capture *self, const yk_engine *engine) {
  for (size_t i = 0; i < self->origins.count; i++)
    self->origins.items[i].places = &self->places.items[i];
  yk_plan_request request = yk_request_for(engine, self->graph, self->origins.count);
  request.origins = self->origins.items;
  return request;
}

void yk_capture_destroy(yk_capture *self) {
  YK_EACH (places, self->places)
    yk_region_map_destroy(places);
  free(self->places.items);
  free(self->origins.items);
  yk_graph_release(self->graph);
}
