#include "tests/property/scenario.h"

#include "tests/property/model.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

extern const char mix_source[];

#define TRY(call)                                                                                  \
  do {                                                                                             \
    yoke_status tried = (call);                                                                    \
    if (tried != YOKE_OK)                                                                          \
      return tried;                                                                                \
  } while (0)

enum {
  GRAPHS = 2,
  MOST_STEPS = 40,
  ACTIONS = 24,
  MISALIGNMENT = 3
};

typedef struct program {
  yoke_graph *graph;
  size_t step_count;
  step steps[MOST_STEPS];
} program;

typedef struct scenario {
  const scenario_kernels *kernels;
  model model;
  yoke_buffer *buffers[MODEL_BUFFERS];
  unsigned char *wrapped[MODEL_BUFFERS]; // NULL where yoke allocates.
  program programs[GRAPHS];
  size_t run_count;
  yoke_run *runs[ACTIONS];
} scenario;

yoke_status scenario_open(const yoke_runtime_options *options, scenario_kernels *out_kernels) {
  static const char *const names[] = {"mix_serial", "mix_grid", "mix_local"};
  *out_kernels = (scenario_kernels){0};
  TRY(yoke_runtime_create(options, &out_kernels->runtime));
  for (size_t i = 0; i < 3; i++) {
    TRY(yoke_kernel_create(out_kernels->runtime, mix_source, names[i], NULL,
                           &out_kernels->mixers[i]));
    for (size_t device = 0; device < yoke_runtime_device_count(out_kernels->runtime); device++)
      TRY(yoke_kernel_query(out_kernels->mixers[i], device, &(yoke_kernel_info){0}));
  }
  return YOKE_OK;
}

void scenario_close(scenario_kernels *kernels) {
  yoke_runtime_release(kernels->runtime);
  for (size_t i = 0; i < 3; i++)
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

static yoke_status mix_on_host(void *user, void *const *args) {
  (void)user;
  mix_in_order(args[0], args[1], *(const mix_shape *)args[2], *(const unsigned *)args[3]);
  return YOKE_OK;
}

static yoke_arg arg_of(const scenario *self, operand own, yoke_mode mode) {
  yoke_arg arg = yoke_part(self->buffers[own.buffer], own.region, mode);
  arg.layout = own.layout;
  return arg;
}

static yoke_range range_of(const step *own) {
  size_t groups = (own->out.region.rows * own->out.region.row_bytes + MIX_GROUP - 1) / MIX_GROUP;
  if (own->kind == STEP_SERIAL)
    return (yoke_range){.global = {1}};
  if (own->kind == STEP_LOCAL)
    return (yoke_range){.global = {groups * MIX_GROUP}, .local = {MIX_GROUP}};
  return (yoke_range){.global = {4, 2 * groups, 2}, .local = {4, 2, 2}, .offset = {1, 2, 3}};
}

static void record(const scenario *self, yoke_graph *graph, const step *own) {
  mix_shape shape = step_shape(own);
  unsigned char pattern[MODEL_PATTERN_BYTES];
  step_pattern(own, pattern);
  yoke_arg args[] = {
      arg_of(self, own->out, own->style == MIX_OVERWRITE ? YOKE_DISCARD : YOKE_READ_WRITE),
      arg_of(self, own->in, YOKE_READ), yoke_value(&shape, sizeof shape),
      yoke_value(&own->salt, sizeof own->salt), yoke_local(MIX_GROUP * sizeof(unsigned))};
  if (own->kind == STEP_COPY)
    yoke_graph_copy(graph, args[0].buffer, args[0].region, args[1].buffer, args[1].region, NULL);
  else if (own->kind == STEP_FILL)
    yoke_graph_fill(graph, args[0].buffer, args[0].region, pattern, own->pattern_size, NULL);
  else if (own->kind == STEP_HOST)
    yoke_graph_host(graph, mix_on_host, NULL, args, 4, NULL);
  else
    yoke_graph_launch(graph,
                      &(yoke_launch){.kernel = self->kernels->mixers[own->kind],
                                     .range = range_of(own),
                                     .args = args,
                                     .arg_count = own->kind == STEP_LOCAL ? 5 : 4},
                      NULL);
}

static void add_step(scenario *self, program *own) {
  model *random = &self->model;
  if (own->step_count == MOST_STEPS)
    return;
  yoke_node node = (yoke_node)own->step_count++;
  own->steps[node] = model_step(random);
  record(self, own->graph, &own->steps[node]);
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
  changed.in.buffer = model_below(&self->model, MODEL_BUFFERS);
  changed.in.region.offset = model_below(&self->model, changed.in.region.offset + 1);
  mix_shape shape = step_shape(&changed);
  if (changed.kind == STEP_FILL || !model_allows(&self->model, &changed))
    return;
  own->steps[node] = changed;
  yoke_node_set_arg(own->graph, node, 1, arg_of(self, changed.in, YOKE_READ));
  if (changed.kind != STEP_COPY)
    yoke_node_set_arg(own->graph, node, 2, yoke_value(&shape, sizeof shape));
}

static void rebind(scenario *self, program *own, bool swaps) {
  size_t from = own->steps[0].out.buffer, to = model_below(&self->model, MODEL_BUFFERS);
  program changed = *own;
  for (step *each = changed.steps; each < changed.steps + changed.step_count; each++) {
    size_t *buffers[] = {&each->out.buffer, &each->in.buffer};
    for (size_t i = 0; i < 2; i++)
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

static yoke_status act(scenario *self) {
  model *random = &self->model;
  program *own = &self->programs[model_below(random, GRAPHS)];
  size_t choice = model_below(random, 12);
  if (choice < 4)
    return submit(self, own);
  if (choice < 7) {
    size_t buffer = model_below(random, MODEL_BUFFERS);
    return visit(self, buffer, model_region(random, random->size), (yoke_mode)(choice - 4));
  }
  if (choice == 7)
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
  if (model_below(random, 2))
    return yoke_buffer_create(runtime, random->size, NULL, &self->buffers[index]);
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
  for (size_t i = 0; i < ACTIONS; i++)
    TRY(act(self));
  yoke_region whole = yoke_rows(0, self->model.size, 1, self->model.size);
  for (size_t i = 0; i < MODEL_BUFFERS; i++) {
    if (!self->wrapped[i]) {
      TRY(visit(self, i, whole, YOKE_READ));
      continue;
    }
    yoke_buffer *buffer = self->buffers[i];
    self->buffers[i] = NULL;
    TRY(yoke_buffer_release(buffer));
    TRY(compare(self, i, whole, self->wrapped[i] + MISALIGNMENT));
  }
  for (size_t i = 0; i < self->run_count; i++)
    TRY(yoke_run_wait(self->runs[i], YOKE_FOREVER));
  return YOKE_OK;
}

yoke_status scenario_check(const scenario_kernels *kernels, uint64_t seed) {
  scenario self = {.kernels = kernels};
  yoke_device_info info = {0};
  TRY(yoke_runtime_device(kernels->runtime, 0, &info));
  model_create(&self.model, seed, info.memory_bytes > 1 << 20);
  yoke_status status = play(&self);
  char *message = strdup(yoke_last_error());
  for (size_t i = 0; i < self.run_count; i++)
    yoke_run_release(self.runs[i]);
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
