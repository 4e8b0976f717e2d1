// Warm work is enqueued by the thread that submits it, and ends as it would on the long way.
#include "tests/faults/rig.h"
#include "tests/support/spinning.h"

#include <glob.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
  WARM_ROUNDS = 40,
  ROUNDS = 100
};

static const char *const names[DEVICES] = {"alpha", "beta", "gamma"};
static rig test;

// Beta has the quirks `untimed-queue`, `late-events` and `few-flushes`, and gamma has
// `costly-markers`.
static void set_up(void) {
  driver_machine machine = three_devices();
  machine.platforms[BETA].name = "NVIDIA CUDA";
  machine.platforms[GAMMA].name = "Portable Computing Language";
  for (size_t i = 0; i < DEVICES; i++)
    machine.devices[i].clock = DRIVER_CLOCK_MODELLED;
  driver_install(&machine);
  warm_up();
  spinning_force(false);
}

TestSuite(short_way, .init = set_up, .timeout = 300);

static void advance(size_t times) {
  while (times--)
    rig_advance(&test, 0, YOKE_ANY_DEVICE);
}

static yoke_status read_first(void) {
  uint32_t word;
  yoke_status status =
      yoke_stream_read(test.stream, test.arrays[0].buffer, yoke_bytes(0, sizeof word), &word);
  cr_assert(status != YOKE_OK || word == test.arrays[0].expected[0]);
  return status;
}

static void launch_and_read(void) {
  advance(1);
  OK(read_first());
}

static void launch_and_finish(void) {
  advance(1);
  OK(yoke_stream_finish(test.stream));
}

static void burst_and_read(void) {
  advance(8);
  OK(read_first());
}

static void burst_and_finish(void) {
  advance(8);
  OK(yoke_stream_finish(test.stream));
}

static void graph_and_acquire(void) {
  yoke_stream *stream = test.stream;
  test.stream = NULL;
  advance(4);
  yoke_run_release(rig_submit(&test, (yoke_run_options){0}));
  expect_right(&test, 0);
  test.stream = stream;
}

static void open_warm(size_t device, double timeout, void (*round)(void)) {
  driver_reset();
  rig_open(&test, (yoke_runtime_options){.devices = names[device],
                                         .policy = YOKE_POLICY_AUTO,
                                         .device_timeout = timeout});
  rig_use_stream(&test);
  for (int i = 0; i < WARM_ROUNDS; i++)
    round();
}

// What the driver saw in some rounds.
typedef struct traffic {
  uint64_t launches, events, untimed, markers, reads;
  uint64_t own_launches, own_reads; // Enqueued by this thread.
} traffic;

static traffic observe(void (*round)(void)) {
  driver_reset();
  for (int i = 0; i < ROUNDS; i++)
    round();
  driver_counts all = driver_count();
  cr_assert_eq(all.misuses, 0);
  return (traffic){all.moments[DRIVER_clEnqueueNDRangeKernel],
                   all.launch_events,
                   all.untimed_launches,
                   all.moments[DRIVER_clEnqueueMarkerWithWaitList],
                   all.moments[DRIVER_clEnqueueReadBuffer],
                   all.own_moments[DRIVER_clEnqueueNDRangeKernel],
                   all.own_moments[DRIVER_clEnqueueReadBuffer]};
}

static bool is_most(uint64_t part, uint64_t whole) {
  return 10 * part >= 9 * whole;
}

// Where no copy ends a round, one event or marker must.
static bool has_few_events(traffic seen, size_t device, bool ends_with_read) {
  return device == GAMMA
             ? seen.markers <= seen.launches / 8
             : seen.markers + seen.events <= (ends_with_read ? 0 : ROUNDS) + seen.launches / 8;
}

// On a busy machine yoke's threads step in now and then, and a kernel that seems to have held a
// wait up gets events for a while. So one good stretch of rounds will do.
static traffic await_short_way(void (*round)(void), size_t device, bool ends_with_read) {
  for (double since = seconds_now();;) {
    traffic seen = observe(round);
    if (is_most(seen.own_launches, seen.launches) && is_most(seen.own_reads, seen.reads) &&
        has_few_events(seen, device, ends_with_read))
      return seen;
    cr_assert(seconds_now() - since < PATIENCE,
              "%s: %lu of %lu launches and %lu of %lu reads, with %lu events and %lu markers",
              names[device], seen.own_launches, seen.launches, seen.own_reads, seen.reads,
              seen.events, seen.markers);
  }
}

static void expect_short_way(void (*round)(void), bool ends_with_read) {
  for (size_t device = 0; device < DEVICES; device++) {
    open_warm(device, 0, round);
    traffic seen = await_short_way(round, device, ends_with_read);
    cr_assert_geq(seen.launches, ROUNDS);
    cr_expect(device == BETA ? 2 * seen.untimed > seen.launches : !seen.untimed,
              "%s: %lu of %lu launches on an untimed queue", names[device], seen.untimed,
              seen.launches);
    expect_all_right(&test);
    rig_close(&test);
  }
}

Test(short_way, a_launch_and_a_read_are_enqueued_by_the_caller_with_no_event_between) {
  expect_short_way(launch_and_read, true);
}

Test(short_way, so_is_a_burst_before_a_read) {
  expect_short_way(burst_and_read, true);
}

Test(short_way, so_is_a_burst_before_a_finish) {
  expect_short_way(burst_and_finish, false);
}

Test(short_way, so_are_a_small_graph_and_an_acquire) {
  expect_short_way(graph_and_acquire, true);
}

// The launches take long enough for each to be worth a flush.
static uint64_t flushes_in_bursts(size_t device) {
  open_warm(device, 0, launch_and_read);
  driver_arm(
      (driver_fault){DRIVER_DELAY, DRIVER_KERNEL, .times = DRIVER_ALWAYS, .nanoseconds = 30000});
  for (int i = 0; i < WARM_ROUNDS * 10; i++)
    burst_and_read();
  uint64_t before = driver_count().moments[DRIVER_clFlush];
  for (int i = 0; i < ROUNDS; i++)
    burst_and_read();
  uint64_t count = driver_count().moments[DRIVER_clFlush] - before;
  rig_close(&test);
  return count;
}

Test(short_way, launches_are_flushed_unless_the_driver_starts_them_by_itself) {
  await(flushes_in_bursts(ALPHA) > 4 * (uint64_t)ROUNDS);
  await(flushes_in_bursts(BETA) < 2 * (uint64_t)ROUNDS);
}

static yoke_kernel *setter;
static yoke_buffer *set_words;

// Each word's bytes equal some, all or none of the sentinels that an earlier one leaves.
static void set_and_read(void) {
  static const uint32_t words[] = {0, 0, ~0U, ~0U, 0xff00, 0xff00ff, 7, ~0xff00ffU, ~7U};
  static size_t next;
  uint32_t word = words[next++ % (sizeof words / sizeof *words)], got[2];
  yoke_arg args[] = {yoke_whole(set_words, YOKE_READ_WRITE), yoke_value(&word, sizeof word)};
  OK(yoke_stream_launch(
      test.stream,
      &(yoke_launch){.kernel = setter, .range = {.global = {2}}, .args = args, .arg_count = 2}));
  OK(yoke_stream_read(test.stream, set_words, yoke_all(), got));
  cr_assert(got[0] == word && got[1] == word + 1, "%x and %x for %x", got[0], got[1], word);
}

// yoke waits for each event that it has seen complete. The test driver moves a delayed command's
// bytes first.
static uint64_t events_awaited(void) {
  driver_reset();
  driver_arm(
      (driver_fault){DRIVER_DELAY, DRIVER_DOWNLOAD, .times = DRIVER_ALWAYS, .nanoseconds = 500000});
  for (int i = 0; i < ROUNDS; i++)
    set_and_read();
  return driver_count().moments[DRIVER_clWaitForEvents];
}

static uint64_t events_awaited_with(size_t device, const char *statement) {
  char source[200];
  snprintf(source, sizeof source,
           "kernel void set(global uint *p, uint word) {"
           "  p[get_global_id(0)] = word + get_global_id(0); %s }",
           statement);
  open_warm(device, 0, launch_and_read);
  OK(yoke_kernel_create(test.runtime, source, "set", NULL, &setter));
  OK(yoke_buffer_create(test.runtime, 2 * sizeof(uint32_t), NULL, &set_words));
  events_awaited();
  uint64_t count = events_awaited();
  yoke_buffer_release(set_words);
  yoke_kernel_release(setter);
  rig_close(&test);
  return count;
}

Test(short_way, where_events_are_late_a_small_read_ends_once_no_sentinel_is_left) {
  cr_assert_geq(events_awaited_with(ALPHA, ""), ROUNDS);
  await(events_awaited_with(BETA, "") < ROUNDS);
}

Test(short_way, a_read_behind_a_kernel_that_may_print_waits_for_its_event) {
  cr_assert_geq(events_awaited_with(BETA, "if (word == 1) printf(\"never\");"), ROUNDS);
}

Test(short_way, with_a_timeout_the_caller_never_enters_the_driver) {
  void (*const rounds[])(void) = {launch_and_read, burst_and_finish, graph_and_acquire};
  for (size_t i = 0; i < 3; i++) {
    open_warm(i, 600, rounds[i]);
    cr_assert_geq(observe(rounds[i]).launches, ROUNDS);
    cr_assert_eq(driver_count().own_moments[DRIVER_ANY_CALL], 0);
    rig_close(&test);
  }
}

// Runs the check on each device, with cores to spare and without.
static void in_each_setting(void (*check)(size_t device)) {
  for (size_t i = 0; i < 2 * (size_t)DEVICES; i++) {
    spinning_force(i >= DEVICES);
    check(i % DEVICES);
  }
}

// The buffer's memory on the device is freed only when the launches have been retired.
static void check_unattended(size_t device) {
  static const size_t lengths[] = {1, 2, 31, 33, 200, 3000};
  open_warm(device, 0, burst_and_read);
  for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
    yoke_buffer *buffer;
    OK(yoke_buffer_create(test.runtime, sizeof test.arrays[0].words, NULL, &buffer));
    yoke_arg arg = yoke_whole(buffer, YOKE_READ_WRITE);
    yoke_launch launch = {
        .kernel = test.advance, .range.global = {WORDS}, .args = &arg, .arg_count = 1};
    OK(yoke_stream_launch(test.stream, &launch));
    OK(yoke_stream_finish(test.stream));
    for (int round = 0; round < 5; round++)
      burst_and_read();
    driver_counts before = driver_count();
    for (size_t left = lengths[i]; left; left--)
      OK(yoke_stream_launch(test.stream, &launch));
    OK(yoke_buffer_release(buffer));
    await(driver_count().devices[device].kernels == before.devices[device].kernels + lengths[i]);
    await(!driver_count().live[DRIVER_EVENT]);
    await(driver_count().live[DRIVER_BUFFER] < before.live[DRIVER_BUFFER]);
  }
  rig_close(&test);
}

Test(short_way, work_that_nobody_waits_for_runs_and_is_retired) {
  in_each_setting(check_unattended);
}

// How often yoke's threads have left a core, and how many of them are on one or waiting for one.
static uint64_t count_activity(bool *out_is_running) {
  glob_t found;
  uint64_t count = 0;
  cr_assert_eq(glob("/proc/self/task/*/status", 0, NULL, &found), 0);
  for (size_t i = 0; i < found.gl_pathc; i++) {
    char *text = read_text(found.gl_pathv[i]);
    const char *const key = "voluntary_ctxt_switches:";
    bool is_yokes = strstr(text, "Name:\tyoke-");
    *out_is_running |= is_yokes && strstr(text, "State:\tR");
    for (const char *at = text; is_yokes && (at = strstr(at, key));)
      count += strtoull(at += strlen(key), NULL, 10);
    free(text);
  }
  globfree(&found);
  cr_assert_gt(count, 0);
  return count;
}

static bool is_quiet(void) {
  bool is_running = false;
  uint64_t before = count_activity(&is_running);
  usleep(120000);
  return count_activity(&is_running) == before && !is_running;
}

static void check_idle(size_t device) {
  open_warm(device, 0, burst_and_read);
  await(is_quiet());
  burst_and_read();
  advance(3);
  await(is_quiet());
  expect_right(&test, 0);
  rig_close(&test);
}

Test(short_way, an_idle_runtime_wakes_no_thread) {
  in_each_setting(check_idle);
}

typedef enum harm {
  NO_HARM,
  LOST_BYTES,
  LOST_DEVICE
} harm;

typedef struct trouble {
  driver_fault fault;
  harm harm;
} trouble;

typedef struct pattern {
  void (*round)(void);
  size_t launches;
  bool reads;
} pattern;

// Returns whether the fault struck within some rounds.
static bool meet(size_t device, double timeout, trouble own, pattern way) {
  open_warm(device, timeout, way.round);
  size_t armed = driver_arm(own.fault);
  yoke_status read = YOKE_OK, ended = YOKE_OK;
  for (int round = 0; round < WARM_ROUNDS && !driver_strikes(armed); round++) {
    advance(way.launches);
    read = way.reads ? read_first() : YOKE_OK;
    ended = way.reads ? YOKE_OK : yoke_stream_finish(test.stream);
  }
  bool has_struck = driver_strikes(armed);
  if (has_struck) {
    read = way.reads ? read : read_first();
    ended = way.reads ? yoke_stream_finish(test.stream) : ended;
    cr_expect(read == (own.harm ? YOKE_ERROR_DATA_LOST : YOKE_OK) &&
                  ended == (own.harm ? YOKE_ERROR_DEVICE : YOKE_OK) &&
                  rig_device(&test, 0).lost == (own.harm == LOST_DEVICE) &&
                  (!own.harm || strstr(yoke_last_error(), "CL_")),
              "%s, with a timeout of %g, %zu launches and a fault at %s: the read gave %d and the "
              "finish %d: %s",
              names[device], timeout, way.launches, driver_moment_name(own.fault.moment), read,
              ended, yoke_last_error());
  }
  rig_close(&test);
  return has_struck;
}

// A timeout forces the long way. A burst may be enqueued by the device's thread, and a lone launch
// must meet its fault on this one.
static void check_faults(size_t device) {
  static const trouble troubles[] = {
      {{DRIVER_FAIL, DRIVER_clEnqueueNDRangeKernel, .skip = 0}, LOST_BYTES},
      {{DRIVER_FAIL, DRIVER_clEnqueueNDRangeKernel, .skip = 2}, LOST_BYTES},
      {{DRIVER_FAIL, DRIVER_clEnqueueReadBuffer, .skip = 0}, NO_HARM},
      {{DRIVER_FAIL, DRIVER_clEnqueueMarkerWithWaitList, .skip = 0}, NO_HARM},
      {{DRIVER_FAIL, DRIVER_KERNEL, .skip = 1}, LOST_DEVICE},
      {{DRIVER_LOSE, DRIVER_KERNEL, .skip = 1}, LOST_DEVICE},
      {{DRIVER_LOSE, DRIVER_clEnqueueNDRangeKernel, .skip = 0}, LOST_DEVICE}};
  static const pattern ways[] = {{launch_and_read, 1, true},
                                 {launch_and_finish, 1, false},
                                 {burst_and_read, 8, true},
                                 {burst_and_finish, 8, false}};
  for (size_t i = 0; i < sizeof troubles / sizeof *troubles; i++) {
    trouble own = troubles[i];
    meet(device, 600, own, ways[0]);
    meet(device, 600, own, ways[3]);
    meet(device, 0, own, ways[2]);
    meet(device, 0, own, ways[3]);
    own.fault.is_own = own.fault.moment < DRIVER_ANY_COMMAND;
    // Gamma needs no copies and no markers. On a busy machine yoke's threads step in for some
    // rounds.
    bool has_struck = device == GAMMA && !own.harm;
    double since = seconds_now();
    do {
      has_struck |= meet(device, 0, own, ways[0]);
      has_struck |= meet(device, 0, own, ways[1]);
    } while (!has_struck && seconds_now() - since < PATIENCE);
    cr_expect(has_struck, "%s: trouble %zu", names[device], i);
  }
}

Test(short_way, a_fault_ends_as_it_does_on_the_long_way) {
  in_each_setting(check_faults);
}

static void check_timed_wait(size_t device) {
  open_warm(device, 0, burst_and_finish);
  driver_arm((driver_fault){DRIVER_STALL, DRIVER_KERNEL, .skip = 1});
  advance(3);
  yoke_run *marker = rig_submit(&test, (yoke_run_options){0});
  FAILS(yoke_run_wait(marker, 0.02), YOKE_PENDING, "waits for");
  await(yoke_run_wait(marker, 0.001) == YOKE_PENDING && strstr(yoke_last_error(), "(advance)"));
  SAYS(names[device]);
  await(driver_strikes(0));
  driver_wake();
  OK(finish(marker));
  expect_right(&test, 0);
  rig_close(&test);
}

Test(short_way, a_timed_wait_returns_while_the_device_is_stalled) {
  in_each_setting(check_timed_wait);
}

static void *cancel_soon(void *run) {
  usleep(30000);
  yoke_run_cancel(run);
  return NULL;
}

static void check_cancelled_wait(size_t device) {
  open_warm(device, 0, burst_and_read);
  driver_arm((driver_fault){DRIVER_STALL, DRIVER_KERNEL, .skip = 0});
  advance(2);
  yoke_stream *second;
  yoke_run *marker;
  pthread_t thread;
  yoke_arg arg = yoke_whole(test.arrays[0].buffer, YOKE_READ);
  OK(yoke_stream_create(test.runtime, &second));
  OK(yoke_stream_host(second, NULL, NULL, &arg, 1));
  OK(yoke_stream_mark(second, NULL, &marker));
  cr_assert_eq(pthread_create(&thread, NULL, cancel_soon, marker), 0);
  double start = seconds_now();
  FAILS(yoke_run_wait(marker, PATIENCE), YOKE_ERROR_CANCELLED, "cancelled");
  cr_assert_lt(seconds_now() - start, 2.5, "only the first reminder ended the wait");
  pthread_join(thread, NULL);
  await(driver_strikes(0));
  driver_wake();
  expect_right(&test, 0);
  yoke_run_release(marker);
  yoke_stream_release(second);
  rig_close(&test);
}

Test(short_way, a_cancelled_wait_returns_while_the_device_is_stalled) {
  in_each_setting(check_cancelled_wait);
}

enum {
  HANDLES = 5,
  ORDERS = 120
};

// The handles are the runtime, the kernel, a wrapped buffer, the stream and a marker.
Test(short_way, handles_are_released_in_any_order_with_work_in_flight) {
  for (size_t order = 0; order < ORDERS; order++) {
    spinning_force(order / DEVICES % 2);
    open_warm(order % DEVICES, 0, launch_and_read);
    advance(2);
    yoke_run *marker = rig_submit(&test, (yoke_run_options){0});
    advance(2);
    rig last = test;
    test.runtime = NULL, test.advance = NULL, test.arrays[0].buffer = NULL, test.stream = NULL;
    rig_release(&test);
    int left[HANDLES] = {0, 1, 2, 3, 4};
    for (size_t count = HANDLES, rest = order; count; rest /= count--) {
      int handle = left[rest % count];
      left[rest % count] = left[count - 1];
      yoke_runtime_release(handle == 0 ? last.runtime : NULL);
      yoke_kernel_release(handle == 1 ? last.advance : NULL);
      OK(yoke_buffer_release(handle == 2 ? last.arrays[0].buffer : NULL));
      yoke_stream_release(handle == 3 ? last.stream : NULL);
      yoke_run_release(handle == 4 ? marker : NULL);
    }
    cr_assert_arr_eq(test.arrays[0].words, test.arrays[0].expected, sizeof test.arrays[0].words);
    expect_driver_clean(PATIENCE);
  }
}
