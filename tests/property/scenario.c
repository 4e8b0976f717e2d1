#include "tests/property/scenario.h"

#include "tests/property/record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

extern const char mix_source[], sliced_source[];

#define TRY(call)                                                                                  \
  do {                                                                                             \
    yoke_status tried = (call);                                                                    \
    if (tried != YOKE_OK)                                                                          \
      return tried;                                                                                \
  } while (0)

enum {
  GRAPHS = 2,
  MOST_STEPS = 40,
  ACTIONS = 32,
  STREAMED_STEPS = 8,
  MISALIGNMENT = 3
};

typedef struct program {
  yoke_graph *graph;
  size_t step_count;
  step steps[MOST_STEPS];
} program;

typedef struct scenario {
  const scenario_kernels *kernels;
  scenario_cuts *cuts;
  model model;
  yoke_buffer *buffers[MODEL_BUFFERS];
  unsigned char *wrapped[MODEL_BUFFERS]; // NULL where yoke allocates.
  program programs[GRAPHS];
  yoke_stream *stream;
  size_t run_count;
  yoke_run *runs[ACTIONS];
} scenario;

yoke_status scenario_open(const yoke_runtime_options *options, bool splits,
                          scenario_kernels *out_kernels) {
  static const char *const names[] = {"mix_serial", "mix_grid", "mix_local", "mix_sliced",
                                      "multiply"};
  *out_kernels = (scenario_kernels){0};
  TRY(yoke_runtime_create(options, &out_kernels->runtime));
  for (size_t i = 0; i < (splits ? SCENARIO_KERNELS : (size_t)STEP_SPLIT); i++) {
    TRY(yoke_kernel_create(out_kernels->runtime, i < STEP_SPLIT ? mix_source : sliced_source,
                           names[i], NULL, &out_kernels->mixers[i]));
    for (size_t device = 0; device < yoke_runtime_device_count(out_kernels->runtime); device++)
      TRY(yoke_kernel_query(out_kernels->mixers[i], device, &(yoke_kernel_info){0}));
  }
  return YOKE_OK;
}

void scenario_close(scenario_kernels *kernels) {
  yoke_runtime_release(kernels->runtime);
  for (size_t i = 0; i < SCENARIO_KERNELS; i++)
    yoke_kernel_release(kernels->mixers[i]);
}

uint64_t scenario_least_nodes(const scenario_kernels *kernels) {
  yoke_profile *profile;
  uint64_t least = yoke_runtime_profile(kernels->runtime, &profile) == YOKE_OK ? UINT64_MAX : 0;
  for (size_t i = 0; i < yoke_profile_device_count(profile); i++) {
    yoke_device_totals totals = {0};
    yoke_profile_device(profile, i, &totals);
    yoke_device_info info = {0};
    yoke_runtime_device(kernels->runtime, i, &info);
    if (totals.peak_bytes > info.memory_bytes || totals.largest_allocation > info.allocation_bytes)
      least = 0;
    least = totals.nodes < least ? totals.nodes : least;
  }
  yoke_profile_release(profile);
  return least;
}

static void add_step(scenario *self, program *own) {
  model *random = &self->model;
  if (own->step_count == MOST_STEPS)
    return;
  yoke_node node = (yoke_node)own->step_count++;
  own->steps[node] = model_step(random, own->steps, node);
  record_step((recorder){self->kernels, self->buffers, own->graph, NULL}, &own->steps[node]);
  if (own->steps[node].kind != STEP_HOST && model_below(random, 5) == 0)
    yoke_node_pin(own->graph, node,
                  model_below(random, yoke_runtime_device_count(self->kernels->runtime)));
  if (node && model_below(random, 10) == 0)
    yoke_node_after(own->graph, node, (yoke_node)model_below(random, node));
}

static void change_value(scenario *self, program *own) {
  yoke_node node = (yoke_node)model_below(&self->model, own->step_count);
  step *changed = &own->steps[node];
  unsigned char pattern[MODEL_PATTERN_BYTES];
  changed->salt = (unsigned)model_below(&self->model, 1 << 20);
  step_pattern(changed, pattern);
  if (changed->kind == STEP_FILL)
    yoke_node_set_arg(own->graph, node, 1, yoke_value(pattern, changed->pattern_size));
  else if (changed->kind != STEP_COPY)
    yoke_node_set_arg(own->graph, node, 3, yoke_value(&changed->salt, sizeof changed->salt));
}

static void change_input(scenario *self, program *own) {
  yoke_node node = (yoke_node)model_below(&self->model, own->step_count);
  step changed = own->steps[node];
  changed.in.buffer = model_below(&self->model, MODEL_LASTING);
  changed.in.region.offset = model_below(&self->model, changed.in.region.offset + 1);
  changed.split.in.halo = (int)model_below(&self->model, 3);
  if (changed.kind == STEP_FILL || !model_allows(&self->model, &changed))
    return;
  own->steps[node] = changed;
  record_input((recorder){self->kernels, self->buffers, own->graph, NULL}, node, &changed);
}

static void rebind(scenario *self, program *own, bool swaps) {
  size_t from = own->steps[0].out.buffer;
  size_t to = from < MODEL_LASTING
                  ? model_below(&self->model, MODEL_LASTING)
                  : MODEL_LASTING + model_below(&self->model, MODEL_BUFFERS - MODEL_LASTING);
  program changed = *own;
  for (step *each = changed.steps; each < changed.steps + changed.step_count; each++) {
    size_t *buffers[] = {&each->out.buffer, &each->in.buffer, &each->words.buffer};
    for (size_t i = 0; i < 3; i++)
      *buffers[i] = *buffers[i] == from ? to : swaps && *buffers[i] == to ? from : *buffers[i];
    if (!model_allows(&self->model, each))
      return;
  }
  *own = changed;
  (swaps ? yoke_graph_swap : yoke_graph_rebind)(own->graph, self->buffers[from], self->buffers[to]);
}

static yoke_status submit(scenario *self, const program *own) {
  for (size_t i = 0; i < own->step_count; i++)
    model_apply(&self->model, &own->steps[i]);
  yoke_run_options options = {.recoverable = model_below(&self->model, 8) == 0};
  return yoke_graph_submit(own->graph, &options, &self->runs[self->run_count++]);
}

// `bytes` is the region's first byte.
static yoke_status compare(const scenario *self, size_t buffer, yoke_region region,
                           const unsigned char *bytes) {
  for (size_t i = 0; i < region.rows * region.row_bytes; i++) {
    size_t at = region_position(region, i);
    if (bytes[at - region.offset] != self->model.bytes[buffer][at])
      return yoke_fail(YOKE_ERROR_HOST, "byte %zu of buffer %zu is %u, and should be %u", at,
                       buffer, bytes[at - region.offset], self->model.bytes[buffer][at]);
  }
  return YOKE_OK;
}

static yoke_status visit(scenario *self, size_t buffer, yoke_region region, yoke_mode mode) {
  void *data;
  TRY(yoke_host_acquire(self->buffers[buffer], region, mode, &data));
  unsigned char *bytes = data;
  yoke_status status = mode == YOKE_DISCARD ? YOKE_OK : compare(self, buffer, region, bytes);
  size_t stride = mode == YOKE_DISCARD ? 1 : 3;
  for (size_t i = 0; mode != YOKE_READ && i < region.rows * region.row_bytes; i += stride) {
    size_t at = region_position(region, i);
    bytes[at - region.offset] = self->model.bytes[buffer][at] =
        (unsigned char)model_below(&self->model, 256);
  }
  TRY(yoke_host_release(self->buffers[buffer], region, mode));
  return status;
}

// Some steps of a program go through the stream, but for those that use temporaries.
static void stream_steps(scenario *self, const program *own) {
  size_t first = model_below(&self->model, own->step_count);
  for (size_t i = first; i < own->step_count && i < first + STREAMED_STEPS; i++) {
    const step *each = &own->steps[i];
    if (each->out.buffer >= MODEL_LASTING || each->in.buffer >= MODEL_LASTING ||
        each->words.buffer >= MODEL_LASTING)
      continue;
    model_apply(&self->model, each);
    record_step((recorder){self->kernels, self->buffers, NULL, self->stream}, each);
  }
}

static yoke_status read_or_write(scenario *self, size_t buffer, yoke_region region, bool writes) {
  size_t size = region.rows * region.row_bytes;
  unsigned char *bytes = malloc(size), *expected = self->model.bytes[buffer];
  if (!bytes)
    abort();
  for (size_t i = 0; writes && i < size; i++)
    bytes[i] = expected[region_position(region, i)] = (unsigned char)model_below(&self->model, 256);
  yoke_status status = writes
                           ? yoke_stream_write(self->stream, self->buffers[buffer], region, bytes)
                           : yoke_stream_read(self->stream, self->buffers[buffer], region, bytes);
  for (size_t i = 0; status == YOKE_OK && i < size; i++)
    if (bytes[i] != expected[region_position(region, i)])
      status = yoke_fail(YOKE_ERROR_HOST, "byte %zu of a read of buffer %zu is wrong", i, buffer);
  free(bytes);
  return status;
}

// The pieces of a split launch follow each other on the bounds of work-groups, and fill its range.
static yoke_status check_pieces(scenario *self, const yoke_plan *plan, yoke_node node,
                                const step *own) {
  yoke_plan_step whole = {0}, piece = {0};
  TRY(yoke_plan_node(plan, node, &whole));
  size_t end = 0, lanes = own->range.local[own->split.dimension];
  for (size_t i = 0; i < whole.piece_count; i++, end += piece.index_count) {
    TRY(yoke_plan_piece(plan, node, i, &piece));
    if (piece.first_index != end || !piece.index_count || (lanes && piece.index_count % lanes))
      return yoke_fail(YOKE_ERROR_HOST, "piece %zu of node %u has %zu indices from %zu", i, node,
                       piece.index_count, piece.first_index);
  }
  if (end != own->range.global[own->split.dimension] ||
      !whole.why_whole == (whole.piece_count == 1))
    return yoke_fail(YOKE_ERROR_HOST, "node %u has %zu indices in %zu pieces, and %s reason", node,
                     end, whole.piece_count, whole.why_whole ? "a" : "no");
  self->cuts->launches++;
  self->cuts->cut += whole.piece_count > 1;
  self->cuts->chunked += whole.piece_count > yoke_runtime_device_count(self->kernels->runtime);
  return YOKE_OK;
}

static yoke_status inspect_plan(scenario *self, const program *own) {
  yoke_plan *plan;
  yoke_status status = yoke_graph_plan(own->graph, &plan);
  for (yoke_node node = 0; node < own->step_count && status == YOKE_OK; node++)
    if (own->steps[node].kind == STEP_SPLIT)
      status = check_pieces(self, plan, node, &own->steps[node]);
  yoke_plan_release(plan);
  return status;
}

static yoke_status act(scenario *self) {
  model *random = &self->model;
  program *own = &self->programs[model_below(random, GRAPHS)];
  size_t choice = model_below(random, 16);
  if (choice < 4)
    return submit(self, own);
  if (choice < 7) {
    size_t buffer = model_below(random, MODEL_LASTING);
    return visit(self, buffer, model_region(random, random->size), (yoke_mode)(choice - 4));
  }
  if (choice == 12)
    return inspect_plan(self, own);
  if (choice == 13) {
    size_t buffer = model_below(random, MODEL_LASTING);
    yoke_region region = model_region(random, random->size);
    return read_or_write(self, buffer, region, model_below(random, 2));
  }
  if (choice > 13)
    stream_steps(self, own);
  else if (choice == 7)
    change_value(self, own);
  else if (choice == 8)
    change_input(self, own);
  else if (choice == 9)
    add_step(self, own);
  else
    rebind(self, own, choice == 10);
  return YOKE_OK;
}

static yoke_status create_buffer(scenario *self, size_t index) {
  model *random = &self->model;
  yoke_runtime *runtime = self->kernels->runtime;
  yoke_buffer_options options = {.temporary = index >= MODEL_LASTING};
  if (options.temporary || model_below(random, 2))
    return yoke_buffer_create(runtime, random->size, &options, &self->buffers[index]);
  if (!(self->wrapped[index] = malloc(random->size + MISALIGNMENT)))
    abort();
  unsigned char *bytes = self->wrapped[index] + MISALIGNMENT;
  for (size_t at = 0; at < random->size; at++)
    bytes[at] = random->bytes[index][at] = (unsigned char)model_below(random, 256);
  return yoke_buffer_wrap(runtime, bytes, random->size, NULL, &self->buffers[index]);
}

static yoke_status play(scenario *self) {
  for (size_t i = 0; i < MODEL_BUFFERS; i++)
    TRY(create_buffer(self, i));
  for (program *own = self->programs; own < self->programs + GRAPHS; own++) {
    TRY(yoke_graph_create(self->kernels->runtime, &own->graph));
    for (size_t count = 1 + model_below(&self->model, MOST_STEPS - 8); count; count--)
      add_step(self, own);
  }
  TRY(yoke_stream_create(self->kernels->runtime, &self->stream));
  for (size_t i = 0; i < ACTIONS; i++)
    TRY(act(self));
  yoke_region whole = yoke_rows(0, self->model.size, 1, self->model.size);
  for (size_t i = 0; i < MODEL_LASTING; i++) {
    if (!self->wrapped[i]) {
      TRY(visit(self, i, whole, YOKE_READ));
      continue;
    }
    yoke_buffer *buffer = self->buffers[i];
    self->buffers[i] = NULL;
    TRY(yoke_buffer_release(buffer));
    TRY(compare(self, i, whole, self->wrapped[i] + MISALIGNMENT));
  }
  return YOKE_OK;
}

yoke_status scenario_check(const scenario_kernels *kernels, uint64_t seed, scenario_cuts *cuts) {
  scenario self = {.kernels = kernels, .cuts = cuts};
  yoke_device_info info = {0};
  TRY(yoke_runtime_device(kernels->runtime, 0, &info));
  model_create(&self.model, seed, &info);
  self.model.splits = kernels->mixers[STEP_SPLIT] != NULL;
  yoke_status status = play(&self);
  yoke_status streamed = self.stream ? yoke_stream_finish(self.stream) : YOKE_OK;
  status = streamed != YOKE_OK ? streamed : status;
  for (size_t i = self.run_count; i-- > 0;) { // The first run that failed explains any wrong byte.
    yoke_status ended = self.runs[i] ? yoke_run_wait(self.runs[i], YOKE_FOREVER) : YOKE_OK;
    status = ended != YOKE_OK ? ended : status;
  }
  char *message = strdup(yoke_last_error());
  for (size_t i = 0; i < self.run_count; i++)
    yoke_run_release(self.runs[i]);
  yoke_stream_release(self.stream);
  for (size_t i = 0; i < GRAPHS; i++)
    yoke_graph_release(self.programs[i].graph);
  for (size_t i = 0; i < MODEL_BUFFERS; i++) {
    yoke_buffer_release(self.buffers[i]);
    free(self.wrapped[i]);
  }
  model_destroy(&self.model);
  if (status != YOKE_OK)
    yoke_fail(status, "seed %" PRIu64 ": %s", seed, message);
  free(message);
  return status;
}
