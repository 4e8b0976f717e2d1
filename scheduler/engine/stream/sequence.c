#include "scheduler/engine/state/planning.h"
#include "scheduler/engine/stream/capture.h"
#include "scheduler/engine/stream/period.h"
#include "scheduler/engine/stream/stream.h"

// A plan in the making: first captured, and then at a worker.
typedef struct next_plan {
  yk_task task;
  yk_sequence *sequence;
  uint64_t start;
  size_t length;
  yk_capture capture;
  yk_plan_request request;
  yk_plan *plan;
} next_plan;

struct yk_sequence {
  yk_refcount refcount;
  yk_engine *engine;
  yk_period period;
  uint64_t least_matches;
  uint32_t epoch;
  next_plan *next; // Being captured.
  bool is_planning;

  // The plan's nodes are the jobs from `start` on, again and again.
  yk_graph *graph;
  yk_plan *plan;
  uint64_t start, iterations_of_plan;
  yk_trial trial;
  uint32_t timed_epoch;
  uint64_t timed_end;
};

static _Atomic uint64_t latest_serial;

yk_sequence *yk_sequence_create(yk_engine *engine) {
  yk_sequence *sequence = calloc(1, sizeof *sequence);
  if (sequence) {
    sequence->engine = engine;
    sequence->period.serial = ++latest_serial;
  }
  return sequence;
}

yk_sequence *yk_sequence_retain(yk_sequence *sequence) {
  yk_retain(&sequence->refcount);
  return sequence;
}

static void destroy_next(next_plan *self) {
  if (!self)
    return;
  yk_capture_destroy(&self->capture);
  yk_plan_release(self->plan);
  free(self);
}

static void forget(yk_sequence *sequence) {
  destroy_next(sequence->next);
  yk_plan_release(sequence->plan);
  yk_graph_release(sequence->graph);
  sequence->next = NULL;
  sequence->plan = NULL;
  sequence->graph = NULL;
  sequence->trial = (yk_trial){0};
  sequence->least_matches = YK_LEAST_REPEATED;
  sequence->epoch++;
}

void yk_sequence_release(yk_sequence *sequence) {
  if (!sequence || !yk_release(&sequence->refcount))
    return;
  forget(sequence);
  free(sequence);
}

static void adopt(yk_task *task) {
  next_plan *self = YK_CONTAINER(task, next_plan, task);
  yk_sequence *sequence = self->sequence;
  sequence->engine->jobs.planning--;
  sequence->engine->jobs.planning_sequences--;
  sequence->is_planning = false;
  if (self->plan && sequence->period.position - sequence->period.matches < self->start) {
    yk_log_write(sequence->engine->machine->log, YOKE_LOG_INFO,
                 "planned a sequence of %zu operations that repeats, on %s",
                 sequence->period.length, self->plan->is_spread ? "several devices" : "one device");
    next_plan old = *self;
    self->plan = sequence->plan;
    self->capture.graph = sequence->graph;
    sequence->plan = old.plan;
    sequence->graph = old.capture.graph;
    sequence->start = old.start;
    sequence->iterations_of_plan = 0;
    sequence->epoch++;
  }
  destroy_next(self);
  yk_sequence_release(sequence);
}

static void plan_on_worker(yk_task *task) {
  static yk_pass *const no_passes[] = {NULL};
  next_plan *self = YK_CONTAINER(task, next_plan, task);
  yk_plan_create(&self->request, no_passes, &self->plan);
  yk_post(self->sequence->engine->loop, task, adopt);
}

static void start_planning(yk_sequence *sequence) {
  yk_engine *engine = sequence->engine;
  next_plan *self = sequence->next;
  self->request = yk_capture_request(&self->capture, engine);
  self->sequence = yk_sequence_retain(sequence);
  sequence->next = NULL;
  sequence->is_planning = true;
  engine->jobs.planning++;
  engine->jobs.planning_sequences++;
  yk_workers_submit(&engine->background, &self->task, plan_on_worker);
}

// Whatever comes of a capture, the next one waits until the sequence has gone on for as long again.
static void begin_capture(yk_sequence *sequence) {
  size_t periods =
      YK_MAX(2, (YK_LEAST_REPEATED / 2 + sequence->period.length - 1) / sequence->period.length);
  sequence->least_matches = 2 * sequence->period.matches;
  next_plan *self = calloc(1, sizeof *self);
  if (self && (self->capture.graph = yk_graph_create())) {
    self->capture.serial = ++latest_serial;
    self->start = sequence->period.position;
    self->length = periods * sequence->period.length;
    sequence->next = self;
  } else {
    free(self);
  }
}

static bool wants_capture(const yk_sequence *sequence) {
  const yk_plan *plan = sequence->plan;
  const yk_engine *engine = sequence->engine;
  if (sequence->next || sequence->is_planning || !sequence->period.length)
    return false;
  if (!plan)
    return sequence->period.matches >= YK_MAX(sequence->least_matches, sequence->period.length);
  size_t length = sequence->graph->nodes.count;
  if ((sequence->period.position - sequence->start) % length || !sequence->iterations_of_plan)
    return false;
  uint64_t iterations = sequence->period.matches / length;
  return plan->losses != engine->machine->loss_count ||
         yk_plan_is_outdated(plan, engine->costs, iterations, sequence->iterations_of_plan);
}

static void follow_plan(yk_sequence *sequence, yk_job *job) {
  const yk_plan *plan = sequence->plan;
  size_t length = sequence->graph->nodes.count,
         node = (sequence->period.position - sequence->start) % length;
  bool keeps_together = sequence->trial.is_together && plan->is_spread;
  job->wanted = (uint8_t)(1 + (keeps_together ? plan->best_device : plan->schedule.device[node]));
  if (node + 1 < length)
    return;
  sequence->iterations_of_plan++;
  job->epoch = keeps_together || (plan->is_spread && yk_plan_has_rival(plan)) ? sequence->epoch : 0;
}

static void observe_node(yk_sequence *sequence, yk_job *job, const yk_node *node) {
  if (!yk_period_add(&sequence->period, job, node))
    forget(sequence);
  if (wants_capture(sequence))
    begin_capture(sequence);
  next_plan *self = sequence->next;
  if (self && !yk_capture_add(&self->capture, job, node, sequence->period.matches / self->length)) {
    destroy_next(self);
    sequence->next = NULL;
  } else if (self && self->capture.graph->nodes.count == self->length) {
    start_planning(sequence);
  }
  if (sequence->plan)
    follow_plan(sequence, job);
}

// A marker counts as a hold of nothing.
void yk_sequence_observe(yk_sequence *sequence, yk_job *job) {
  if (job->kind == YK_JOB_MARKER)
    observe_node(sequence, job, &(yk_node){.kind = YK_NODE_HOLD});
  YK_EACH (node, job->source->nodes)
    observe_node(sequence, job, node);
}

bool yk_sequence_is_spread(const yk_sequence *sequence) {
  return sequence->plan && sequence->plan->is_spread;
}

void yk_sequence_time_iteration(yk_sequence *sequence, const yk_job *job) {
  uint64_t now = uv_hrtime();
  if (job->epoch == sequence->epoch && job->epoch == sequence->timed_epoch &&
      yk_trial_add(&sequence->trial, yk_seconds(now - sequence->timed_end),
                   sequence->plan->best_seconds)) {
    yk_trial_log(sequence->engine, &sequence->trial, "sequence");
    sequence->epoch++;
  }
  sequence->timed_epoch = job->epoch;
  sequence->timed_end = now;
}
