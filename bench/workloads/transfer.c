// Workload `transfer`: large copies to and from the strongest device, which is treated as discrete.
//
// Before each run the copy's source is given new words, i + the run's number, and after the last
// run they are looked for at its target.
#include "bench/harness/host.h"
#include "bench/harness/raw.h"
#include "bench/harness/report.h"
#include "bench/harness/timing.h"

#include <stdlib.h>

enum {
  DEFAULT_BYTES = 256 << 20
};

static const char source[] =
    "kernel void stamp(global uint *words, uint run) {"
    "  words[get_global_id(0)] = (uint)get_global_id(0) + run;"
    "}"
    // It needs the whole buffer on the device, and leaves the only current copy there.
    "kernel void touch(global volatile uint *words) { words[0] = words[0]; }";

typedef struct copy_route {
  const char *name;
  bool raw, pinned, inward;
} copy_route;

static const copy_route routes[] = {
    {"allocated_in", false, true, true}, {"allocated_out", false, true, false},
    {"wrapped_in", false, false, true},  {"wrapped_out", false, false, false},
    {"pinned_in", true, true, true},     {"pinned_out", true, true, false},
    {"pageable_in", true, false, true},  {"pageable_out", true, false, false},
};

typedef struct copier {
  const copy_route *route;
  size_t count, bytes;
  uint32_t run;
  uint32_t *words; // The host's memory, unless yoke allocates it.

  yoke_kernel *kernel;
  yoke_buffer *buffer;
  yoke_graph *graph; // `touch` for an inward route, and `stamp` for an outward one.

  bench_queue queue;
  cl_mem pinned, memory;
} copier;

static void stamp(const copier *self, uint32_t *words, uint32_t run) {
  for (size_t i = 0; i < self->count; i++)
    words[i] = (uint32_t)i + run;
}

static yoke_status check_stamp(const copier *self, const uint32_t *words) {
  for (size_t i = 0; i < self->count; i++)
    if (words[i] != (uint32_t)i + self->run)
      return bench_wrong("word %zu did not arrive by %s", i, self->route->name);
  return YOKE_OK;
}

// ---- yoke --------------------------------------------------------------------------------------

static yoke_status prepare_yoke(void *state) {
  copier *self = state;
  self->run++;
  if (!self->route->inward) {
    yoke_node_set_arg(self->graph, 0, 1, yoke_value(&self->run, sizeof self->run));
    return yoke_graph_run(self->graph);
  }
  void *data;
  BENCH_TRY(yoke_host_acquire(self->buffer, yoke_all(), YOKE_DISCARD, &data));
  stamp(self, data, self->run);
  return yoke_host_release(self->buffer, yoke_all(), YOKE_DISCARD);
}

static yoke_status copy_by_yoke(void *state) {
  copier *self = state;
  if (self->route->inward)
    return yoke_graph_run(self->graph);
  BENCH_TRY(yoke_host_acquire(self->buffer, yoke_all(), YOKE_READ, NULL));
  return yoke_host_release(self->buffer, yoke_all(), YOKE_READ);
}

static yoke_status check_yoke(void *state) {
  copier *self = state;
  void *data;
  BENCH_TRY(yoke_host_acquire(self->buffer, yoke_all(), YOKE_READ, &data));
  yoke_status status = check_stamp(self, data);
  yoke_host_release(self->buffer, yoke_all(), YOKE_READ);
  return status;
}

static yoke_status open_yoke(const bench_session *session, size_t device, copier *self) {
  bool inward = self->route->inward;
  BENCH_TRY(
      self->route->pinned
          ? yoke_buffer_create(session->runtime, self->bytes, NULL, &self->buffer)
          : yoke_buffer_wrap(session->runtime, self->words, self->bytes, NULL, &self->buffer));
  const yoke_variant only = {.source = source,
                             .is_declared = true}; // Or `touch` would move one word.
  BENCH_TRY(yoke_kernel_create_variants(session->runtime, inward ? "touch" : "stamp", &only, 1,
                                        &self->kernel));
  BENCH_TRY(yoke_graph_create(session->runtime, &self->graph));
  yoke_arg args[] = {yoke_whole(self->buffer, inward ? YOKE_READ_WRITE : YOKE_DISCARD),
                     yoke_value(&self->run, sizeof self->run)};
  yoke_launch launch = {.kernel = self->kernel,
                        .range.global = {inward ? 1 : self->count},
                        .args = args,
                        .arg_count = inward ? 1 : 2};
  BENCH_TRY(yoke_graph_launch(self->graph, &launch, NULL));
  return yoke_node_pin(self->graph, 0, device);
}

// ---- Raw OpenCL --------------------------------------------------------------------------------

static yoke_status prepare_raw(void *state) {
  copier *self = state;
  stamp(self, self->words, ++self->run);
  if (self->route->inward)
    return YOKE_OK;
  BENCH_TRY(bench_queue_write(&self->queue, self->memory, self->words, self->bytes));
  stamp(self, self->words, 0);
  return YOKE_OK;
}

static yoke_status copy_raw(void *state) {
  copier *self = state;
  return self->route->inward
             ? bench_queue_write(&self->queue, self->memory, self->words, self->bytes)
             : bench_queue_read(&self->queue, self->words, self->memory, self->bytes);
}

static yoke_status check_raw(void *state) {
  copier *self = state;
  if (self->route->inward) {
    stamp(self, self->words, 0);
    BENCH_TRY(bench_queue_read(&self->queue, self->words, self->memory, self->bytes));
  }
  return check_stamp(self, self->words);
}

static yoke_status open_raw(const bench_session *session, size_t device, copier *self) {
  BENCH_TRY(bench_queue_open(session, device, &self->queue));
  BENCH_TRY(bench_queue_allocate(&self->queue, self->bytes, NULL, &self->memory));
  if (!self->route->pinned)
    return YOKE_OK;
  void *address = NULL;
  yoke_status status = bench_queue_pin(&self->queue, self->bytes, &self->pinned, &address);
  self->words = address;
  return status;
}

// ---- The workload ------------------------------------------------------------------------------

static void close_copier(void *state) {
  copier *self = state;
  yoke_graph_release(self->graph);
  yoke_buffer_release(self->buffer);
  yoke_kernel_release(self->kernel);
  if (self->route->pinned)
    bench_queue_unpin(&self->queue, self->pinned, self->words);
  else
    free(self->words);
  bench_release_memory(self->memory);
  bench_queue_close(&self->queue);
}

static yoke_status open_copier(const bench_session *session, copier *self,
                               bench_runner *out_runner) {
  bool raw = self->route->raw;
  *out_runner = (bench_runner){.state = self,
                               .prepare = raw ? prepare_raw : prepare_yoke,
                               .run = raw ? copy_raw : copy_by_yoke,
                               .check = raw ? check_raw : check_yoke,
                               .close = close_copier,
                               .profiled = self->route == routes};
  if (!self->route->pinned && !(self->words = malloc(self->bytes)))
    return bench_out_of_memory();
  return (raw ? open_raw : open_yoke)(session, bench_strongest_device(session, 0), self);
}

static yoke_status run_transfer(bench_session *session) {
  size_t count = bench_divide_up(bench_or(session->options.bytes, DEFAULT_BYTES), sizeof(uint32_t));
  size_t bytes = count * sizeof(uint32_t);
  size_t route_count = BENCH_COUNT(routes) / (session->options.peers ? 1 : 2);
  bench_set_count(session->report, "bytes", bytes);
  BENCH_TRY(bench_require_memory(2 * (double)route_count * (double)bytes));

  copier copiers[BENCH_COUNT(routes)];
  bench_runner runners[BENCH_COUNT(routes)] = {0};
  yoke_status status = YOKE_OK;
  for (size_t i = 0; i < route_count && status == YOKE_OK; i++) {
    copiers[i] = (copier){.route = &routes[i], .count = count, .bytes = bytes};
    status = open_copier(session, &copiers[i], &runners[i]);
  }
  if (status == YOKE_OK)
    status = bench_time(session, runners, route_count, session->options.repeats);
  bench_set_number(session->report, "seconds", runners[0].seconds);
  for (size_t i = 0; i < route_count && status == YOKE_OK; i++) {
    bench_set_number(bench_section(session, "rates"), routes[i].name,
                     (double)bytes / runners[i].seconds / 1e9);
    if (routes[i].raw)
      bench_set_number(bench_section(session, "peers"), routes[i].name, runners[i].seconds);
  }
  bench_close(runners, route_count);
  return status;
}

const bench_workload bench_transfer_workload = {
    .name = "transfer",
    .summary = "Copies a large buffer to and from a device; the rates are in GB/s.",
    .kind = BENCH_TIMED,
    .discrete = true,
    .flags = {{"bytes", "the size of each copy (256M)"}},
    .run = run_transfer,
};
