#include "tests/races/activities.h"

#include <semaphore.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Steps do not commute, so one that is missed, repeated or out of order shows.
static const char source[] = "kernel void step_by(global uint *x, uint amount) {\n"
                             "  x[get_global_id(0)] = x[get_global_id(0)] * 3 + amount;\n"
                             "}\n";

static uint32_t below(actor *self, uint32_t limit) {
  return (uint32_t)rand_r(&self->random) % limit;
}

// ---- A thread's own array ----------------------------------------------------------------------

// All its words are equal.
typedef struct array {
  actor *owner;
  yoke_buffer *buffer;
  yoke_graph *graph;
  uint32_t words[WORDS], expected;
} array;

static void array_open(array *self, actor *owner) {
  *self = (array){.owner = owner};
  OK(yoke_buffer_wrap(owner->stage->runtime, self->words, sizeof self->words, NULL, &self->buffer));
  OK(yoke_graph_create(owner->stage->runtime, &self->graph));
}

static void add_launch(array *self, yoke_kernel *kernel, uint32_t amount) {
  yoke_arg args[] = {yoke_whole(self->buffer, YOKE_READ_WRITE), yoke_value(&amount, sizeof amount)};
  yoke_launch launch = {.kernel = kernel, .range.global = {WORDS}, .args = args, .arg_count = 2};
  OK(yoke_graph_launch(self->graph, &launch, NULL));
}

static void add_steps(array *self) {
  for (uint32_t count = 1 + below(self->owner, 6); count; count--) {
    uint32_t amount = 1 + below(self->owner, 100);
    add_launch(self, self->owner->stage->step, amount);
    self->expected = self->expected * 3 + amount;
  }
}

// Starts a new graph.
static yoke_run *submit(array *self, yoke_run_options options) {
  yoke_run *run;
  OK(yoke_graph_submit(self->graph, &options, &run));
  yoke_graph_release(self->graph);
  OK(yoke_graph_create(self->owner->stage->runtime, &self->graph));
  return run;
}

static yoke_status finish(yoke_run *run) {
  yoke_status status = yoke_run_wait(run, YOKE_FOREVER);
  yoke_run_release(run);
  return status;
}

static bool is_right_or_lost(const array *self, yoke_status status) {
  return status == YOKE_OK || (self->owner->stage->may_lose &&
                               (status == YOKE_ERROR_DEVICE || status == YOKE_ERROR_DATA_LOST));
}

// Returns the status of the write-back. If that is YOKE_OK, the words are the expected ones.
static yoke_status array_close(array *self) {
  yoke_graph_release(self->graph);
  yoke_status status = yoke_buffer_release(self->buffer);
  for (size_t i = 0; i < WORDS && status == YOKE_OK; i++)
    CHECK(self->words[i] == self->expected);
  return status;
}

// ---- Runs --------------------------------------------------------------------------------------

static void recover(actor *self) {
  array own;
  array_open(&own, self);
  add_steps(&own);
  yoke_run *first = submit(&own, (yoke_run_options){.recoverable = 1});
  add_steps(&own);
  OK(finish(submit(&own, (yoke_run_options){.recoverable = 1})));
  OK(finish(first));
  OK(array_close(&own));
}

static void run_unwatched(actor *self) {
  array own;
  array_open(&own, self);
  for (int i = 0; i < 4; i++) {
    add_steps(&own);
    yoke_run_release(submit(&own, (yoke_run_options){0}));
  }
  yoke_profile *profile;
  OK(yoke_runtime_profile(self->stage->runtime, &profile));
  yoke_profile_release(profile);
  CHECK(is_right_or_lost(&own, array_close(&own)));
}

static void be_refused(actor *self) {
  array own;
  array_open(&own, self);
  add_launch(&own, self->stage->broken, 0);
  yoke_run_release(submit(&own, (yoke_run_options){0}));
  add_steps(&own);
  own.expected = 0;
  CHECK(finish(submit(&own, (yoke_run_options){0})) == YOKE_ERROR_DATA_LOST);
  CHECK(strstr(yoke_last_error(), "no kernel 'missing'"));
  add_steps(&own);
  OK(finish(submit(&own, (yoke_run_options){.recoverable = 1})));
  OK(array_close(&own));
}

static void cancel_behind_a_hold(actor *self) {
  array own;
  array_open(&own, self);
  OK(yoke_host_acquire(own.buffer, yoke_all(), YOKE_READ, NULL));
  add_steps(&own);
  own.expected = 0;
  yoke_run *run = submit(&own, (yoke_run_options){.recoverable = (int)below(self, 2)});
  CHECK(yoke_run_wait(run, below(self, 3) * 1e-3) == YOKE_PENDING);
  OK(yoke_run_cancel(run));
  CHECK(finish(run) == YOKE_ERROR_CANCELLED);
  OK(yoke_host_release(own.buffer, yoke_all(), YOKE_READ));
  OK(array_close(&own));
}

// The run ends whole, or changes nothing, or says that it lost the array.
static void cancel_at_any_time(actor *self) {
  array own;
  array_open(&own, self);
  add_steps(&own);
  yoke_run *run = submit(&own, (yoke_run_options){0});
  usleep(below(self, 3000));
  OK(yoke_run_cancel(run));
  yoke_status status = finish(run);
  CHECK(status == YOKE_ERROR_CANCELLED || is_right_or_lost(&own, status));
  if (status != YOKE_OK)
    own.expected = 0;
  yoke_status written = array_close(&own);
  CHECK(is_right_or_lost(&own, written) || (status != YOKE_OK && written == YOKE_ERROR_DATA_LOST));
}

static cl_event new_event(const actor *self) {
  cl_event event = clCreateUserEvent(self->stage->context, NULL);
  CHECK(event);
  return event;
}

// One run waits for this thread's event, and another for the event that the first signals.
static void wait_for_events(actor *self) {
  array arrays[2];
  cl_event events[] = {new_event(self), new_event(self)};
  yoke_run *runs[2];
  bool fails = below(self, 3) == 0;
  for (int i = 1; i >= 0; i--) {
    array_open(&arrays[i], self);
    add_steps(&arrays[i]);
    arrays[i].expected *= !fails;
    runs[i] = submit(&arrays[i], (yoke_run_options){.wait_events = &events[i],
                                                    .wait_event_count = 1,
                                                    .signal_event = i ? NULL : events[1],
                                                    .recoverable = 1});
  }
  CHECK(yoke_run_wait(runs[1], below(self, 3) * 1e-3) == YOKE_PENDING);
  CHECK(clSetUserEventStatus(events[0], fails ? -1 : CL_COMPLETE) == CL_SUCCESS);
  for (int i = 1; i >= 0; i--) {
    CHECK(finish(runs[i]) == (fails ? YOKE_ERROR_DEVICE : YOKE_OK));
    OK(array_close(&arrays[i]));
    clReleaseEvent(events[i]);
  }
}

// ---- The backlog -------------------------------------------------------------------------------

static yoke_status add_one(void *user, void *const *args) {
  (void)user;
  for (uint32_t *word = args[0], *end = word + WORDS; word < end; word++)
    ++*word;
  return YOKE_OK;
}

static yoke_status add_increment(yoke_graph *graph, yoke_buffer *buffer) {
  yoke_arg arg = yoke_whole(buffer, YOKE_READ_WRITE);
  return yoke_graph_host(graph, add_one, NULL, &arg, 1, NULL);
}

// More runs than a submitter may be ahead by. At times they all wait for its own hold.
static void flood(actor *self) {
  array own;
  array_open(&own, self);
  bool holds = below(self, 2);
  if (holds)
    OK(yoke_host_acquire(own.buffer, yoke_all(), YOKE_READ, NULL));
  OK(add_increment(own.graph, own.buffer));
  for (; own.expected < 1200; own.expected++)
    OK(yoke_graph_submit(own.graph, NULL, NULL));
  if (holds)
    OK(yoke_host_release(own.buffer, yoke_all(), YOKE_READ));
  OK(array_close(&own));
}

// ---- Wraps -------------------------------------------------------------------------------------

static void post(void *semaphore, yoke_status status, const char *message) {
  (void)message;
  OK(status);
  sem_post(semaphore);
}

// Of two threads that have wrapped the same memory, neither may write it.
static void contest_memory(actor *self) {
  stage *shared = self->stage;
  sem_t released;
  sem_init(&released, 0, 0);
  yoke_buffer_options options = {.released = below(self, 2) ? post : NULL, .user = &released};
  yoke_buffer *buffer;
  yoke_graph *graph;
  OK(yoke_graph_create(shared->runtime, &graph));
  yoke_status status = yoke_buffer_wrap(shared->runtime, shared->contested,
                                        sizeof shared->contested, &options, &buffer);
  usleep(below(self, 2000));
  if (status == YOKE_OK && (status = add_increment(graph, buffer)) == YOKE_OK)
    status = yoke_graph_run(graph);
  CHECK(status == YOKE_OK ||
        (status == YOKE_ERROR_INVALID && strstr(yoke_last_error(), "overlaps")));
  ++*(status == YOKE_OK ? &shared->additions : &shared->refused_wraps);
  yoke_graph_release(graph);
  OK(yoke_buffer_release(buffer));
  if (buffer && options.released)
    sem_wait(&released);
  sem_destroy(&released);
}

// ---- Values that change in flight --------------------------------------------------------------

static void change_own_values(actor *self) {
  array own;
  array_open(&own, self);
  uint32_t amounts[3] = {0};
  for (size_t node = 0; node < 3; node++)
    add_launch(&own, self->stage->step, 0);
  for (int run = 0; run < 8; run++) {
    yoke_node changed = below(self, 3);
    amounts[changed] = below(self, 100);
    OK(yoke_node_set_arg(own.graph, changed, 1, yoke_value(&amounts[changed], sizeof *amounts)));
    OK(yoke_graph_submit(own.graph, NULL, NULL));
    for (size_t node = 0; node < 3; node++)
      own.expected = own.expected * 3 + amounts[node];
  }
  CHECK(is_right_or_lost(&own, array_close(&own)));
}

// The value's words are equal, unless it is a mixture of two.
static yoke_status check_value(void *user, void *const *args) {
  const uint32_t *words = args[0];
  CHECK(memcmp(words, words + 1, (WORDS - 1) * sizeof *words) == 0);
  ((stage *)user)->calls++;
  return YOKE_OK;
}

static void change_shared_values(actor *self) {
  stage *shared = self->stage;
  for (int i = 0; i < 8; i++) {
    uint32_t words[WORDS];
    memset(words, (int)below(self, 256), sizeof words);
    OK(yoke_node_set_arg(shared->graph, 0, 0, yoke_value(words, sizeof words)));
    if (below(self, 8) == 0)
      OK(yoke_node_set_name(shared->graph, 0, "a change that copies the graph"));
    OK(below(self, 2) ? yoke_graph_run(shared->graph)
                      : yoke_graph_submit(shared->graph, NULL, NULL));
    shared->submissions++;
  }
}

activity *const activities[] = {
    recover,         run_unwatched, be_refused,     cancel_behind_a_hold, cancel_at_any_time,
    wait_for_events, flood,         contest_memory, change_own_values,    change_shared_values};
const size_t activity_count = sizeof activities / sizeof *activities;

// ---- The stage ---------------------------------------------------------------------------------

void stage_open(stage *self, size_t lasting_device) {
  OK(yoke_kernel_create(self->runtime, source, "step_by", NULL, &self->step));
  OK(yoke_kernel_create(self->runtime, source, "missing", NULL, &self->broken));
  self->context = yoke_runtime_opencl_context(self->runtime, lasting_device);
  OK(yoke_graph_create(self->runtime, &self->graph));
  yoke_arg zeros = yoke_value(self->contested, sizeof self->contested);
  OK(yoke_graph_host(self->graph, check_value, self, &zeros, 1, NULL));
}

void stage_close(stage *self) {
  yoke_graph_release(self->graph);
  yoke_kernel_release(self->step);
  yoke_kernel_release(self->broken);
  yoke_runtime_release(self->runtime);
  CHECK(self->calls == self->submissions);
  for (size_t i = 0; i < WORDS; i++)
    CHECK(self->contested[i] == self->additions);
}
