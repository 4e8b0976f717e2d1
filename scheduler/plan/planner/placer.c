#include "scheduler/plan/planner/placer.h"

#include <math.h>
#include <string.h>

#include "base/tuning.h"

#define NOT_LANDED (-1.0)

// An input of the task being placed.
typedef struct yk_need {
  double made, bytes, size;
  uint64_t holders;
  double *landings; // By memory; NULL for a value with no other reader.
  uint32_t from;
} yk_need;

// What it takes to bring a task's inputs to a device.
typedef struct delivery {
  double ready;       // When the last arrives, if none waits for the bus.
  double traffic;     // The seconds of the crossings that it causes.
  double bytes;       // What it adds to the memory.
  bool waits_for_bus; // Whether `ready` may be too early.
} delivery;

bool yk_placer_init(yk_placer *placer, const yk_survey *survey, yk_scratch *scratch) {
  const yk_problem *problem = survey->problem;
  size_t devices = problem->device_count, shared = survey->shared_count;
  *placer = (yk_placer){
      .survey = survey,
      .placements = yk_scratch_allocate(scratch, problem->task_count, sizeof *placer->placements),
      .timelines = yk_scratch_allocate(scratch, 2 * devices, sizeof *placer->timelines),
      .used_bytes = yk_scratch_allocate(scratch, devices, sizeof *placer->used_bytes),
      .landings = yk_scratch_allocate(scratch, shared * devices, sizeof *placer->landings),
      .last_reader = yk_scratch_allocate(scratch, shared, sizeof *placer->last_reader),
      .needs = yk_scratch_allocate(scratch, survey->most_inputs, sizeof *placer->needs),
      .spare_needs = yk_scratch_allocate(scratch, survey->most_inputs, sizeof *placer->needs),
      .sorter = yk_sorter_create(YK_MAX(problem->task_count, survey->most_inputs), scratch),
  };
  return !scratch->failed;
}

void yk_placer_free(yk_placer *placer) {
  for (size_t i = 0; placer->timelines && i < 2 * (size_t)placer->survey->problem->device_count;
       i++)
    free(placer->timelines[i].gaps.items);
}

static void reset(yk_placer *placer, size_t gap_limit) {
  const yk_survey *survey = placer->survey;
  uint32_t devices = survey->problem->device_count;
  for (uint32_t i = 0; i < devices; i++) {
    yk_timeline_reset(&placer->timelines[i], survey->devices[i].shortest_task, gap_limit);
    yk_timeline_reset(&placer->timelines[devices + i], survey->shortest_transfer, gap_limit);
    placer->timelines[i].end = survey->problem->devices[i].free_from;
    placer->used_bytes[i] = 0;
  }
  size_t landings = (size_t)survey->shared_count * devices;
  for (size_t i = 0; i < landings; i++)
    placer->landings[i] = NOT_LANDED;
  memset(placer->last_reader, 0xff, survey->shared_count * sizeof *placer->last_reader);
  placer->outcome = (yk_outcome){.steps = 16 + 2 * (uint64_t)devices + landings / 4};
}

static void sort_needs(yk_placer *placer) {
  yk_need *needs = placer->needs;
  if (placer->need_count <= YK_FEW_ITEMS) {
    for (size_t i = 1; i < placer->need_count; i++) {
      yk_need need = needs[i];
      size_t place = i;
      for (; place && need.made < needs[place - 1].made; place--)
        needs[place] = needs[place - 1];
      needs[place] = need;
    }
    return;
  }
  for (size_t i = 0; i < placer->need_count; i++)
    placer->sorter.items[i] = (yk_keyed){needs[i].made, (uint32_t)i};
  yk_sorter_sort(&placer->sorter, placer->need_count);
  for (size_t i = 0; i < placer->need_count; i++)
    placer->spare_needs[i] = needs[placer->sorter.items[i].index];
  placer->needs = placer->spare_needs;
  placer->spare_needs = needs;
}

// Fills `needs`, under contention in the order that they are made. Returns the device that made the
// largest, or the first of equals.
static uint32_t gather_needs(yk_placer *placer, uint32_t task) {
  const yk_problem *problem = placer->survey->problem;
  size_t count = 0;
  uint32_t nearest = 0;
  double most_bytes = -1, last_made = 0;
  for (size_t i = problem->first_input[task]; i < problem->first_input[task + 1]; i++) {
    const yk_value *value = &problem->values[problem->inputs[i]];
    uint32_t shared = placer->survey->shared_index[problem->inputs[i]];
    yk_need need = {0,    value->bytes, YK_MAX(value->size, value->bytes), value->holders,
                    NULL, value->source};
    if (shared != YK_NOT_SHARED) {
      if (placer->last_reader[shared] == task)
        continue;
      placer->last_reader[shared] = task;
      need.landings = placer->landings + (size_t)shared * problem->device_count;
    }
    if (value->producer != YK_NO_TASK) {
      need.made = placer->placements[value->producer].end;
      need.from = placer->placements[value->producer].device;
      need.holders = 0;
      nearest = need.bytes > most_bytes ? need.from : nearest;
      most_bytes = YK_MAX(most_bytes, need.bytes);
      last_made = YK_MAX(last_made, need.made);
    }
    placer->needs[count++] = need;
  }
  placer->need_count = count;
  placer->last_made = last_made;
  placer->outcome.steps += YK_STEPS_PER_TASK + count;
  if (problem->contention && count > 1)
    sort_needs(placer);
  return nearest;
}

static inline bool must_cross(const yk_placer *placer, const yk_need *need, uint32_t device) {
  const yk_planner_device *devices = placer->survey->problem->devices;
  uint32_t memory = devices[device].memory;
  return devices[need->from].memory != memory &&
         !(need->holders & placer->survey->devices[device].memory_mates) &&
         !(need->landings && need->landings[memory] >= 0);
}

static inline delivery estimate_delivery(yk_placer *placer, uint32_t task, uint32_t device) {
  const yk_problem *problem = placer->survey->problem;
  uint32_t memory = problem->devices[device].memory;
  uint64_t mates = placer->survey->devices[device].memory_mates;
  double ready = 0, traffic = 0, bytes = 0, held = 0;
  for (const yk_need *need = placer->needs; need < placer->needs + placer->need_count; need++) {
    double landing = need->landings ? need->landings[memory] : NOT_LANDED;
    if (need->holders & mates) {
      held += landing < 0 ? need->size : 0;
      continue;
    }
    yk_link link = yk_link_between(problem, need->from, device);
    double seconds = need->bytes * link.seconds_per_byte;
    // A factor, not a branch: which way it goes cannot be predicted.
    double crosses = (landing < 0) & (problem->devices[need->from].memory != memory);
    double arrival = YK_MAX(need->made + seconds, landing) + link.latency;
    ready = YK_MAX(ready, arrival);
    traffic += link.latency + crosses * seconds;
    bytes += crosses * need->size;
  }
  placer->outcome.steps += YK_STEPS_PER_OFFER + placer->need_count;
  double new_bytes = problem->task_new_bytes ? problem->task_new_bytes[task] : 0;
  return (delivery){ready, traffic, bytes + held + new_bytes, problem->contention && bytes > 0};
}

// Gives each input that must cross the first turn on the bus after it is made, and returns when the
// last of them arrives.
static double queue_transfers(yk_placer *placer, uint32_t device, bool commit) {
  const yk_problem *problem = placer->survey->problem;
  uint32_t memory = problem->devices[device].memory;
  yk_timeline *bus = &placer->timelines[problem->device_count + memory];
  double ready = 0, previous_end = 0;
  for (size_t i = 0; i < placer->need_count; i++) {
    const yk_need *need = &placer->needs[i];
    if (!must_cross(placer, need, device)) {
      // A value that was there from the start takes its room once too.
      if (commit && need->landings && need->holders & placer->survey->devices[device].memory_mates)
        need->landings[memory] = 0;
      continue;
    }
    yk_link link = yk_link_between(problem, need->from, device);
    double seconds = need->bytes * link.seconds_per_byte, landing = need->made + seconds;
    if (problem->contention && seconds > 0) {
      yk_slot slot = yk_timeline_find(bus, YK_MAX(need->made, previous_end), seconds);
      landing = previous_end = slot.start + seconds;
      if (commit && !yk_timeline_reserve(bus, slot, seconds))
        placer->out_of_memory = true;
    }
    if (commit && need->landings)
      need->landings[memory] = landing;
    ready = YK_MAX(ready, landing + link.latency);
  }
  placer->outcome.steps += YK_STEPS_PER_OFFER + 2 * placer->need_count;
  return ready;
}

static bool has_room(const yk_placer *placer, uint32_t device, double bytes) {
  const yk_planner_device *described = &placer->survey->problem->devices[device];
  return bytes == 0 || placer->used_bytes[described->memory] + bytes <= described->capacity;
}

typedef struct offer {
  uint32_t device;
  bool has_room;
  delivery inputs;
} offer;

static inline offer make_offer(yk_placer *placer, uint32_t task, uint32_t device) {
  delivery inputs = estimate_delivery(placer, task, device);
  return (offer){device, has_room(placer, device, inputs.bytes), inputs};
}

// Devices are tried from `first` on, and the first of equals wins.
static offer choose_earliest(yk_placer *placer, uint32_t task, uint32_t first, double locality) {
  uint32_t count = placer->survey->problem->device_count;
  const double *seconds = yk_task_seconds(placer->survey->problem, task);
  offer best = {.device = YK_NO_DEVICE};
  double best_score = INFINITY;
  for (uint32_t i = 0; i < count; i++) {
    uint32_t device = first + i < count ? first + i : first + i - count;
    if (seconds[device] == INFINITY)
      continue;
    // Each estimate of the start is later, and dearer to make, than the one before.
    yk_timeline *timeline = &placer->timelines[device];
    double start = yk_timeline_find(timeline, placer->last_made, seconds[device]).start;
    placer->outcome.steps++;
    if (best.has_room && start + seconds[device] >= best_score)
      continue;
    offer next = make_offer(placer, task, device);
    if (best.has_room && !next.has_room)
      continue;
    if (next.has_room && !best.has_room)
      best_score = INFINITY;
    double rest = seconds[device] + locality * next.inputs.traffic;
    if (start + rest < best_score && next.inputs.ready > start)
      start = yk_timeline_find(timeline, next.inputs.ready, seconds[device]).start;
    if (start + rest < best_score && next.inputs.waits_for_bus) {
      double ready = queue_transfers(placer, device, false);
      if (ready > start)
        start = yk_timeline_find(timeline, ready, seconds[device]).start;
    }
    if (start + rest < best_score || best.device == YK_NO_DEVICE) {
      best = next;
      best_score = start + rest;
    }
  }
  return best;
}

static uint32_t named_device(const yk_placer *placer, const yk_strategy *strategy, uint32_t task,
                             uint32_t turn) {
  const yk_problem *problem = placer->survey->problem;
  for (uint32_t i = 0; strategy->rule == YK_PLACE_ROUND_ROBIN && i < problem->device_count; i++) {
    uint32_t device = (turn % problem->device_count + i) % problem->device_count;
    if (yk_task_seconds(problem, task)[device] != INFINITY)
      return device;
  }
  if (strategy->rule == YK_PLACE_AS_WANTED)
    return strategy->wanted[task];
  return strategy->rule == YK_PLACE_FAVOURITE ? placer->survey->favourite : YK_NO_DEVICE;
}

static void place_task(yk_placer *placer, const yk_strategy *strategy, uint32_t task,
                       uint32_t device) {
  const yk_problem *problem = placer->survey->problem;
  const double *seconds = yk_task_seconds(problem, task);
  uint32_t nearest = gather_needs(placer, task);
  offer chosen = {.has_room = false};
  if (device != YK_NO_DEVICE && seconds[device] != INFINITY)
    chosen = make_offer(placer, task, device);
  if (!chosen.has_room)
    chosen =
        choose_earliest(placer, task, strategy->locality > 0 ? nearest : 0, strategy->locality);
  device = chosen.device;

  double ready = chosen.inputs.ready;
  if (chosen.inputs.bytes > 0 && (problem->contention || placer->survey->shared_count)) {
    double landed = queue_transfers(placer, device, true);
    ready = YK_MAX(ready, landed);
  }
  yk_slot slot = yk_timeline_find(&placer->timelines[device], ready, seconds[device]);
  if (!yk_timeline_reserve(&placer->timelines[device], slot, seconds[device]))
    placer->out_of_memory = true;
  placer->placements[task] = (yk_placement){slot.start, slot.start + seconds[device], device};
  placer->used_bytes[problem->devices[device].memory] += chosen.inputs.bytes;
  placer->outcome.overflows |= !chosen.has_room;
  placer->outcome.traffic += chosen.inputs.traffic;
  placer->outcome.makespan = YK_MAX(placer->outcome.makespan, placer->placements[task].end);
}

// Each stage follows the pointers that the stage before it fetched a few tasks ago. The compiler
// drops a call to a function that only prefetches, so this one must be inlined.
__attribute__((always_inline)) static inline void prefetch_tasks(const yk_placer *placer,
                                                                 const uint32_t *upcoming) {
  const yk_problem *problem = placer->survey->problem;
  const size_t *first = problem->first_input, stage = YK_PREFETCH_STAGE;
  uint32_t task = upcoming[4 * stage];
  __builtin_prefetch(&first[task]);
  __builtin_prefetch(&problem->task_class[task]);
  __builtin_prefetch(&placer->placements[task]);
  if (problem->task_new_bytes)
    __builtin_prefetch(&problem->task_new_bytes[task]);
  task = upcoming[3 * stage];
  __builtin_prefetch(&problem->inputs[first[task]]);
  __builtin_prefetch(yk_task_seconds(problem, task));
  task = upcoming[2 * stage];
  for (size_t i = first[task]; i < YK_MIN(first[task + 1], first[task] + YK_PREFETCH_INPUTS); i++) {
    __builtin_prefetch(&problem->values[problem->inputs[i]]);
    __builtin_prefetch(&placer->survey->shared_index[problem->inputs[i]]);
  }
  task = upcoming[stage];
  for (size_t i = first[task]; i < YK_MIN(first[task + 1], first[task] + YK_PREFETCH_INPUTS); i++) {
    uint32_t producer = problem->values[problem->inputs[i]].producer;
    size_t shared = placer->survey->shared_index[problem->inputs[i]];
    if (producer != YK_NO_TASK)
      __builtin_prefetch(&placer->placements[producer].end);
    if (shared == YK_NOT_SHARED)
      continue;
    __builtin_prefetch(&placer->last_reader[shared]);
    __builtin_prefetch(&placer->landings[shared * problem->device_count]);
    __builtin_prefetch(&placer->landings[(shared + 1) * problem->device_count - 1]);
  }
}

static void collect_steps(yk_placer *placer) {
  for (size_t i = 0; i < 2 * (size_t)placer->survey->problem->device_count; i++) {
    placer->outcome.steps += placer->timelines[i].steps;
    placer->timelines[i].steps = 0;
  }
}

bool yk_placer_run(yk_placer *placer, const yk_strategy *strategy) {
  uint32_t count = placer->survey->problem->task_count, turn = strategy->first_turn, placed = 0;
  reset(placer, strategy->gap_limit);
  for (; placed < count && !placer->out_of_memory; placed++) {
    if (count >= YK_PREFETCH_FROM_TASKS && count - placed > 4 * YK_PREFETCH_STAGE)
      prefetch_tasks(placer, strategy->order + placed);
    uint32_t task = strategy->order[placed];
    place_task(placer, strategy, task, named_device(placer, strategy, task, turn));
    turn = placer->placements[task].device + 1;
    if (placed % 256 == 255) {
      collect_steps(placer);
      if (placer->outcome.steps > strategy->step_limit)
        break;
    }
  }
  collect_steps(placer);
  placer->outcome.complete = placed == count;
  return !placer->out_of_memory;
}
