// Keeps a 1 ms timer going on a libuv loop while yoke opens the devices, builds a kernel, moves a
// gigabyte to them and back, and shuts down. It prints how late the timer was at worst.
// Usage: event_loop [MEBIBYTES]
#include <linux/sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <uv.h>
#include <yoke_loop.h>

static const char source[] = "kernel void advance(global uint *x) { x[get_global_id(0)] += STEP; }";

enum {
  PARTS = 16
};

typedef struct application {
  yoke_loop *loop;
  uv_timer_t timer;
  uint64_t last_tick, worst_gap, ticks;
  bool has_failed;

  size_t count;
  uint32_t *numbers, step;
  yoke_runtime *runtime;
  yoke_kernel *kernel;
  yoke_buffer *buffer;
  yoke_graph *graph;
} application;

static void on_tick(uv_timer_t *timer) {
  application *self = timer->data;
  uint64_t now = uv_hrtime(), gap = now - self->last_tick;
  self->worst_gap = gap > self->worst_gap ? gap : self->worst_gap;
  self->last_tick = now;
  self->ticks++;
}

static void end_phase(application *self, const char *name, yoke_status status,
                      const char *message) {
  on_tick(&self->timer); // A delay that is still going on counts too.
  double delay = (double)self->worst_gap / 1e6 - 1;
  printf("%-16s %6llu ticks, worst delay %.2f ms\n", name, (unsigned long long)self->ticks - 1,
         delay > 0 ? delay : 0);
  self->worst_gap = self->ticks = 0;
  if (status != YOKE_OK)
    fprintf(stderr, "%s\n", message);
  self->has_failed |= status != YOKE_OK;
}

// This and tear_down block, so they run through yoke_loop_call.
static yoke_status set_up(void *user) {
  application *self = user;
  if (!(self->numbers = malloc(self->count * sizeof(uint32_t))))
    return yoke_fail(YOKE_ERROR_MEMORY, "there is no memory for the numbers");
  for (size_t i = 0; i < self->count; i++)
    self->numbers[i] = (uint32_t)i;
  // The data moves even to a CPU, and a step of its own keeps the kernel out of every cache.
  char options[32];
  snprintf(options, sizeof options, "-DSTEP=%uu", self->step = (uint32_t)uv_hrtime() | 1);
  yoke_runtime_create(&(yoke_runtime_options){.discrete = 1, .cache_path = "off"}, &self->runtime);
  yoke_kernel_create(self->runtime, source, "advance", options, &self->kernel);
  yoke_buffer_wrap(self->runtime, self->numbers, self->count * sizeof(uint32_t), NULL,
                   &self->buffer);
  yoke_graph_create(self->runtime, &self->graph);
  size_t items = self->count / PARTS, bytes = items * sizeof(uint32_t);
  for (size_t i = 0; i < PARTS; i++) {
    yoke_arg part = yoke_part(self->buffer, yoke_bytes(i * bytes, bytes), YOKE_READ_WRITE);
    yoke_launch launch = {
        .kernel = self->kernel, .range.global = {items}, .args = &part, .arg_count = 1};
    yoke_graph_launch(self->graph, &launch, NULL);
  }
  // A host node with no function brings the results to the host before the run ends.
  yoke_arg results = yoke_whole(self->buffer, YOKE_READ);
  return yoke_graph_host(self->graph, NULL, NULL, &results, 1, NULL);
}

static yoke_status tear_down(void *user) {
  application *self = user;
  size_t wrong = 0;
  for (size_t i = 0; !self->has_failed && i < self->count; i++)
    wrong += self->numbers[i] != (uint32_t)i + self->step;
  yoke_graph_release(self->graph);
  yoke_kernel_release(self->kernel);
  yoke_buffer_release(self->buffer);
  yoke_runtime_release(self->runtime);
  free(self->numbers);
  return wrong ? yoke_fail(YOKE_ERROR_HOST, "%zu numbers are wrong", wrong) : YOKE_OK;
}

static void on_torn_down(void *user, yoke_status status, const char *message) {
  application *self = user;
  end_phase(self, "tear down", status, message);
  uv_close((uv_handle_t *)&self->timer, NULL);
}

static void on_run_ended(void *user, yoke_status status, const char *message) {
  application *self = user;
  end_phase(self, "build and run", status, message);
  if ((status = yoke_loop_call(self->loop, tear_down, on_torn_down, self)) != YOKE_OK)
    on_torn_down(self, status, yoke_last_error());
}

static void on_set_up(void *user, yoke_status status, const char *message) {
  application *self = user;
  end_phase(self, "set up", status, message);
  yoke_run_options options = {.callback = on_run_ended, .user = self};
  if (status != YOKE_OK)
    on_run_ended(self, YOKE_OK, "");
  else if ((status = yoke_loop_submit(self->loop, self->graph, &options, NULL)) != YOKE_OK)
    on_run_ended(self, status, yoke_last_error());
}

// With no core to spare, this thread would wait out the time slices of busy ones. From Linux 6.12
// any thread may ask for short slices, and then gets a core sooner. Threads started later do not
// inherit it.
static void ask_for_short_slices(void) {
  struct {
    uint32_t size, policy;
    uint64_t flags;
    int32_t nice;
    uint32_t priority;
    uint64_t slice_nanoseconds, deadline, period;
  } attributes = {.size = sizeof attributes,
                  .flags = SCHED_FLAG_RESET_ON_FORK,
                  .nice = getpriority(PRIO_PROCESS, 0),
                  .slice_nanoseconds = 100000};
  if (syscall(SYS_sched_getscheduler, 0) == SCHED_NORMAL)
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}

int main(int count, char **arguments) {
  char *rest = "";
  unsigned long mebibytes = count > 1 ? strtoul(arguments[1], &rest, 10) : 1024;
  if (count > 2 || *rest || mebibytes < 1 || mebibytes > 1 << 20)
    return fputs("Usage: event_loop [MEBIBYTES]\n", stderr), 2;
  application self = {.count = (mebibytes << 20) / sizeof(uint32_t), .timer.data = &self};
  ask_for_short_slices();
  uv_loop_t *uv_loop = uv_default_loop();
  yoke_loop_create_uv(uv_loop, &self.loop);
  if (yoke_loop_call(self.loop, set_up, on_set_up, &self) != YOKE_OK)
    return fprintf(stderr, "%s\n", yoke_last_error()), 1;
  uv_timer_init(uv_loop, &self.timer);
  uv_timer_start(&self.timer, on_tick, 1, 1);
  self.last_tick = uv_hrtime();
  uv_run(uv_loop, UV_RUN_DEFAULT);
  yoke_loop_release(self.loop);
  return uv_loop_close(uv_loop) != 0 || self.has_failed;
}
