// A stream's markers: what they wait for, and what they report.
#include "tests/api/stream_fixture.h"

#include <stdatomic.h>
#include <time.h>
#include <unistd.h>
#include <yoke_opencl.h>

TestSuite(stream_marker, .init = open_stream, .fini = close_stream, .timeout = 300);

// ---- Markers

typedef struct outcome {
  yoke_run *run;
  sem_t called;
  int calls, value;
  yoke_status status;
} outcome;

static void note_outcome(void *user, yoke_status status, const char *message) {
  (void)message;
  outcome *own = user;
  own->calls++;
  own->status = status;
  yoke_stream_read(stream, numbers, yoke_bytes(0, sizeof(int)), &own->value);
  sem_post(&own->called);
}

static void mark_calling_back(outcome *own, int relayed) {
  *own = (outcome){0};
  sem_init(&own->called, 0, 0);
  yoke_run_options options = {.callback = note_outcome, .user = own, .relayed = relayed};
  OK(yoke_stream_mark(stream, &options, &own->run));
}

Test(stream_marker, a_callback_comes_once_with_nobody_waiting_and_may_use_the_stream) {
  outcome seen;
  for (int round = 1; round <= WARM; round++) {
    OK(add_to(numbers, 1));
    mark_calling_back(&seen, 0);
    if (round % 2)
      sem_wait(&seen.called);
    OK(finish(seen.run));
    cr_assert(seen.calls == 1 && seen.status == YOKE_OK && seen.value == round);
  }
}

Test(stream_marker, a_callback_tells_of_a_failure_unless_it_is_relayed) {
  for (int relayed = 0; relayed < 2; relayed++) {
    outcome seen;
    add_refused(new_buffer(BYTES, NULL));
    mark_calling_back(&seen, relayed);
    sem_wait(&seen.called);
    cr_assert_eq(seen.status, YOKE_ERROR_INVALID);
    cr_assert_eq(yoke_stream_finish(stream), relayed ? YOKE_ERROR_INVALID : YOKE_OK);
    FAILS(finish(seen.run), YOKE_ERROR_INVALID, "add");
  }
}

static cl_event new_event(void) {
  cl_event event = clCreateUserEvent(yoke_runtime_opencl_context(runtime, 0), NULL);
  cr_assert_not_null(event);
  return event;
}

static cl_int state_of(cl_event event) {
  cl_int state;
  cr_assert_not(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof state, &state, 0));
  return state;
}

Test(stream_marker, a_marker_waits_for_events_and_signals_one) {
  cl_event awaited = new_event(), signal = new_event();
  OK(add_to(numbers, 1));
  yoke_run *marker = mark_with(
      (yoke_run_options){.wait_events = &awaited, .wait_event_count = 1, .signal_event = signal});
  OK(add_to(numbers, 1));
  cr_assert_eq(read_at(numbers, 0), 2);
  expect_waiting_for(marker, "wait event 0");
  cr_assert_gt(state_of(signal), CL_COMPLETE);
  cr_assert_not(clSetUserEventStatus(awaited, CL_COMPLETE));
  OK(finish(marker));
  cr_assert_eq(state_of(signal), CL_COMPLETE);
  clReleaseEvent(awaited);
  clReleaseEvent(signal);
}

Test(stream_marker, a_marker_whose_event_has_come_still_waits_for_the_operations) {
  cl_event awaited = new_event();
  hold(numbers);
  OK(add_to(numbers, 1));
  yoke_run *marker = mark_with((yoke_run_options){.wait_events = &awaited, .wait_event_count = 1});
  cr_assert_not(clSetUserEventStatus(awaited, CL_COMPLETE));
  expect_waiting_for(marker, "the host's hold");
  let_go(numbers);
  OK(finish(marker));
  clReleaseEvent(awaited);
}

static yoke_status wait_until_posted(void *opened, void *const *args) {
  (void)args;
  sem_wait(opened);
  return YOKE_OK;
}

Test(stream_marker, a_wait_that_times_out_names_the_host_function) {
  static sem_t opened;
  sem_init(&opened, 0, 0);
  OK(call_on(numbers, wait_until_posted, &opened));
  OK(add_to(numbers, 1));
  yoke_run *marker = mark();
  expect_waiting_for(marker, "the host function");
  sem_post(&opened);
  OK(finish(marker));
}

Test(stream_marker, cancelling_a_marker_cancels_the_earlier_operations_and_no_others) {
  yoke_buffer *other = new_buffer(BYTES, NULL);
  OK(yoke_kernel_build(adder));
  hold(numbers);
  hold(other);
  OK(add_to(numbers, 1));
  yoke_run *earlier = mark();
  OK(add_to(numbers, 2));
  yoke_run *marker = mark();
  OK(add_to(other, 4));
  OK(yoke_run_cancel(marker));
  FAILS(finish(marker), YOKE_ERROR_CANCELLED, "cancelled");
  FAILS(finish(earlier), YOKE_ERROR_CANCELLED, "cancelled");
  let_go(numbers);
  let_go(other);
  OK(yoke_stream_finish(stream));
  cr_assert(read_at(numbers, 0) == 0 && read_at(other, 0) == 4);
}

// ---- Following

Test(stream_marker, only_the_marker_waits_for_a_run_that_is_followed) {
  yoke_buffer *other = new_buffer(BYTES, "other");
  yoke_run *leader;
  hold(other);
  add(other, 1);
  OK(yoke_graph_submit(graph, NULL, &leader));
  yoke_run *earlier = mark();
  OK(yoke_stream_follow(stream, leader));
  OK(yoke_stream_follow(stream, leader));
  yoke_run_release(leader);
  OK(add_to(numbers, 2));
  yoke_run *follower = mark(), *later = mark();
  OK(finish(earlier));
  cr_assert_eq(read_at(numbers, 0), 2);
  expect_waiting_for(later, "other");
  cr_assert_eq(yoke_run_poll(follower), YOKE_PENDING);
  let_go(other);
  OK(finish(later));
  OK(finish(follower));
}

Test(stream_marker, a_marker_takes_the_failure_of_what_it_follows) {
  yoke_stream *own;
  OK(yoke_stream_create(runtime, &own));
  hold(numbers);
  OK(call_on(numbers, fail_with, "the leader fell"));
  yoke_run *leader = mark(), *follower;
  OK(yoke_stream_follow(own, leader));
  OK(yoke_stream_mark(own, NULL, &follower));
  let_go(numbers);
  FAILS(finish(follower), YOKE_ERROR_HOST, "the leader fell");
  OK(yoke_stream_finish(own));

  // It has ended by now, and many that succeed come after it.
  FAILS(yoke_run_wait(leader, PATIENCE), YOKE_ERROR_HOST, "the leader fell");
  OK(yoke_stream_follow(own, leader));
  yoke_run_release(leader);
  for (int i = 0; i < WARM; i++) {
    OK(yoke_run_wait(leader = mark(), PATIENCE));
    OK(yoke_stream_follow(own, leader));
    yoke_run_release(leader);
  }
  FAILS(yoke_stream_finish(own), YOKE_ERROR_HOST, "the leader fell");
  yoke_stream_release(own);
}

Test(stream_marker, cancelling_a_marker_spares_what_it_follows) {
  yoke_run *leader;
  hold(numbers);
  add(numbers, 1);
  OK(yoke_graph_submit(graph, NULL, &leader));
  OK(yoke_stream_follow(stream, leader));
  yoke_run *follower = mark();
  OK(yoke_run_cancel(follower));
  OK(yoke_stream_follow(stream, leader)); // The stream's last marker has nobody to tell.
  yoke_stream_release(stream);
  stream = NULL;
  let_go(numbers);
  OK(finish(leader));
  cr_assert_neq(finish(follower), YOKE_PENDING);
  cr_assert_eq(value_at(numbers, 0), 1);
}

Test(stream_marker, it_follows_only_a_run_of_its_own_runtime) {
  yoke_run *foreign = mark();
  close_stream();
  open_stream();
  FAILS(yoke_stream_follow(stream, foreign), YOKE_ERROR_INVALID, "another runtime");
  FAILS(yoke_stream_time(stream), YOKE_ERROR_INVALID, "another runtime");
  yoke_stream_clear_error(stream);
  FAILS(yoke_stream_follow(stream, NULL), YOKE_ERROR_INVALID, "the run is NULL");
  cr_assert_eq(yoke_stream_follow(NULL, foreign), YOKE_ERROR_INVALID);
  OK(finish(foreign));
}

// ---- Timing

typedef struct span {
  uint64_t start, end;
} span;

static uint64_t now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static yoke_status note_span(void *out_span, void *const *args) {
  (void)args;
  ((span *)out_span)->start = now();
  usleep(2000);
  ((span *)out_span)->end = now();
  return YOKE_OK;
}

// Adds a marker, whose times must lie between `before` and its end.
static span times_since(uint64_t before) {
  span times;
  yoke_run *marker = mark();
  OK(yoke_run_wait(marker, PATIENCE));
  uint64_t after = now();
  OK(yoke_run_times(marker, &times.start, &times.end));
  yoke_run_release(marker);
  cr_assert(before <= times.start && times.start <= times.end && times.end <= after,
            "%ld to %ld, of %ld ns", (long)(times.start - before), (long)(times.end - before),
            (long)(after - before));
  return times;
}

static void check_times(void) {
  span early, first, last;
  yoke_device_info device = {0};
  OK(yoke_runtime_device(runtime, 0, &device));
  OK(call_on(numbers, note_span, &early));
  OK(yoke_stream_time(stream));
  OK(call_on(numbers, note_span, &first));
  OK(add_to(numbers, 1));
  OK(call_on(numbers, note_span, &last));
  read_at(numbers, 0);
  span all = times_since(early.end);
  cr_assert(all.start <= first.start && last.end <= all.end);

  for (int round = 0; round < WARM; round++) {
    uint64_t before = now();
    bool is_timed = round % 5 != 4;
    if (is_timed)
      OK(yoke_stream_time(stream));
    if (round % 5 == 0)
      OK(yoke_stream_write(stream, numbers, yoke_all(), (int[COUNT]){0}));
    else if (round % 5 == 1)
      OK(yoke_stream_fill(stream, numbers, yoke_all(), "", 1));
    else if (round % 5 == 3)
      read_at(numbers, 0);
    else
      OK(add_to(numbers, 1));
    span times = times_since(before);
    cr_assert_eq(times.start < times.end, is_timed, "round %d on %s", round, device.platform);
  }
}

Test(stream_marker, a_marker_has_the_times_of_the_timed_operations_before_it) {
  on_each_machine(check_times);
  close_stream();
  open_stream_with((yoke_runtime_options){.devices = "portable", .timing = YOKE_TIMING_OFF});
  check_times();
}

Test(stream_on_rusticl, a_marker_has_times_by_the_hosts_clock, .fini = close_stream,
     .timeout = 300) {
  open_stream_with((yoke_runtime_options){.devices = "rusticl"});
  check_times();
}

Test(stream_marker, only_a_marker_that_has_ended_has_times) {
  span times;
  yoke_run *run;
  hold(numbers);
  OK(add_to(numbers, 1));
  yoke_run *marker = mark();
  cr_assert_eq(yoke_run_times(marker, &times.start, &times.end), YOKE_PENDING);
  let_go(numbers);
  FAILS(yoke_run_times(marker, NULL, &times.end), YOKE_ERROR_INVALID, "NULL");
  FAILS(yoke_run_times(NULL, &times.start, &times.end), YOKE_ERROR_INVALID, "the run is NULL");
  OK(finish(marker));
  OK(yoke_graph_submit(graph, NULL, &run));
  OK(yoke_run_wait(run, PATIENCE));
  FAILS(yoke_run_times(run, &times.start, &times.end), YOKE_ERROR_INVALID, "only a marker");
  yoke_run_release(run);
}
