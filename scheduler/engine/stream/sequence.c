#include "scheduler/engine/state/planning.h"
#include "scheduler/engine/stream/stream.h"

#include <math.h>

enum {
  RING = 2 * YK_LONGEST_PERIOD,
  CONTEXT_SHIFT = 4 // A context is the hash of the last 64 / 4 jobs.
};

// Some periods of a sequence as a graph, while that is recorded and planned.
typedef struct capture {
  yk_task task;
  yk_sequence *sequence;
  uint64_t serial, start;
  size_t length;
  yk_graph *graph;
  YK_ARRAY(yk_origin) origins;
  YK_ARRAY(yk_region_map) places;
  size_t since_wait; // The first node after the host last waited.
  yk_plan_request request;
  yk_plan *plan;
} capture;

struct yk_sequence {
  yk_refcount refcount;
  yk_engine *engine;
  uint64_t serial;
  uint64_t position, context;
  uint64_t hashes[RING];    // By position.
  uint64_t positions[RING]; // By context: where that was last seen.
  size_t period;
  uint64_t matches; // How many jobs in a row have been like the one a period before.
  uint64_t least_matches;
  uint32_t lap;
  capture *capture; // Being recorded.
  bool is_planning;

  // The plan's nodes are the jobs from `start` on, again and again.
  yk_graph *graph;
  yk_plan *plan;
  uint64_t start, passes_of_plan;
  yk_trial trial;
  uint32_t timed_lap;
  uint64_t timed_end;
};

static _Atomic uint64_t latest_serial;

yk_sequence *yk_sequence_create(yk_engine *engine) {
  yk_sequence *sequence = calloc(1, sizeof *sequence);
  if (sequence) {
    sequence->engine = engine;
    sequence->serial = ++latest_serial;
  }
  return sequence;
}

yk_sequence *yk_sequence_retain(yk_sequence *sequence) {
  yk_retain(&sequence->refcount);
  return sequence;
}

static void destroy_capture(capture *self) {
  if (!self)
    return;
  YK_EACH (places, self->places)
    yk_region_map_destroy(places);
  free(self->places.items);
  free(self->origins.items);
  yk_plan_release(self->plan);
  yk_graph_release(self->graph);
  free(self);
}

static void forget(yk_sequence *sequence) {
  destroy_capture(sequence->capture);
  yk_plan_release(sequence->plan);
  yk_graph_release(sequence->graph);
  sequence->capture = NULL;
  sequence->plan = NULL;
  sequence->graph = NULL;
  sequence->trial = (yk_trial){0};
  sequence->matches = 0;
  sequence->least_matches = YK_LEAST_REPEATED;
  sequence->lap++;
}

void yk_sequence_release(yk_sequence *sequence) {
  if (!sequence || !yk_release(&sequence->refcount))
    return;
  forget(sequence);
  free(sequence);
}

// ---- Finding the period

static const yk_node *node_of(const yk_job *job) {
  static const yk_node marker = {.kind = YK_NODE_HOLD};
  return job->graph->nodes.count ? job->graph->nodes.items : &marker;
}

static uint64_t hash_of(const yk_sequence *sequence, const yk_job *job) {
  const yk_node *node = node_of(job);
  const yk_arg *args = yk_node_args(job->graph, node);
  uint64_t words[8 + 7 * YOKE_MAX_ARGS], *next = words;
  *next++ = (uintptr_t)node->kernel + node->kind;
  for (size_t i = 0; node->kernel && i < 3; i++)
    *next++ = node->range.global[i] + (node->range.local[i] << 44);
  *next++ = node->kernel ? (uint64_t)fmin(node->range.work, 1e18) : 0;
  for (size_t i = 0; i < node->arg_count; i++) {
    if (args[i].kind != YOKE_ARG_BUFFER)
      continue;
    yk_data *data = job->uses[args[i].slot].own;
    uint64_t age = sequence->position - data->in_stream.position;
    bool is_known = data->in_stream.sequence == sequence->serial && age <= YK_LONGEST_PERIOD;
    *next++ = is_known ? (age + 1) * YOKE_MAX_ARGS + data->in_stream.arg : 0;
    *next++ = data->size * 4 + args[i].mode;
    memcpy(next, &args[i].region, sizeof args[i].region);
    next += sizeof args[i].region / sizeof *next;
    data->in_stream.sequence = sequence->serial;
    data->in_stream.position = sequence->position;
    data->in_stream.arg = (uint32_t)i;
  }
  return yk_key_of(words, (size_t)(next - words) * sizeof *words).low;
}

// When a job breaks the period, the next one to try is the distance to its context's last
// occurrence.
static void match(yk_sequence *sequence, uint64_t hash) {
  uint64_t position = sequence->position;
  sequence->context = sequence->context << CONTEXT_SHIFT ^ hash;
  uint64_t *seen = &sequence->positions[sequence->context * 0x9e3779b97f4a7c15u >> 40 & (RING - 1)];
  if (sequence->period && sequence->hashes[(position - sequence->period) % RING] == hash) {
    sequence->matches++;
  } else {
    forget(sequence);
    sequence->period = *seen && position - *seen <= YK_LONGEST_PERIOD ? position - *seen : 0;
  }
  *seen = position;
  sequence->hashes[position % RING] = hash;
}

// ---- Capturing and planning

static void adopt(yk_task *task) {
  capture *self = YK_CONTAINER(task, capture, task);
  yk_sequence *sequence = self->sequence;
  sequence->engine->jobs.planning--;
  sequence->engine->jobs.planning_sequences--;
  sequence->is_planning = false;
  if (self->plan && sequence->position - sequence->matches < self->start) {
    yk_log_write(sequence->engine->machine->log, YOKE_LOG_INFO,
                 "planned a sequence of %zu operations that repeats, on %s", sequence->period,
                 self->plan->is_spread ? "several devices" : "one device");
    capture old = *self;
    self->plan = sequence->plan;
    self->graph = sequence->graph;
    sequence->plan = old.plan;
    sequence->graph = old.graph;
    sequence->start = old.start;
    sequence->passes_of_plan = 0;
    sequence->lap++;
  }
  destroy_capture(self);
  yk_sequence_release(sequence);
}

static void plan_on_worker(yk_task *task) {
  static yk_pass *const no_passes[] = {NULL};
  capture *self = YK_CONTAINER(task, capture, task);
  yk_plan_create(&self->request, no_passes, &self->plan);
  yk_post(self->sequence->engine->loop, task, adopt);
}

static void start_planning(yk_sequence *sequence) {
  yk_engine *engine = sequence->engine;
  capture *self = sequence->capture;
  for (size_t i = 0; i < self->origins.count; i++)
    self->origins.items[i].places = &self->places.items[i];
  self->request = yk_request_for(engine, self->graph, self->origins.count);
  self->request.origins = self->origins.items;
  self->sequence = yk_sequence_retain(sequence);
  sequence->capture = NULL;
  sequence->is_planning = true;
  engine->jobs.planning++;
  engine->jobs.planning_sequences++;
  yk_workers_submit(&engine->background, &self->task, plan_on_worker);
}

// The data is described and not retained, so that a capture never keeps memory from being freed.
static bool find_slot(capture *self, yk_data *data, uint64_t passes, uint32_t *out_slot) {
  if (data->in_stream.capture != self->serial) {
    yk_origin origin = yk_origin_of(data, passes);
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
static bool add_node(capture *self, const yk_job *job, uint64_t passes) {
  yk_graph *graph = self->graph;
  yk_node node = *node_of(job);
  const yk_arg *args = yk_node_args(job->graph, &node);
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
            find_slot(self, job->uses[arg.slot].own, passes, &arg.slot)) &&
           YK_PUSH(graph->args, arg);
  }
  if (!done || (node.kernel && (node.kernel->unbuilt || !YK_PUSH(graph->kernels, node.kernel))))
    return false;
  if (node.kernel)
    yk_kernel_retain(node.kernel);
  return YK_PUSH(graph->nodes, node);
}

// Whatever comes of a capture, the next one waits until the sequence has gone on for as long again.
static void begin_capture(yk_sequence *sequence) {
  size_t periods = YK_MAX(2, (YK_LEAST_REPEATED / 2 + sequence->period - 1) / sequence->period);
  sequence->least_matches = 2 * sequence->matches;
  capture *self = calloc(1, sizeof *self);
  if (self && (self->graph = yk_graph_create())) {
    self->serial = ++latest_serial;
    self->start = sequence->position;
    self->length = periods * sequence->period;
    sequence->capture = self;
  } else {
    free(self);
  }
}

static bool wants_capture(const yk_sequence *sequence) {
  const yk_plan *plan = sequence->plan;
  const yk_engine *engine = sequence->engine;
  if (sequence->capture || sequence->is_planning || !sequence->period)
    return false;
  if (!plan)
    return sequence->matches >= YK_MAX(sequence->least_matches, sequence->period);
  size_t length = sequence->graph->nodes.count;
  if ((sequence->position - sequence->start) % length || !sequence->passes_of_plan)
    return false;
  uint64_t passes = sequence->matches / length;
  return plan->losses != engine->machine->loss_count ||
         yk_plan_is_outdated(plan, engine->costs, passes, sequence->passes_of_plan);
}

static void follow_plan(yk_sequence *sequence, yk_job *job) {
  const yk_plan *plan = sequence->plan;
  size_t length = sequence->graph->nodes.count,
         node = (sequence->position - sequence->start) % length;
  bool keeps_together = sequence->trial.is_together && plan->is_spread;
  job->wanted = (uint8_t)(1 + (keeps_together ? plan->best_device : plan->schedule.device[node]));
  if (node + 1 < length)
    return;
  sequence->passes_of_plan++;
  job->lap = plan->is_spread && yk_trial_applies(&sequence->trial, plan) ? sequence->lap : 0;
}

void yk_sequence_observe(yk_sequence *sequence, yk_job *job) {
  sequence->position++;
  match(sequence, hash_of(sequence, job));
  if (wants_capture(sequence))
    begin_capture(sequence);
  capture *self = sequence->capture;
  if (self && !add_node(self, job, sequence->matches / self->length)) {
    destroy_capture(self);
    sequence->capture = NULL;
  } else if (self && self->graph->nodes.count == self->length) {
    start_planning(sequence);
  }
  if (sequence->plan)
    follow_plan(sequence, job);
}

void yk_sequence_time_pass(yk_sequence *sequence, const yk_job *job) {
  uint64_t now = uv_hrtime();
  if (job->lap == sequence->lap && job->lap == sequence->timed_lap &&
      yk_trial_add(&sequence->trial, yk_seconds(now - sequence->timed_end),
                   sequence->plan->best_seconds)) {
    yk_trial_log(sequence->engine, &sequence->trial, "sequence");
    sequence->lap++;
  }
  sequence->timed_lap = job->lap;
  sequence->timed_end = now;
}
