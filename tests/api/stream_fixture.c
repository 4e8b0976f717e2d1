#include "tests/api/stream_fixture.h"

yoke_stream *stream;
yoke_kernel *adder;

void open_stream_with(yoke_runtime_options options) {
  open_with(options);
  adder = kernel_named("add");
  OK(yoke_stream_create(runtime, &stream));
}

void open_stream(void) {
  open_stream_with((yoke_runtime_options){.discrete = 1});
}

void close_stream(void) {
  yoke_stream_release(stream);
  stream = NULL;
  close_all();
}

void on_each_machine(void (*check)(void)) {
  const yoke_runtime_options machines[] = {
      {.devices = "portable"},
      {.devices = "portable", .discrete = 1},
      {.policy = YOKE_POLICY_ROUND_ROBIN, .discrete = 1},
  };
  check();
  for (size_t i = 0; i < sizeof machines / sizeof *machines; i++) {
    close_stream();
    open_stream_with(machines[i]);
    check();
  }
}

yoke_status launch_on(yoke_stream *own, yoke_kernel *kernel, yoke_buffer *buffer, int amount) {
  yoke_arg args[] = {yoke_part(buffer, yoke_bytes(0, BYTES), YOKE_READ_WRITE), INT(amount)};
  return yoke_stream_launch(
      own, &(yoke_launch){.kernel = kernel, .range.global = {COUNT}, .args = args, .arg_count = 2});
}

yoke_status add_to(yoke_buffer *buffer, int amount) {
  return launch_on(stream, adder, buffer, amount);
}

void add_refused(yoke_buffer *buffer) {
  yoke_arg args[] = {yoke_whole(buffer, YOKE_READ_WRITE), INT(1), INT(2)};
  OK(yoke_stream_launch(
      stream,
      &(yoke_launch){.kernel = adder, .range.global = {COUNT}, .args = args, .arg_count = 3}));
}

yoke_status try_read(yoke_buffer *buffer) {
  return yoke_stream_read(stream, buffer, yoke_bytes(0, sizeof(int)), &(int){0});
}

int read_at(yoke_buffer *buffer, size_t index) {
  int value = -1;
  OK(yoke_stream_read(stream, buffer, yoke_bytes(index * sizeof value, sizeof value), &value));
  return value;
}

yoke_status call_on(yoke_buffer *buffer, yoke_host_function *function, void *user) {
  yoke_arg arg = yoke_whole(buffer, YOKE_READ_WRITE);
  return yoke_stream_host(stream, function, user, &arg, 1);
}

yoke_status fail_with(void *text, void *const *args) {
  (void)args;
  return yoke_fail(YOKE_ERROR_HOST, "%s", (const char *)text);
}

yoke_status triple(void *user, void *const *args) {
  (void)user;
  for (int *number = args[0], *end = number + COUNT; number < end; number++)
    *number *= 3;
  return YOKE_OK;
}

yoke_run *mark_with(yoke_run_options options) {
  yoke_run *run;
  OK(yoke_stream_mark(stream, &options, &run));
  return run;
}

yoke_run *mark(void) {
  return mark_with((yoke_run_options){0});
}

yoke_status finish(yoke_run *run) {
  yoke_status status = yoke_run_wait(run, PATIENCE);
  yoke_run_release(run);
  return status;
}

void hold(yoke_buffer *buffer) {
  OK(yoke_host_acquire(buffer, yoke_all(), YOKE_READ_WRITE, NULL));
}

void let_go(yoke_buffer *buffer) {
  OK(yoke_host_release(buffer, yoke_all(), YOKE_READ_WRITE));
}

void expect_waiting_for(yoke_run *run, const char *text) {
  for (int i = 0; i < 3000; i++) {
    cr_assert_eq(yoke_run_wait(run, 0.01), YOKE_PENDING);
    if (strstr(yoke_last_error(), text))
      break;
  }
  SAYS(text);
}

uint64_t nodes_run(void) {
  uint64_t count = 0;
  for (size_t i = 0; i < yoke_runtime_device_count(runtime); i++)
    count += totals_of(i).nodes;
  return count;
}
