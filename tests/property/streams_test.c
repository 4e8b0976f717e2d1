// The one rule for loops, which get onto the short way. Threads share a runtime on the test driver.
// Each repeats a few random steps, through two streams and as a graph, and reads, writes and
// acquires in between, while the driver refuses calls or loses a device. Usage: streams_test
// [ROUNDS]
#include "tests/driver/driver.h"
#include "tests/property/record.h"
#include "tests/support/seed.h"
#include "tests/support/spinning.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

extern const char mix_source[];

enum {
  MOST_THREADS = 3,
  MOST_STEPS = 4,
  PASSES = 200,
  PHASE_PASSES = 10,
  BURST_STEPS = 250, // With no wait, so that launches are pipelined or held back.
  LOSABLE_DEVICES = 2,
  ROUND_SECONDS = 200 // After which SIGALRM ends a round that hangs.
};

typedef enum trouble {
  NO_TROUBLE,
  REFUSED_CALLS,
  LOSS,
  TROUBLES
} trouble;

// What the threads of a round share.
typedef struct stage {
  scenario_kernels kernels;
  trouble trouble;
  yoke_stream *stream;
  yoke_buffer *counter;             // Host functions of every thread add to it.
  atomic_uint additions, submitted; // Counted before each such call, and after.
  atomic_uint recoveries;
  pthread_rwlock_t floor; // A thread that has it to itself finds the engine free.
} stage;

typedef struct actor {
  stage *stage;
  pthread_t thread;
  model model;
  yoke_buffer *buffers[MODEL_BUFFERS];
  yoke_stream *streams[2]; // The second is the stage's, but not with a loss.
  yoke_graph *graph;
  step steps[MOST_STEPS];
  size_t step_count;
  unsigned char *bytes; // Room for a buffer.
} actor;

#define CHECK(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define OK(call) CHECK((call) == YOKE_OK)

static _Noreturn void fail(int line, const char *condition) {
  fprintf(stderr, "%s:%d: not true: %s (%s)\n", __FILE__, line, condition, yoke_last_error());
  _exit(1);
}

static recorder recorder_of(actor *self, yoke_stream *stream) {
  return (recorder){&self->stage->kernels, self->buffers, self->graph, stream};
}

// Only a loss may fail anything. The thread then starts again from the model's bytes.
static bool succeeds(actor *self, yoke_status status) {
  if (status == YOKE_OK)
    return true;
  CHECK(self->stage->trouble == LOSS && strstr(yoke_last_error(), "was lost"));
  self->stage->recoveries++;
  for (size_t i = 0; i < 2; i++)
    yoke_stream_finish(self->streams[i]);
  for (size_t i = 0; i < MODEL_LASTING; i++)
    OK(yoke_stream_write(self->streams[0], self->buffers[i], yoke_all(), self->model.bytes[i]));
  return false;
}

static void run_steps(actor *self) {
  size_t way = model_below(&self->model, 4);
  for (size_t i = 0; i < self->step_count; i++) {
    model_apply(&self->model, &self->steps[i]);
    if (way < 3)
      record_step(recorder_of(self, self->streams[way < 2 ? way : i % 2]), &self->steps[i]);
  }
  if (way == 3)
    OK(yoke_graph_submit(self->graph, NULL, NULL));
}

static unsigned char *expected_at(actor *self, operand where, size_t index) {
  return &self->model.bytes[where.buffer][region_position(where.region, index)];
}

static void read_out(actor *self, yoke_stream *stream, operand where, bool waits_apart) {
  yoke_buffer *buffer = self->buffers[where.buffer];
  yoke_run *run = NULL;
  if (waits_apart)
    OK(yoke_stream_start_read(stream, buffer, where.region, self->bytes, &run));
  if (succeeds(self, run ? yoke_run_wait(run, YOKE_FOREVER)
                         : yoke_stream_read(stream, buffer, where.region, self->bytes)))
    for (size_t i = 0; i < where.region.rows * where.region.row_bytes; i++)
      CHECK(self->bytes[i] == *expected_at(self, where, i));
  yoke_run_release(run);
}

static void write_in(actor *self, yoke_stream *stream, operand where) {
  for (size_t i = 0; i < where.region.rows * where.region.row_bytes; i++)
    self->bytes[i] = *expected_at(self, where, i) = (unsigned char)model_below(&self->model, 256);
  succeeds(self, yoke_stream_write(stream, self->buffers[where.buffer], where.region, self->bytes));
}

static void acquire(actor *self, operand where, yoke_mode mode) {
  unsigned char *bytes;
  yoke_buffer *buffer = self->buffers[where.buffer];
  if (!succeeds(self, yoke_host_acquire(buffer, where.region, mode, (void **)&bytes)))
    return;
  for (size_t i = 0; i < where.region.rows * where.region.row_bytes; i++)
    CHECK(bytes[region_position(where.region, i) - where.region.offset] ==
          *expected_at(self, where, i));
  if (mode != YOKE_READ)
    *bytes = ++*expected_at(self, where, 0);
  OK(yoke_host_release(buffer, where.region, mode));
}

static void ignore_result(void *user, yoke_status status, const char *message) {
  (void)user, (void)status, (void)message;
}

static yoke_status add_one(void *user, void *const *args) {
  (void)user;
  ++*(unsigned *)args[0];
  return YOKE_OK;
}

static void add_to_counter(stage *shared, yoke_stream *stream) {
  yoke_arg arg = yoke_whole(shared->counter, YOKE_READ_WRITE);
  shared->additions++;
  OK(yoke_stream_host(stream, add_one, NULL, &arg, 1));
  unsigned least = ++shared->submitted, seen = 0;
  OK(yoke_stream_read(stream, shared->counter, yoke_all(), &seen));
  CHECK(least <= seen && seen <= shared->additions);
}

static void act(actor *self) {
  model *random = &self->model;
  yoke_stream *stream = self->streams[model_below(random, 2)];
  operand where = self->steps[model_below(random, self->step_count)].out;
  if (model_below(random, 4) == 0)
    where = (operand){model_below(random, MODEL_LASTING), model_region(random, 300), 0};
  size_t choice = model_below(random, 32);
  if (choice < 14)
    read_out(self, stream, where, choice < 4);
  else if (choice < 20)
    acquire(self, where, choice < 19 ? YOKE_READ : YOKE_READ_WRITE);
  else if (choice < 25)
    succeeds(self, yoke_stream_finish(stream));
  else if (choice == 25)
    write_in(self, stream, where);
  else if (choice == 26) // Relayed, so that a refusal stays untold.
    OK(yoke_stream_mark(stream, &(yoke_run_options){.callback = ignore_result, .relayed = 1},
                        NULL));
  else if (choice == 27)
    add_to_counter(self->stage, stream);
}

// The threads mostly take turns, and now and then all go at once.
static void *perform(void *argument) {
  actor *self = argument;
  size_t burst_phase = model_below(&self->model, 4 * PASSES / PHASE_PASSES);
  driver_own_thread();
  for (size_t phase = 0; phase < PASSES / PHASE_PASSES; phase++) {
    (phase / 2 % 3 == 1 ? pthread_rwlock_rdlock : pthread_rwlock_wrlock)(&self->stage->floor);
    for (size_t pass = 0; pass < PHASE_PASSES; pass++) {
      run_steps(self);
      act(self);
    }
    for (size_t i = 0; phase == burst_phase && i < BURST_STEPS; i += self->step_count)
      run_steps(self);
    pthread_rwlock_unlock(&self->stage->floor);
  }
  yoke_region whole = yoke_rows(0, self->model.size, 1, self->model.size);
  for (size_t i = 0; i < MODEL_LASTING; i++) {
    read_out(self, self->streams[0], (operand){i, whole, 0}, false);
    succeeds(self, yoke_stream_finish(self->streams[i % 2]));
  }
  return NULL;
}

static void open_actor(actor *self, stage *shared, uint64_t seed) {
  yoke_runtime *runtime = shared->kernels.runtime;
  *self = (actor){.stage = shared};
  model_create(&self->model, seed,
               &(yoke_device_info){.memory_bytes = 1 << 20, .allocation_bytes = 1 << 20});
  CHECK((self->bytes = malloc(self->model.size)));
  for (size_t i = 0; i < MODEL_LASTING; i++)
    OK(yoke_buffer_create(runtime, self->model.size, NULL, &self->buffers[i]));
  OK(yoke_graph_create(runtime, &self->graph));
  OK(yoke_stream_create(runtime, &self->streams[0]));
  if (shared->trouble == LOSS)
    OK(yoke_stream_create(runtime, &self->streams[1]));
  else
    yoke_stream_retain(self->streams[1] = shared->stream);
  for (size_t count = 1 + model_below(&self->model, MOST_STEPS); self->step_count < count;) {
    step own = model_step(&self->model, NULL, 0);
    if (own.out.buffer >= MODEL_LASTING || own.kind == STEP_HOST || own.kind == STEP_LOCAL)
      continue;
    self->steps[self->step_count++] = own;
    record_step(recorder_of(self, NULL), &own);
  }
}

static void close_actor(actor *self) {
  yoke_stream_release(self->streams[0]);
  yoke_stream_release(self->streams[1]);
  yoke_graph_release(self->graph);
  for (size_t i = 0; i < MODEL_LASTING; i++)
    yoke_buffer_release(self->buffers[i]);
  model_destroy(&self->model);
  free(self->bytes);
}

// Kernel-scope local memory needs a workaround that only PoCL's own name brings.
static void open_kernels(const yoke_runtime_options *options, scenario_kernels *out_kernels) {
  static const char *const names[] = {[STEP_SERIAL] = "mix_serial", [STEP_GRID] = "mix_grid"};
  OK(yoke_runtime_create(options, &out_kernels->runtime));
  for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
    OK(yoke_kernel_create(out_kernels->runtime, mix_source, names[i], NULL,
                          &out_kernels->mixers[i]));
    OK(yoke_kernel_build(out_kernels->mixers[i]));
  }
}

static void arm(trouble kind, unsigned *random) {
  static const driver_moment refusable[] = {
      DRIVER_clEnqueueNDRangeKernel, DRIVER_clEnqueueMarkerWithWaitList, DRIVER_clEnqueueReadBuffer,
      DRIVER_clEnqueueWriteBuffer};
  for (size_t i = 0; kind == REFUSED_CALLS && i < sizeof refusable / sizeof *refusable; i++)
    driver_arm((driver_fault){DRIVER_FAIL, refusable[i], .is_own = true,
                              .skip = (uint64_t)rand_r(random) % (i ? 10 : 100)});
  if (kind == LOSS)
    driver_arm((driver_fault){DRIVER_LOSE, DRIVER_ANY_COMMAND, (1U << LOSABLE_DEVICES) - 1,
                              .skip = 50 + (uint64_t)rand_r(random) % 100});
}

typedef struct totals {
  uint64_t launches[2], own_launches[2]; // Without spinning, and with.
  uint64_t strikes[TROUBLES], recoveries;
} totals;

static void play_round(unsigned seed, totals *sums) {
  static const char *const selectors[] = {"alpha,beta,gamma", "beta,alpha", "gamma,beta", "alpha",
                                          "beta"};
  unsigned random = seed, spins = seed % 2;
  stage shared = {.trouble = seed % TROUBLES, .floor = PTHREAD_RWLOCK_INITIALIZER};
  size_t threads = seed % 5 ? MOST_THREADS : 1;
  alarm(ROUND_SECONDS);
  driver_reset();
  spinning_force(spins);
  yoke_runtime_options options = {.devices = selectors[rand_r(&random) % (shared.trouble ? 3 : 5)],
                                  .cache_path = "off"};
  printf("seed %u, on %s\n", seed, options.devices);
  open_kernels(&options, &shared.kernels);
  OK(yoke_stream_create(shared.kernels.runtime, &shared.stream));
  OK(yoke_buffer_create(shared.kernels.runtime, sizeof(unsigned), NULL, &shared.counter));
  arm(shared.trouble, &random);
  actor actors[MOST_THREADS];
  for (size_t i = 0; i < threads; i++) {
    open_actor(&actors[i], &shared, (uint64_t)seed * MOST_THREADS + i);
    CHECK(pthread_create(&actors[i].thread, NULL, perform, &actors[i]) == 0);
  }
  for (size_t i = 0; i < threads; i++) {
    pthread_join(actors[i].thread, NULL);
    close_actor(&actors[i]);
  }
  unsigned count;
  OK(yoke_stream_read(shared.stream, shared.counter, yoke_all(), &count));
  CHECK(count == shared.additions);
  yoke_stream_release(shared.stream);
  yoke_buffer_release(shared.counter);
  scenario_close(&shared.kernels);
  CHECK(driver_await_no_objects(30) == 0 && driver_count().misuses == 0);
  CHECK((spinning_device_count() > 0) == spins);
  driver_counts counts = driver_count();
  sums->launches[spins] += counts.moments[DRIVER_clEnqueueNDRangeKernel];
  sums->own_launches[spins] += counts.own_moments[DRIVER_clEnqueueNDRangeKernel];
  sums->strikes[shared.trouble] += counts.strikes;
  sums->recoveries += shared.recoveries;
}

int main(int argc, char **argv) {
  unsigned rounds = argc > 1                   ? (unsigned)strtoul(argv[1], NULL, 10)
                    : getenv("YOKE_TEST_LONG") ? 300
                                               : 18;
  setvbuf(stdout, NULL, _IOLBF, 0);
  // The names bring the workarounds of those drivers.
  driver_install(&(driver_machine){
      .platforms = {{.name = "first"},
                    {.name = "NVIDIA CUDA"},
                    {.name = "Portable Computing Language"}},
      .devices = {{"alpha", 0, .allocation_bytes = 1 << 20, .clock = DRIVER_CLOCK_MODELLED},
                  {"beta", 1, .allocation_bytes = 1 << 20, .clock = DRIVER_CLOCK_MODELLED},
                  {"gamma", 2, CL_DEVICE_TYPE_CPU, .unified = true, .allocation_bytes = 1 << 20,
                   .clock = DRIVER_CLOCK_MODELLED}}});
  totals sums = {0};
  for (unsigned round = 0; round < rounds; round++)
    play_round(seed_offset() + round, &sums);
  printf("%u rounds: %lu refused calls, %lu losses and %lu fresh starts\n", rounds,
         sums.strikes[REFUSED_CALLS], sums.strikes[LOSS], sums.recoveries);
  for (size_t spins = 0; spins < 2; spins++) {
    printf("%s spinning, the callers enqueued %lu of %lu launches\n", spins ? "with" : "without",
           sums.own_launches[spins], sums.launches[spins]);
    CHECK(2 * sums.own_launches[spins] > sums.launches[spins]);
  }
  CHECK(sums.strikes[REFUSED_CALLS] && sums.strikes[LOSS] && sums.recoveries);
  return 0;
}
