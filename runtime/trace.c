#include "runtime/trace.h"

#include "base/tuning.h"
#include "runtime/single.h"

enum {
  TRACE_BITS = 5
};

typedef struct trace {
  yk_coalescence launches;
  YK_ARRAY(uint64_t) ids; // Of the data, by slot. They are not retained.
  unsigned uses_left;
  unsigned pause, next_pause; // In segments, before another is recorded here.
} trace;

struct yk_tracer {
  yk_engine *engine;
  trace traces[1 << TRACE_BITS]; // By the hash of their first launch.

  // The segment.
  trace *trace;
  uint64_t first_hash;
  size_t length, period; // The second is 0 until the first launch has come again.
  size_t held_count;
  bool is_recorded;
  yk_job *job; // The one that its launches are joining, or NULL.
};

yk_tracer *yk_tracer_create(yk_engine *engine) {
  yk_tracer *self = calloc(1, sizeof *self);
  if (self)
    self->engine = engine;
  return self;
}

static void forget(trace *own) {
  yk_graph_release(own->launches.declared);
  yk_graph_release(own->launches.narrowed);
  own->launches = (yk_coalescence){0};
  own->ids.count = 0;
}

void yk_tracer_destroy(yk_tracer *self) {
  if (!self)
    return;
  yk_job_release(self->job);
  for (trace *own = self->traces; own < self->traces + YK_COUNT(self->traces); own++) {
    forget(own);
    free(own->ids.items);
  }
  free(self);
}

// ---- Recording

static bool find_slot(trace *own, const yk_data *data, uint32_t *out_slot) {
  for (*out_slot = 0; *out_slot < own->ids.count; ++*out_slot)
    if (own->ids.items[*out_slot] == data->id)
      return true;
  return YK_PUSH(own->ids, data->id);
}

static bool record(trace *own, const yk_draft *draft, const yk_sending *sent) {
  yk_coalescence *all = &own->launches;
  if (!all->declared)
    *all = (yk_coalescence){yk_graph_create(), yk_graph_create(), 0, sent->able, sent->device};
  if (!all->declared || !all->narrowed || all->able != sent->able || all->device != sent->device)
    return false;
  uint32_t slots[YOKE_MAX_ARGS];
  for (size_t i = 0; i < draft->node.arg_count; i++)
    if (draft->args[i].data &&
        !find_slot(own, draft->args[i].data, &slots[sent->declared->args.items[i].slot]))
      return false;
  all->slot_count = own->ids.count;
  size_t start = all->declared->bytes.count;
  return yk_graph_append(all->narrowed, sent->narrowed, slots, start) &&
         yk_graph_append(all->declared, sent->declared, slots, start) &&
         YK_APPEND(all->declared->bytes, sent->declared->bytes.items, sent->declared->bytes.count);
}

// ---- Replaying

// Lists the data and the values that the engine is to be given.
static bool matches(const trace *own, size_t index, const yk_draft *draft, const void **out_given) {
  const yk_graph *graph = own->launches.declared;
  const yk_node *node = &graph->nodes.items[index];
  if (node->kernel != yk_draft_kernel(draft) || !yk_launches_are_alike(node, &draft->node))
    return false;
  const yk_arg *args = yk_node_args(graph, node);
  for (size_t i = 0; i < node->arg_count; i++) {
    const yk_draft_arg *given = &draft->args[i];
    if (!yk_args_are_alike(&args[i], &given->arg) ||
        (given->data && given->data->id != own->ids.items[args[i].slot]) ||
        (args[i].kind == YOKE_ARG_VALUE &&
         !yk_kernel_touches_alike(node->kernel, i, graph->bytes.items + args[i].start, given->value,
                                  args[i].size)))
      return false;
    out_given[i] = given->data ? given->data : given->value;
  }
  return true;
}

// ---- Segments

void yk_tracer_end_segment(yk_tracer *self) {
  trace *own = self->trace;
  if (self->is_recorded && self->length > 1 && 2 * self->held_count >= self->length)
    own->uses_left = YK_TRACE_USES;
  else if (self->is_recorded)
    forget(own);
  // A launch that nothing joined, or that had to be sent for, was only delayed.
  if (self->job && (self->length < 2 || !yk_job_is_open(self->job)))
    own->uses_left = 0;
  yk_job_release(self->job);
  self->job = NULL;
  self->trace = NULL;
  self->is_recorded = false;
}

static uint64_t hash_of(const yk_draft *draft) {
  uint64_t hash = (uintptr_t)draft->node.kernel + draft->node.range.global[0];
  for (const yk_draft_arg *own = draft->args; own < draft->args + draft->node.arg_count; own++)
    hash = hash * 31 + (own->data ? own->data->id + own->arg.region.offset : 0);
  return hash * 0x9e3779b97f4a7c15u;
}

static void begin_segment(yk_tracer *self, const yk_draft *draft, yk_job *marker,
                          const void **out_given) {
  self->first_hash = hash_of(draft);
  trace *own = self->trace = &self->traces[self->first_hash >> (64 - TRACE_BITS)];
  self->length = self->period = self->held_count = 0;
  if (own->uses_left) {
    own->uses_left--;
    if (matches(own, 0, draft, out_given))
      self->job = yk_job_create_coalesced(self->engine, &own->launches, marker);
  } else if (own->pause) {
    own->pause--;
  } else {
    forget(own);
    self->is_recorded = true;
    own->pause = own->next_pause;
    own->next_pause = YK_MIN(2 * own->next_pause + 1, YK_TRACE_USES);
  }
}

// A segment has whole periods if it can, so that the next begins as it did.
static bool is_full(yk_tracer *self, const yk_draft *draft) {
  if (self->length == YK_COALESCED_NODES)
    return true;
  if (hash_of(draft) != self->first_hash)
    return false;
  self->period = self->period ? self->period : self->length;
  return self->length + self->period > YK_COALESCED_NODES;
}

static bool join(yk_tracer *self, const void *const *given, yk_job **out_job) {
  trace *own = self->trace;
  if (!yk_job_join(self->job, given)) { // The rest of the segment goes alone.
    own->uses_left = self->length ? 0 : own->uses_left;
    yk_job_release(self->job);
    self->job = NULL;
    return false;
  }
  if (++self->length == own->launches.declared->nodes.count) {
    own->pause = own->next_pause = 0;
    *out_job = self->job;
    self->job = NULL;
    self->trace = NULL;
  }
  return true;
}

static void note_sending(yk_tracer *self, const yk_draft *draft, const yk_sending *sent) {
  if (!sent->declared) {
    yk_tracer_end_segment(self);
    return;
  }
  self->length++;
  self->held_count += sent->is_held_back;
  if (self->is_recorded && !record(self->trace, draft, sent)) {
    forget(self->trace);
    self->is_recorded = false;
  }
  yk_graph_release(sent->declared);
  yk_graph_release(sent->narrowed);
}

yoke_status yk_tracer_submit(yk_tracer *self, const yk_draft *draft, yk_job *marker,
                             yk_job **out_job) {
  const void *given[YOKE_MAX_ARGS];
  *out_job = NULL;
  YK_TRY(yk_draft_check_data(draft));
  if (self->job ? !matches(self->trace, self->length, draft, given)
                : self->trace && is_full(self, draft))
    yk_tracer_end_segment(self);
  if (!self->trace)
    begin_segment(self, draft, marker, given);
  if (self->job && join(self, given, out_job))
    return YOKE_OK;
  YK_TRY(yk_single_job(self->engine, draft, marker, false, out_job));
  yk_sending sent = yk_job_submit_launch(*out_job);
  note_sending(self, draft, &sent);
  return YOKE_OK;
}
