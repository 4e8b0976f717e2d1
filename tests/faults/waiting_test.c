// A run that waits holds up only what depends on it, says what it waits for, and piles nothing up.
#include "tests/faults/rig.h"

#include <malloc.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>

TestSuite(waiting, .init = install_three_devices, .timeout = 120);

static rig test;
static cl_context context;
static sem_t opened;
static yoke_task *_Atomic started;
static atomic_size_t calls;

static cl_event new_event(void) {
  cl_device_id device = rig_device(&test, ALPHA).opencl_device;
  if (!context)
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  return clCreateUserEvent(context, NULL);
}

static void set_event(cl_event event, cl_int status) {
  cr_assert_eq(clSetUserEventStatus(event, status), CL_SUCCESS);
  clReleaseEvent(event);
}

static void close_rig(void) {
  if (context)
    clReleaseContext(context);
  rig_close(&test);
}

static yoke_run *submit_after(cl_event event) {
  return rig_submit(&test, (yoke_run_options){.wait_events = &event, .wait_event_count = 1});
}

static yoke_region words_at(size_t first, size_t count) {
  return yoke_bytes(first * sizeof(uint32_t), count * sizeof(uint32_t));
}

static void advance_part(size_t first, size_t count) {
  yoke_arg arg = yoke_part(test.arrays[0].buffer, words_at(first, count), YOKE_READ_WRITE);
  yoke_launch launch = {
      .kernel = test.advance, .range.global = {count}, .args = &arg, .arg_count = 1};
  OK(yoke_graph_launch(test.graph, &launch, NULL));
  for (size_t i = first; i < first + count; i++)
    test.arrays[0].expected[i] = advanced(test.arrays[0].expected[i]);
}

static void expect_waiting_for(yoke_run *run, const char *text) {
  await(yoke_run_poll(run) == YOKE_PENDING && strstr(yoke_last_error(), text));
}

static yoke_status wait_until_opened(void *user, void *const *args) {
  (void)user, (void)args;
  sem_wait(&opened);
  return YOKE_OK;
}

static yoke_status count_call(void *user, void *const *args) {
  (void)user, (void)args;
  calls++;
  return YOKE_OK;
}

static void keep_task(void *user, yoke_task *task, void *const *args) {
  (void)user, (void)args;
  started = task;
}

static void add_host(yoke_host_function *function, size_t target) {
  yoke_arg arg = yoke_whole(test.arrays[target].buffer, YOKE_READ_WRITE);
  OK(yoke_graph_host(test.graph, function, NULL, &arg, 1, NULL));
}

Test(waiting, an_event_holds_up_only_the_runs_that_conflict) {
  rig_open(&test, (yoke_runtime_options){0});
  cl_event event = new_event();
  advance_part(0, 64);
  rig_mix(&test, 1, 2, ALPHA);
  yoke_run *gated = submit_after(event);
  uint32_t word = 9;
  OK(yoke_graph_fill(test.graph, test.arrays[0].buffer, words_at(32, 64), &word, sizeof word,
                     NULL));
  for (size_t i = 32; i < 96; i++)
    test.arrays[0].expected[i] = word;
  yoke_run *second = rig_submit(&test, (yoke_run_options){0});
  advance_part(64, 64);
  yoke_run *third = rig_submit(&test, (yoke_run_options){0});
  advance_part(128, 128);
  rig_mix(&test, 3, 2, ALPHA);
  OK(rig_run(&test));
  OK(yoke_host_acquire(test.arrays[0].buffer, words_at(128, 128), YOKE_READ_WRITE, NULL));
  OK(yoke_host_release(test.arrays[0].buffer, words_at(128, 128), YOKE_READ_WRITE));
  rig_advance(&test, 2, BETA);
  yoke_run *writer = rig_submit(&test, (yoke_run_options){0});
  expect_waiting_for(third, "wait event 0 of run 1");
  expect_waiting_for(writer, "wait event 0 of run 1");
  set_event(event, CL_COMPLETE);
  OK(finish(gated) || finish(second) || finish(third) || finish(writer));
  expect_all_right(&test);
  close_rig();
}

Test(waiting, runs_that_wait_for_events_hold_no_threads) {
  rig_open(&test, (yoke_runtime_options){0});
  cl_event events[WORDS];
  yoke_run *runs[WORDS];
  rig_exercise(&test);
  size_t threads = count_entries("/proc/self/task");
  for (size_t i = 0; i < WORDS; i++) {
    advance_part(i, 1);
    runs[i] = submit_after(events[i] = new_event());
  }
  expect_waiting_for(runs[WORDS - 1], "event");
  cr_assert_leq(count_entries("/proc/self/task"), threads + 2);
  for (size_t i = WORDS; i-- > WORDS - 8;) {
    set_event(events[i], CL_COMPLETE);
    OK(finish(runs[i]));
  }
  for (size_t i = 0; i < WORDS - 8; i++) {
    set_event(events[i], CL_COMPLETE);
    yoke_run_release(runs[i]);
  }
  expect_right(&test, 0);
  close_rig();
}

Test(waiting, an_event_that_fails_reaches_the_runs_behind_it) {
  rig_open(&test, (yoke_runtime_options){0});
  cl_event event = new_event();
  add_host(count_call, 0);
  yoke_run_release(submit_after(event));
  add_host(count_call, 0);
  yoke_run *behind = rig_submit(&test, (yoke_run_options){0});
  set_event(event, -1);
  FAILS(finish(behind), YOKE_ERROR_DATA_LOST, "wait event 0 failed");
  cr_assert_eq(calls, 0);
  expect_right(&test, 0);
  close_rig();
}

Test(waiting, a_pending_run_names_the_hold_task_function_build_or_device) {
  rig_open(&test, (yoke_runtime_options){0});
  sem_init(&opened, 0, 0);
  OK(yoke_host_acquire(test.arrays[0].buffer, words_at(0, 4), YOKE_READ, NULL));
  yoke_arg arg = yoke_whole(test.arrays[0].buffer, YOKE_READ_WRITE);
  OK(yoke_graph_async(test.graph, &(yoke_async){.start = keep_task, .args = &arg, .arg_count = 1},
                      NULL));
  add_host(wait_until_opened, 0);
  yoke_run_release(rig_submit(&test, (yoke_run_options){0}));
  driver_arm((driver_fault){.effect = DRIVER_BLOCK, .moment = DRIVER_clBuildProgram});
  rig_mix(&test, 1, 0, BETA);
  yoke_run *run = rig_submit(&test, (yoke_run_options){0});
  expect_waiting_for(run, "the build of kernel 'mix_in'");
  driver_reset();
  expect_waiting_for(run, "hold on bytes 0 to 15 of buffer 'array 0'");
  OK(yoke_host_release(test.arrays[0].buffer, words_at(0, 4), YOKE_READ));
  expect_waiting_for(run, "the task of node 0 (host) in run 1");
  await(started);
  yoke_task_finish(started, YOKE_OK);
  expect_waiting_for(run, "the host function of node 1 (host) in run 1");
  driver_arm((driver_fault){.effect = DRIVER_STALL, .moment = DRIVER_KERNEL});
  sem_post(&opened);
  expect_waiting_for(run, "on device 1 (beta)");
  await(driver_strikes(0));
  driver_wake();
  OK(finish(run));
  close_rig();
}

Test(waiting, a_long_wait_is_logged_with_its_cause) {
  rig_open(&test, (yoke_runtime_options){0});
  OK(yoke_host_acquire(test.arrays[0].buffer, yoke_all(), YOKE_READ, NULL));
  add_host(count_call, 0);
  yoke_run *run = rig_submit(&test, (yoke_run_options){0});
  FAILS(yoke_run_wait(run, 3.5), YOKE_PENDING, "hold");
  CONTAINS(test.log, "after 3 s, a run is still waiting for the host's hold");
  yoke_run_release(run);
  close_rig();
}

Test(waiting, a_refused_change_does_not_wait_for_a_build) {
  rig_open(&test, (yoke_runtime_options){0});
  driver_arm((driver_fault){DRIVER_BLOCK, DRIVER_clBuildProgram, .times = DRIVER_ALWAYS});
  yoke_slices word = {.bytes = 4}, halo = {.bytes = 4, .halo = 1};
  yoke_arg arg = yoke_sliced(test.arrays[0].buffer, YOKE_READ_WRITE, &word);
  yoke_launch launch = {.kernel = test.advance,
                        .range.global = {WORDS},
                        .args = &arg,
                        .arg_count = 1,
                        .split = YOKE_SPLIT_X};
  OK(yoke_graph_launch(test.graph, &launch, NULL));
  arg.slices = &halo;
  FAILS(yoke_node_set_arg(test.graph, 0, 0, arg), YOKE_ERROR_INVALID, "halo");
  driver_reset();
  close_rig();
}

// The library's growing arrays, on this thread.
static _Thread_local size_t reallocated_bytes;

// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker's names.
void *__real_realloc(void *memory, size_t size);
void *__wrap_realloc(void *memory, size_t size);
void *__wrap_realloc(void *memory, size_t size) {
  reallocated_bytes += size;
  return __real_realloc(memory, size);
}
// NOLINTEND(clang-diagnostic-reserved-identifier)

static size_t heap_bytes(void) {
  struct mallinfo2 heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

Test(waiting, a_submitter_cannot_run_far_ahead) {
  rig_open(&test, (yoke_runtime_options){0});
  add_host(count_call, 0);
  size_t count = is_long_run() ? 1000000 : 50000, before = heap_bytes();
  for (size_t i = 1; i <= count; i++) {
    OK(yoke_graph_submit(test.graph, NULL, NULL));
    cr_assert_leq(i - calls, 5000);
  }
  cr_assert_leq(heap_bytes(), before + (16 << 20));
  close_rig();
  cr_assert_eq(calls, count);
}

Test(waiting, refused_runs_that_nobody_asks_about_do_not_pile_up) {
  rig_open(&test, (yoke_runtime_options){0});
  yoke_arg args[] = {yoke_whole(test.arrays[0].buffer, YOKE_DISCARD), yoke_local(4)};
  yoke_launch launch = {.kernel = test.advance, .range.global = {1}, .args = args, .arg_count = 2};
  OK(yoke_graph_launch(test.graph, &launch, NULL));
  OK(yoke_kernel_build(test.advance));
  size_t before = heap_bytes();
  for (size_t i = 0; i < 20000; i++)
    OK(yoke_graph_submit(test.graph, NULL, NULL));
  expect_lost(&test, 0);
  cr_assert_leq(heap_bytes(), before + (1 << 20));
  expect_right(&test, 0);
  close_rig();
}

Test(waiting, a_submitter_whose_runs_wait_for_it_is_not_blocked) {
  enum {
    RUNS = 3000
  };
  rig_open(&test, (yoke_runtime_options){0});
  sem_init(&opened, 0, 0);
  cl_event event = new_event();
  OK(yoke_host_acquire(test.arrays[0].buffer, yoke_all(), YOKE_READ, NULL));
  add_host(count_call, 1);
  yoke_run_release(submit_after(event));
  add_host(wait_until_opened, 2);
  yoke_run_release(rig_submit(&test, (yoke_run_options){0}));
  for (size_t target = 0; target < 3; target++) {
    add_host(count_call, target);
    for (size_t i = 0; i < (size_t)RUNS << target; i++)
      OK(yoke_graph_submit(test.graph, NULL, NULL));
    yoke_run_release(rig_submit(&test, (yoke_run_options){0}));
  }
  cr_assert_eq(calls, 0);
  set_event(event, CL_COMPLETE);
  sem_post(&opened);
  close_rig();
  cr_assert_eq(calls, 7 * RUNS + 4);
}

static yoke_status released_with;
static char release_message[512];
static bool was_home;

static yoke_status release_first_array(void *user, void *const *args) {
  (void)user, (void)args;
  array *first = &test.arrays[0];
  released_with = yoke_buffer_release(first->buffer);
  first->buffer = NULL;
  snprintf(release_message, sizeof release_message, "%s", yoke_last_error());
  was_home =
      released_with == YOKE_OK && memcmp(first->words, first->expected, sizeof first->words) == 0;
  return YOKE_OK;
}

Test(waiting, a_host_function_that_releases_a_buffer_waits_for_its_write_back) {
  rig_open(&test, (yoke_runtime_options){0});
  driver_arm((driver_fault){DRIVER_DELAY, DRIVER_DOWNLOAD, .nanoseconds = 400000000});
  rig_advance(&test, 0, ALPHA);
  add_host(release_first_array, 1);
  OK(rig_run(&test));
  cr_assert(was_home, "%s", release_message);
  close_rig();
}

Test(waiting, it_is_told_when_the_write_back_waits_for_the_function_itself) {
  rig_open(&test, (yoke_runtime_options){0});
  add_host(release_first_array, 1);
  rig_mix(&test, 0, 1, ALPHA);
  OK(rig_run(&test));
  cr_assert_eq(released_with, YOKE_PENDING);
  CONTAINS(release_message, "must not be freed yet");
  close_rig();
  cr_assert_arr_eq(test.arrays[0].words, test.arrays[0].expected, sizeof test.arrays[0].words);
}

Test(waiting, changing_a_value_in_flight_copies_no_nodes_and_leaves_the_runs_theirs) {
  enum {
    NODES = 5000,
    STEPS = 40
  };
  rig_open(&test, (yoke_runtime_options){0});
  yoke_buffer *first = test.arrays[0].buffer;
  uint32_t word = 0;
  yoke_node fill = rig_fill(&test, 1, word);
  rig_mix(&test, 0, 1, ALPHA);
  for (size_t i = 0; i < NODES; i++)
    OK(yoke_graph_host(test.graph, NULL, NULL, (yoke_arg[]){yoke_value(&word, sizeof word)}, 1,
                       NULL));
  OK(yoke_graph_run(test.graph));
  OK(yoke_host_acquire(first, yoke_all(), YOKE_READ, NULL));
  for (word = 1; word <= STEPS; word++) {
    size_t before = reallocated_bytes;
    OK(yoke_node_set_arg(test.graph, fill, 1, yoke_value(&word, sizeof word)));
    OK(yoke_node_set_arg(test.graph, 2 + word, 0, yoke_value(&word, sizeof word)));
    cr_assert_leq(reallocated_bytes - before, (size_t)8 * NODES);
    OK(yoke_graph_submit(test.graph, NULL, NULL));
    for (size_t i = 0; i < WORDS; i++) {
      test.arrays[1].expected[i] = word;
      test.arrays[0].expected[i] = advanced(test.arrays[0].expected[i]) + word;
    }
  }
  OK(yoke_node_set_name(test.graph, fill, "a change that copies the graph, values and all"));
  OK(yoke_host_release(first, yoke_all(), YOKE_READ));
  OK(yoke_graph_run(test.graph));
  for (size_t i = 0; i < WORDS; i++)
    test.arrays[0].expected[i] = advanced(test.arrays[0].expected[i]) + STEPS;
  expect_all_right(&test);
  close_rig();
}
