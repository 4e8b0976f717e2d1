#include "scheduler/engine/fusion/fuser.h"

#include "devices/quirks.h"
#include "scheduler/engine/fusion/candidate.h"

#include <math.h>

// The start of a group that has had a kernel.
typedef struct prefix {
  const yk_fusion *fusion;
  int patience;  // Waiting for more is worth it unless this is negative.
  bool is_whole; // It is all of the group, and waits only for its last temporaries to be released.
} prefix;

struct yk_fuser {
  yk_engine *engine;
  yk_device_state *state;
  bool is_cpu;
  size_t least_coarse_items;
  yk_library library;
  yk_table prefixes;
  bool follows_launch;     // No wait has come since the last one.
  double adjacent_seconds; // Of the launches that did.
  size_t fruitless;        // Launches that have been looked at since the last that had a kernel.
  double rest_end;         // No launch is looked at until `adjacent_seconds` has reached this.
  yk_batch scratch;

  // The latest launches.
  bool is_in_batch; // All their commands are, from `start` to `end`.
  bool has_known_start;
  size_t start, end;
  uint64_t last_addition;
  double seconds, saving;
  prefix *prefix;
  yk_operation *operations[YK_MOST_MEMBERS]; // They may have retired, unless they are in the batch.
  yk_fusable group;
};

// llvmpipe limits the iterations of all a kernel's loops together. A timeout is for one launch.
yoke_status yk_fusers_start(yk_engine *engine) {
  const yoke_runtime_options *options = engine->options;
  for (size_t i = 0; options->fusion != YOKE_FUSION_OFF && engine->compiler->analyser.path &&
                     !(options->device_timeout > 0) && i < engine->machine->count;
       i++) {
    const yk_device *device = engine->machine->contexts[i]->device;
    if (yk_quirks_wrong_results(device->name, device->driver))
      continue;
    yk_fuser *self = engine->devices[i].fuser = calloc(1, sizeof *self);
    if (!self)
      return YK_OUT_OF_MEMORY();
    self->engine = engine;
    self->state = &engine->devices[i];
    self->is_cpu = device->capabilities & YOKE_DEVICE_CPU;
    self->rest_end = YK_SAVING_WORTH_AN_ANALYSIS;
    self->least_coarse_items = options->fusion == YOKE_FUSION_FORCE ? 0
                               : self->is_cpu                       ? SIZE_MAX
                                                                    : YK_LEAST_COARSE_ITEMS;
    self->library =
        (yk_library){engine->compiler, i, .is_forced = options->fusion == YOKE_FUSION_FORCE};
  }
  return YOKE_OK;
}

void yk_fusers_stop(yk_engine *engine) {
  for (size_t i = 0; i < engine->machine->count; i++) {
    yk_fuser *self = engine->devices[i].fuser;
    if (!self)
      continue;
    yk_workers_drain(&engine->compiler->builders, YK_NEVER);
    yk_library_destroy(&self->library);
    yk_table_clear_records(&self->prefixes, NULL);
    free(self->scratch.items);
    free(self);
    engine->devices[i].fuser = NULL;
  }
}

static size_t count_of(const yk_fuser *self) {
  return self->group.form.member_count;
}

static bool has_kernel(const yk_fuser *self) {
  return count_of(self) > 1 ||
         (count_of(self) && self->is_cpu && self->group.form.steps->is_regridded);
}

// ---- Replacing the commands

static yk_data *data_of(const yk_fuser *self, size_t variable) {
  return (yk_data *)self->group.shared[self->group.variables[variable]].data;
}

static bool is_member(const yk_fuser *self, const yk_operation *operation) {
  return operation->device == (*self->operations)->device && operation->queue == YK_QUEUE_COMPUTE &&
         operation->sequence - (*self->operations)->sequence < count_of(self);
}

static bool leaves_alone(yk_operation *operation, const yk_access *access) {
  return access->data->writer != operation;
}

// Nothing will read a temporary if its run has issued no other reader, or a buffer that only these
// operations of a stream still hold.
static bool is_dead(const yk_fuser *self, yk_data *data) {
  size_t holders = 0;
  for (size_t i = 0; i < count_of(self); i++) {
    const yk_operation *own = self->operations[i];
    const yk_job *job = own->job;
    bool holds = job->source->is_of_stream && job->graph->nodes.count == 1;
    for (size_t slot = 0; holds && slot < job->use_count; slot++)
      holders += job->uses[slot].own == data;
    if (data->is_temporary && job->cursor < job->graph->nodes.count)
      return false;
    YK_EACH (edge, own->successors) {
      data->writer = edge->operation;
      if (!is_member(self, edge->operation) &&
          (edge->operation->is_join ||
           !yk_operation_each_access(edge->operation, YK_READS, leaves_alone)))
        return false;
    }
  }
  return data->is_temporary || (!data->is_wrapped && holders == data->refcount.others + 1);
}

static yk_command merge_commands(const yk_fuser *self, const yk_fusion *fusion) {
  const yk_command *own = (const yk_command *)(self->state->batch.items + self->start);
  yk_command all = *own;
  for (size_t i = 1; i < count_of(self); i++) {
    own = yk_command_next(own);
    all.wants_times |= own->wants_times;
    all.is_long |= own->is_long;
    all.follows_run |= own->follows_run;
    all.is_awaited |= own->is_awaited;
    for (int queue = 0; queue < YK_QUEUE_COUNT; queue++)
      all.after[queue] = YK_MAX(all.after[queue], own->after[queue]);
  }
  all.count = (uint8_t)count_of(self);
  all.wants_times |= fusion->launches <= YK_FUSION_SAMPLES || fusion->slower_samples;
  all.seconds = (float)(self->seconds * fusion->ratio);
  all.launch.function = fusion->function;
  all.launch.geometry = yk_fusable_geometry(&self->group);
  return all;
}

static void remark(const yk_fuser *self) {
  YK_SCOPED_FREE yk_text text = {0};
  yk_text_add(&text, "fused:");
  for (size_t i = 0; i < count_of(self); i++)
    yk_text_add(&text, "%s %s", i ? "," : "", yk_operation_node(self->operations[i])->kernel->name);
  for (size_t i = 0; i < self->group.form.variable_count; i++)
    if (self->group.shared[self->group.variables[i]].written.rows &&
        !self->group.form.variables[i].is_stored)
      yk_text_add(&text, "\nnot stored: %s", data_of(self, i)->name);
  if (self->group.form.is_coarse)
    yk_text_add(&text, "\ncoarsened: %d work-groups in each", YK_COARSENING);
  yk_counters_remark(self->engine->counters, yk_operation_node(*self->operations)->kernel->label,
                     yk_text_string(&text));
}

static void replace_commands(yk_fuser *self, yk_fusion *fusion) {
  yk_device_state *state = self->state;
  yk_batch *batch = &state->batch, *scratch = &self->scratch;
  const yk_fusable *group = &self->group;
  yk_command command = merge_commands(self, fusion);
  scratch->count = 0;
  if (!YK_APPEND(*scratch, &command, sizeof command) ||
      !yk_fusable_bind(group, (const yk_command *)(batch->items + self->start), scratch) ||
      !YK_RESERVE(*batch, batch->count + scratch->count))
    return;
  ((yk_command *)scratch->items)->bytes = (uint32_t)scratch->count;
  memmove(batch->items + self->start + scratch->count, batch->items + self->end,
          batch->count - self->end);
  memcpy(batch->items + self->start, scratch->items, scratch->count);
  batch->count += scratch->count - (self->end - self->start);
  state->batch_count -= count_of(self) - 1;
  state->held_count = YK_MIN(state->held_count, state->batch_count - 1);
  state->batch_may_block |= fusion->launches++ < 2;
  for (size_t i = 0; i < count_of(self); i++) {
    self->operations[i]->fusion = fusion;
    self->operations[i]->unfused_seconds = self->operations[i]->seconds;
    self->operations[i]->seconds *= fusion->ratio;
  }
  if (self->engine->inference.remark)
    remark(self);
}

// ---- Groups

static void learn_prefixes(yk_fuser *self, const yk_fusion *fusion, bool has_dead_stores) {
  for (size_t i = 0; i + !has_dead_stores < count_of(self); i++) {
    prefix *own = yk_table_record(&self->prefixes, self->group.keys[i], sizeof *own);
    if (own) {
      own->is_whole = i + 1 == count_of(self) && (own->is_whole || !own->fusion);
      own->fusion = fusion;
    }
  }
}

// Returns whether there were any. A masked store would not do, since on a CPU it is slow if its
// page has never been touched.
static bool drop_dead_stores(yk_fuser *self) {
  yk_fused_form *form = &self->group.form;
  bool has_dropped = false;
  for (size_t i = 0; self->is_in_batch && i < form->variable_count; i++)
    if (form->variables[i].is_stored && is_dead(self, data_of(self, i))) {
      form->variables[i].is_stored = false;
      has_dropped = true;
    }
  return has_dropped;
}

// Fuses the launches so far if they can be. The kernel that stores all serves until there is a
// leaner one.
static void settle(yk_fuser *self, bool is_complete) {
  yk_library *library = &self->library;
  self->fruitless = 0;
  yk_fusable_settle(&self->group, self->least_coarse_items);
  yk_key key = yk_fusable_key(&self->group);
  yk_fusion *full = yk_library_find(library, key), *fusion = full;
  bool has_dead_stores = drop_dead_stores(self);
  if (has_dead_stores || !full) {
    key = has_dead_stores ? yk_fusable_key(&self->group) : key;
    if (is_complete || full)
      yk_library_want(library, &self->group, key, self->saving);
    if (!(fusion = yk_library_find(library, key)) && (fusion = full))
      yk_fusable_settle(&self->group, self->least_coarse_items);
  }
  if (fusion && (!self->is_in_batch || !fusion->launches))
    learn_prefixes(self, fusion, has_dead_stores);
  if (fusion && self->is_in_batch) {
    replace_commands(self, fusion);
    self->is_in_batch = false;
  }
}

static void reward_patience(const yk_fuser *self) {
  if (self->prefix && self->engine->now - self->last_addition < YK_FUSION_PATIENCE)
    self->prefix->patience = YK_MIN(self->prefix->patience + 1, 2 * YK_COST_OF_A_DELAY);
}

static void close_group(yk_fuser *self) {
  if (self->prefix && self->prefix->is_whole)
    reward_patience(self);
  if (has_kernel(self))
    settle(self, true);
  yk_fuser_reset(self);
}

void yk_fuser_reset(yk_fuser *self) {
  if (!self)
    return;
  yk_fusable_clear(&self->group);
  self->is_in_batch = false;
  self->prefix = NULL;
}

static prefix *find_prefix(const yk_fuser *self, yk_key key) {
  prefix *own = yk_table_pointer(&self->prefixes, key);
  return own && own->fusion->state == YK_FUSION_READY ? own : NULL;
}

// A sequence should be divided at the same places each time round, so that few kernels serve it.
static bool starts_group(const yk_fuser *self, const yk_joiner *joiner) {
  if (self->prefix && !self->prefix->is_whole)
    return false;
  yk_key key = yk_fusable_first_key(joiner);
  return (count_of(self) >= YK_USUAL_MEMBERS && memcmp(&key, self->group.keys, sizeof key) == 0) ||
         (!self->has_known_start && find_prefix(self, key));
}

// Long launches gain only by the data that they share, as one of the same size may with the next.
static bool extend(yk_fuser *self, const yk_joiner *joiner, const yk_operation *operation) {
  yk_engine *engine = self->engine;
  double seconds = operation->seconds;
  size_t common = yk_fusable_common_bytes(&self->group, joiner);
  bool gains = self->library.is_forced ||
               ((common || joiner->geometry.global[0] == self->group.geometry.global[0] ||
                 self->seconds + seconds < YK_LONG_SECONDS * (double)count_of(self)) &&
                (self->is_cpu || self->seconds + seconds < YK_LONGEST_FUSION_SECONDS));
  if (!gains || starts_group(self, joiner) ||
      !yk_fusable_add(&self->group, joiner, engine->machine->contexts[operation->device]->device))
    return false;
  self->saving +=
      yk_cost_of_launch(engine->costs, (size_t)operation->device) +
      fmin(seconds / 2, YK_KERNEL_START_SECONDS + (double)common * YK_GUESSED_SECONDS_PER_BYTE);
  reward_patience(self);
  return true;
}

static bool is_worth_reading(yk_fuser *self, const yk_operation *operation) {
  if (self->follows_launch)
    self->adjacent_seconds +=
        yk_cost_of_launch(self->engine->costs, (size_t)operation->device) + operation->seconds / 2;
  self->follows_launch = true;
  if (self->library.is_forced)
    return true;
  const yk_node *node = yk_operation_node(operation);
  if (self->adjacent_seconds <= self->rest_end ||
      !yk_cost_estimate(node->kernel->costs, (size_t)operation->device, node->range.work)
           ->is_settled)
    return false;
  // Launches that wait for their analysis will soon have it.
  if (node->kernel->is_analysed && ++self->fruitless % YK_FRUITLESS_LAUNCHES == 0)
    self->rest_end = self->adjacent_seconds + YK_FUSION_REST_SECONDS;
  return true;
}

void yk_fuser_add(yk_fuser *self, yk_operation *operation, yk_command *command) {
  if (!self)
    return;
  yk_joiner joiner;
  yk_batch *batch = &self->state->batch;
  size_t bytes = command->bytes;
  bool can_join = command->is_launch && is_worth_reading(self, operation) &&
                  yk_candidate_find(&self->library, operation, command, &self->group, &joiner);
  if (!can_join || !count_of(self) || !extend(self, &joiner, operation)) {
    if (count_of(self))
      close_group(self);
    joiner.launch.command = (const yk_command *)(batch->items + batch->count - bytes);
    if (!can_join || !yk_fusable_add(&self->group, &joiner,
                                     self->engine->machine->contexts[operation->device]->device))
      return;
    self->is_in_batch = true;
    self->start = batch->count - bytes;
    self->seconds = self->saving = 0;
  }
  size_t index = count_of(self) - 1;
  self->operations[index] = operation;
  self->seconds += operation->seconds;
  self->saving += self->is_cpu && joiner.is_regridded ? operation->seconds / 2 : 0;
  self->end = batch->count;
  self->last_addition = operation->job->is_coalesced ? operation->job->opened : self->engine->now;
  self->prefix = find_prefix(self, self->group.keys[index]);
  self->has_known_start = index ? self->has_known_start : self->prefix != NULL;
  // What waits for it elsewhere is not to wait for the launches after it too.
  if (operation->is_watched)
    close_group(self);
}

bool yk_fuser_expects_more(const yk_fuser *self) {
  return self && self->is_in_batch &&
         (self->library.is_forced || (self->prefix && self->prefix->patience >= 0));
}

bool yk_fuser_end_turn(yk_fuser *self, bool is_urgent) {
  if (!self)
    return false;
  const yk_engine *engine = self->engine;
  bool is_coming = engine->jobs.runnable.first,
       is_late = engine->now - self->last_addition > YK_FUSION_PATIENCE;
  if (yk_fuser_expects_more(self) &&
      (is_coming || (!is_urgent && !is_late && !self->state->clocked)))
    return true;
  if (yk_fuser_expects_more(self) && self->prefix && !is_urgent)
    self->prefix->patience -= YK_COST_OF_A_DELAY;
  if (is_urgent && !is_coming && !self->state->queues[YK_QUEUE_COMPUTE].ready.count) {
    self->follows_launch = false;
    if (count_of(self))
      close_group(self);
  } else if (self->is_in_batch && has_kernel(self) && self->has_known_start) {
    settle(self, false);
  }
  return false;
}

void yk_fuser_note_sent(yk_fuser *self) {
  if (self)
    self->is_in_batch = false;
}

void yk_fuser_learn(yk_operation *const *operations, size_t count, bool is_exact) {
  yk_operation *last = operations[count - 1];
  yk_times times = last->times;
  double seconds = last->seconds, all = 0, before = 0;
  for (size_t i = 0; i < count; i++)
    all += operations[i]->unfused_seconds;
  if (is_exact)
    yk_fusion_learn(last->fusion, seconds, all,
                    (double)(count - 1) *
                        yk_cost_of_launch(last->job->engine->costs, (size_t)last->device));
  double length = (double)(times.ended - times.started);
  for (size_t i = 0; is_exact && all > 0 && i < count; i++) {
    yk_operation *own = operations[i];
    own->times = times;
    own->times.started += (uint64_t)(length * before / all);
    own->times.ended = times.started + (uint64_t)(length * (before += own->unfused_seconds) / all);
    own->seconds = seconds * own->unfused_seconds / all;
    own->is_timed = true;
  }
}
