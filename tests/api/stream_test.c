// The header's contract for streams, sentence by sentence.
#include "tests/api/fixture.h"

#include <pthread.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>
#include <yoke_opencl.h>

enum {
  BYTES = COUNT * sizeof(int),
  WARM = 50 // Enough rounds for the later ones to take the short way.
};

static const double PATIENCE = 60;
static yoke_stream *stream;
static yoke_kernel *adder;

static void open_stream_with(yoke_runtime_options options) {
  open_with(options);
  adder = kernel_named("add");
  OK(yoke_stream_create(runtime, &stream));
}

static void open_stream(void) {
  open_stream_with((yoke_runtime_options){.discrete = 1});
}

static void close_stream(void) {
  yoke_stream_release(stream);
  stream = NULL;
  close_all();
}

TestSuite(stream, .init = open_stream, .fini = close_stream, .timeout = 300);

// Runs the check with each kind of memory, on one device and on two.
static void on_each_machine(void (*check)(void)) {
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

static yoke_status launch_on(yoke_stream *own, yoke_kernel *kernel, yoke_buffer *buffer,
                             int amount) {
  yoke_arg args[] = {yoke_part(buffer, yoke_bytes(0, BYTES), YOKE_READ_WRITE), INT(amount)};
  return yoke_stream_launch(
      own, &(yoke_launch){.kernel = kernel, .range.global = {COUNT}, .args = args, .arg_count = 2});
}

static yoke_status add_to(yoke_buffer *buffer, int amount) {
  return launch_on(stream, adder, buffer, amount);
}

// The call succeeds, and the launch is then refused for an argument too many.
static void add_refused(yoke_buffer *buffer) {
  yoke_arg args[] = {yoke_whole(buffer, YOKE_READ_WRITE), INT(1), INT(2)};
  OK(yoke_stream_launch(
      stream,
      &(yoke_launch){.kernel = adder, .range.global = {COUNT}, .args = args, .arg_count = 3}));
}

static yoke_status try_read(yoke_buffer *buffer) {
  return yoke_stream_read(stream, buffer, yoke_bytes(0, sizeof(int)), &(int){0});
}

static int read_at(yoke_buffer *buffer, size_t index) {
  int value = -1;
  OK(yoke_stream_read(stream, buffer, yoke_bytes(index * sizeof value, sizeof value), &value));
  return value;
}

static yoke_status call_on(yoke_buffer *buffer, yoke_host_function *function, void *user) {
  yoke_arg arg = yoke_whole(buffer, YOKE_READ_WRITE);
  return yoke_stream_host(stream, function, user, &arg, 1);
}

static yoke_status fail_with(void *text, void *const *args) {
  (void)args;
  return yoke_fail(YOKE_ERROR_HOST, "%s", (const char *)text);
}

static yoke_status triple(void *user, void *const *args) {
  (void)user;
  for (int *number = args[0], *end = number + COUNT; number < end; number++)
    *number *= 3;
  return YOKE_OK;
}

static yoke_run *mark_with(yoke_run_options options) {
  yoke_run *run;
  OK(yoke_stream_mark(stream, &options, &run));
  return run;
}

static yoke_run *mark(void) {
  return mark_with((yoke_run_options){0});
}

static yoke_status finish(yoke_run *run) {
  yoke_status status = yoke_run_wait(run, PATIENCE);
  yoke_run_release(run);
  return status;
}

static void hold(yoke_buffer *buffer) {
  OK(yoke_host_acquire(buffer, yoke_all(), YOKE_READ_WRITE, NULL));
}

static void let_go(yoke_buffer *buffer) {
  OK(yoke_host_release(buffer, yoke_all(), YOKE_READ_WRITE));
}

static void expect_waiting_for(yoke_run *run, const char *text) {
  for (int i = 0; i < 3000; i++) {
    cr_assert_eq(yoke_run_wait(run, 0.01), YOKE_PENDING);
    if (strstr(yoke_last_error(), text))
      break;
  }
  SAYS(text);
}

static uint64_t nodes_run(void) {
  uint64_t count = 0;
  for (size_t i = 0; i < yoke_runtime_device_count(runtime); i++)
    count += totals_of(i).nodes;
  return count;
}

// ---- Operations

static void check_each_operation(void) {
  yoke_buffer *other = new_buffer(BYTES, NULL);
  for (int round = 0; round < WARM; round++) {
    int pair[] = {round, -round}, got[COUNT];
    OK(yoke_stream_fill(stream, numbers, yoke_all(), pair, sizeof pair));
    pair[0] = 1000; // Each call has copied what it was given.
    OK(yoke_stream_write(stream, numbers, yoke_bytes(8, sizeof(int)), pair));
    pair[0] = 0;
    OK(add_to(numbers, 2));
    if (round % 4 == 0)
      OK(call_on(numbers, triple, NULL));
    OK(yoke_stream_copy(stream, other, yoke_all(), numbers, yoke_all()));
    OK(add_to(numbers, 100));
    OK(yoke_stream_read(stream, other, yoke_all(), got));
    for (int i = 0; i < COUNT; i++)
      cr_assert_eq(got[i], ((i == 2 ? 1000 : round * (i % 2 ? -1 : 1)) + 2) * (round % 4 ? 1 : 3));
    cr_assert_eq(read_at(numbers, 2), got[2] + 100);
  }
  OK(yoke_stream_finish(stream));
}

Test(stream, each_operation_sees_those_before_it_and_none_after) {
  on_each_machine(check_each_operation);
}

static void check_sizes(void) {
  enum {
    LIMIT = YOKE_MAX_QUEUED_WRITE,
    SIZE = 16 * LIMIT
  };
  const yoke_region regions[] = {yoke_bytes(3, 1),
                                 yoke_rows(5, 7, 9, 31),
                                 yoke_bytes(1, LIMIT),
                                 yoke_bytes(2, LIMIT + 1),
                                 yoke_rows(9, 128, LIMIT / 128, 200),
                                 yoke_rows(11, 129, 1000, 300),
                                 yoke_bytes(0, SIZE)};
  static unsigned char expected[SIZE], given[SIZE], got[SIZE + 1];
  memset(expected, 0, SIZE);
  yoke_buffer *large = new_buffer(SIZE, NULL);
  yoke_kernel *bump =
      kernel_from("kernel void bump(global uchar *x) { x[get_global_id(0)]++; }", "bump", NULL);
  yoke_arg all = yoke_whole(large, YOKE_READ_WRITE);
  for (size_t turn = 0; turn < 3 * sizeof regions / sizeof *regions; turn++) {
    yoke_region region = regions[turn % (sizeof regions / sizeof *regions)];
    size_t size = region.rows * region.row_bytes;
    for (size_t i = 0; i < size; i++)
      expected[region.offset + i / region.row_bytes * region.pitch + i % region.row_bytes] =
          given[i] = (unsigned char)(i * 7 + i / 251 + turn);
    OK(yoke_stream_write(stream, large, region, given));
    OK(yoke_stream_launch(
        stream,
        &(yoke_launch){.kernel = bump, .range.global = {SIZE}, .args = &all, .arg_count = 1}));
    for (size_t i = 0; i < SIZE; i++)
      expected[i]++, given[i]++;
    got[size] = 0x5a;
    OK(yoke_stream_read(stream, large, region, got));
    cr_assert(memcmp(got, given, size) == 0 && got[size] == 0x5a, "turn %zu", turn);
    OK(yoke_stream_read(stream, large, yoke_all(), got));
    cr_assert(memcmp(got, expected, SIZE) == 0, "turn %zu", turn);
  }
}

Test(stream, reads_and_writes_of_any_size_pack_their_rows) {
  on_each_machine(check_sizes);
}

Test(stream, fills_and_copies_take_strided_regions_of_differing_shapes) {
  yoke_buffer *other = new_buffer(BYTES, NULL);
  OK(add_to(numbers, 1));
  OK(yoke_stream_fill(stream, numbers, yoke_rows(4, 4, 8, 32), &(int){7}, sizeof(int)));
  OK(yoke_stream_copy(stream, other, yoke_bytes(0, 64), numbers, yoke_rows(0, 8, 8, 32)));
  for (size_t i = 0; i < COUNT; i++) {
    cr_assert_eq(read_at(numbers, i), i % 8 == 1 ? 7 : 1);
    cr_assert_eq(read_at(other, i), i >= 16 ? 0 : i % 2 ? 7 : 1);
  }
}

Test(stream, empty_operations_do_nothing_and_wait_for_nothing) {
  const yoke_region empty[] = {yoke_bytes(8, 0), yoke_rows(0, 4, 0, 8), yoke_bytes(BYTES, 0)};
  yoke_arg args[] = {yoke_whole(numbers, YOKE_READ_WRITE), INT(1)};
  OK(yoke_stream_finish(stream));
  hold(numbers);
  for (size_t i = 0; i < sizeof empty / sizeof *empty; i++) {
    OK(yoke_stream_write(stream, numbers, empty[i], NULL));
    OK(yoke_stream_read(stream, numbers, empty[i], NULL));
    OK(yoke_stream_fill(stream, numbers, empty[i], "x", 1));
    OK(yoke_stream_copy(stream, numbers, empty[i], numbers, empty[0]));
  }
  OK(finish(mark()));
  let_go(numbers);
  OK(yoke_stream_launch(
      stream,
      &(yoke_launch){.kernel = adder, .range.dimensions = 1, .args = args, .arg_count = 2}));
  OK(yoke_stream_finish(stream));
  cr_assert(read_at(numbers, 0) == 0 && read_at(numbers, 2) == 0 && nodes_run() == 0);
}

Test(stream, a_null_host_function_brings_wrapped_memory_to_the_host) {
  static int memory[COUNT];
  yoke_buffer *wrapped;
  OK(yoke_buffer_wrap(runtime, memory, sizeof memory, NULL, &wrapped));
  yoke_arg arg = yoke_whole(wrapped, YOKE_READ);
  for (int round = 1; round <= WARM; round++) {
    OK(add_to(wrapped, 1));
    OK(yoke_stream_host(stream, NULL, NULL, &arg, 1));
    OK(yoke_stream_finish(stream));
    cr_assert_eq(memory[COUNT - 1], round);
  }
  OK(yoke_buffer_release(wrapped));
}

Test(stream, split_launches_of_several_shapes_are_cut_and_reduced) {
  enum {
    ITEMS = 4096
  };
  close_stream();
  open_stream_with((yoke_runtime_options){.policy = YOKE_POLICY_ROUND_ROBIN, .discrete = 1});
  yoke_kernel *add_up =
      kernel_from("kernel void add_up(global int *total, global int *x, int by) {\n"
                  "  atomic_add(total, x[get_global_id(0)] += by);\n"
                  "}",
                  "add_up", NULL);
  yoke_buffer *arrays[] = {new_buffer(sizeof(int[ITEMS]), NULL),
                           new_buffer(sizeof(int[ITEMS]), NULL)};
  yoke_slices each = {.bytes = sizeof(int)};
  yoke_reduction sum = {.combine = YOKE_COMBINE_SUM, .type = YOKE_TYPE_INT32};
  static int expected[2][ITEMS];
  int total = 0, launches = 12;
  for (int turn = 0; turn < launches; turn++) {
    size_t items = turn % 3 ? ITEMS : ITEMS / 2;
    yoke_arg args[] = {yoke_reduced(numbers, &sum),
                       yoke_sliced(arrays[turn % 2], YOKE_READ_WRITE, &each), INT(turn)};
    OK(yoke_stream_launch(stream, &(yoke_launch){.kernel = add_up,
                                                 .range = {.global = {items}, .local = {64}},
                                                 .args = args,
                                                 .arg_count = 3,
                                                 .split = YOKE_SPLIT_X}));
    for (size_t i = 0; i < items; i++)
      total += expected[turn % 2][i] += turn;
    if (turn % 4 == 3)
      cr_assert_eq(read_at(numbers, 0), total);
  }
  OK(yoke_stream_finish(stream));
  cr_assert_eq(read_at(arrays[1], ITEMS - 1), expected[1][ITEMS - 1]);
  cr_assert(totals_of(0).nodes >= (size_t)launches && totals_of(1).nodes >= (size_t)launches);
}

// ---- Order

static void check_order(void) {
  yoke_stream *second;
  OK(yoke_stream_create(runtime, &second));
  add(numbers, 5);
  for (int round = 0; round < WARM; round++) {
    int *data;
    OK(yoke_stream_fill(second, numbers, yoke_all(), &round, sizeof round));
    OK(add_to(numbers, 1));
    OK(yoke_graph_submit(graph, NULL, NULL));
    OK(yoke_host_acquire(numbers, yoke_all(), YOKE_READ_WRITE, (void **)&data));
    OK(launch_on(second, adder, numbers, 7));
    cr_assert_eq(data[0], round + 6);
    data[0] *= 2;
    let_go(numbers);
    cr_assert_eq(read_at(numbers, 0), 2 * (round + 6) + 7);
  }
  OK(yoke_stream_finish(second));
  yoke_stream_release(second);
}

Test(stream, streams_runs_and_acquires_are_ordered_by_their_regions) {
  on_each_machine(check_order);
}

Test(stream, neither_a_waiting_operation_nor_a_marker_holds_up_later_ones) {
  yoke_buffer *other = new_buffer(BYTES, NULL);
  hold(numbers);
  OK(add_to(numbers, 1));
  yoke_run *first = mark();
  OK(add_to(other, 2));
  yoke_run *second = mark();
  cr_assert_eq(read_at(other, 0), 2);
  expect_waiting_for(first, "the host's hold on bytes 0 to 255 of buffer 'numbers'");
  expect_waiting_for(second, "the host's hold on bytes 0 to 255 of buffer 'numbers'");
  let_go(numbers);
  OK(finish(second));
  OK(yoke_run_poll(first));
  yoke_run_release(first);
}

Test(stream, a_marker_waits_for_no_other_stream_and_no_later_operation) {
  yoke_buffer *other = new_buffer(BYTES, NULL);
  yoke_stream *second;
  OK(yoke_stream_create(runtime, &second));
  hold(numbers);
  hold(other);
  OK(launch_on(second, adder, numbers, 1));
  OK(add_to(other, 1));
  yoke_run *marker = mark();
  OK(add_to(numbers, 1));
  let_go(other);
  OK(finish(marker));
  let_go(numbers);
  yoke_stream_release(second);
  cr_assert_eq(read_at(numbers, 0), 2);
}

static void *write_past_the_limit(void *buffer) {
  static const char ones[YOKE_MAX_QUEUED_WRITE + 1] = {1};
  return yoke_stream_write(stream, buffer, yoke_all(), ones) == YOKE_OK ? buffer : NULL;
}

Test(stream, a_write_waits_only_beyond_the_limit_and_then_leaves_the_stream_free) {
  static const char twos[YOKE_MAX_QUEUED_WRITE] = {2};
  yoke_buffer *large = new_buffer(sizeof twos + 1, NULL);
  hold(large);
  OK(yoke_stream_write(stream, large, yoke_bytes(0, sizeof twos), twos));
  pthread_t writer;
  void *written;
  cr_assert_eq(pthread_create(&writer, NULL, write_past_the_limit, large), 0);
  usleep(30000);
  OK(add_to(numbers, 1));
  cr_assert_eq(read_at(numbers, 0), 1);
  cr_assert_neq(pthread_tryjoin_np(writer, &written), 0);
  let_go(large);
  pthread_join(writer, &written);
  cr_assert(written && read_at(large, 0) == 1);
}

// ---- Errors that the stream keeps

static void expect_kept(yoke_status status, const char *text) {
  cr_assert_eq(status, YOKE_ERROR_INVALID, "%s", text);
  SAYS(text);
  yoke_fail(YOKE_ERROR_HOST, "another message");
  FAILS(yoke_stream_finish(stream), YOKE_ERROR_INVALID, text);
  yoke_stream_clear_error(stream);
  OK(yoke_stream_finish(stream));
}

Test(stream, bad_calls_do_nothing_and_their_errors_are_kept) {
  yoke_runtime *foreign;
  yoke_graph *foreign_graph;
  yoke_buffer *foreign_buffer, *temporary;
  OK(yoke_runtime_create(&(yoke_runtime_options){.devices = "portable", .cache_path = "off"},
                         &foreign));
  OK(yoke_graph_create(foreign, &foreign_graph));
  OK(yoke_buffer_create(foreign, BYTES, NULL, &foreign_buffer));
  OK(yoke_buffer_create(runtime, BYTES, &(yoke_buffer_options){.temporary = 1}, &temporary));
  int words[COUNT + 1] = {1};
  expect_kept(yoke_stream_launch(stream, NULL), "NULL");
  expect_kept(launch_on(stream, NULL, numbers, 1), "the kernel is NULL");
  expect_kept(add_to(NULL, 1), "NULL");
  expect_kept(add_to(foreign_buffer, 1), "another runtime");
  expect_kept(add_to(temporary, 1), "is a temporary");
  expect_kept(yoke_stream_fill(stream, temporary, yoke_all(), "x", 1), "is a temporary");
  expect_kept(yoke_stream_read(stream, temporary, yoke_all(), words), "is a temporary");
  expect_kept(yoke_stream_fill(stream, numbers, yoke_all(), "abc", 3), "fill: ");
  expect_kept(yoke_stream_copy(stream, numbers, yoke_bytes(0, 8), numbers, yoke_bytes(4, 8)),
              "copy: ");
  expect_kept(yoke_stream_host(stream, triple, NULL, NULL, 1), "host: ");
  expect_kept(yoke_stream_write(stream, numbers, yoke_bytes(0, sizeof words), words), "write: ");
  expect_kept(yoke_stream_write(stream, numbers, yoke_all(), NULL), "its bytes is NULL");
  expect_kept(yoke_stream_read(stream, numbers, yoke_bytes(0, sizeof words), words), "read: ");
  expect_kept(yoke_stream_read(stream, numbers, yoke_all(), NULL), "its bytes is NULL");
  expect_kept(yoke_stream_mark(stream, &(yoke_run_options){.recoverable = 1}, NULL), "recoverable");
  expect_kept(yoke_stream_mark(stream, &(yoke_run_options){.wait_event_count = 1}, NULL), "wait");
  expect_kept(yoke_stream_record(stream, foreign_graph), "another runtime");
  expect_kept(yoke_stream_keep_error(stream, yoke_fail(YOKE_ERROR_INVALID, "mine")), "mine");
  cr_assert(read_at(numbers, 0) == 0 && words[0] == 1);
  yoke_buffer_release(temporary);
  yoke_buffer_release(foreign_buffer);
  yoke_graph_release(foreign_graph);
  yoke_runtime_release(foreign);
}

static void expect_every_call_to_fail(yoke_stream *own, yoke_status status, const char *text) {
  yoke_run *run = (yoke_run *)&run, *read = run;
  int word = 9;
  FAILS(launch_on(own, adder, numbers, 1), status, text);
  FAILS(yoke_stream_copy(own, numbers, yoke_bytes(0, 4), numbers, yoke_bytes(4, 4)), status, text);
  FAILS(yoke_stream_fill(own, numbers, yoke_all(), &word, sizeof word), status, text);
  FAILS(yoke_stream_host(own, fail_with, "called", NULL, 0), status, text);
  FAILS(yoke_stream_write(own, numbers, yoke_bytes(0, 4), &word), status, text);
  FAILS(yoke_stream_read(own, numbers, yoke_bytes(0, 4), &word), status, text);
  FAILS(yoke_stream_start_read(own, numbers, yoke_bytes(0, 4), &word, &read), status, text);
  FAILS(yoke_stream_mark(own, NULL, &run), status, text);
  FAILS(yoke_stream_finish(own), status, text);
  FAILS(yoke_stream_record(own, graph), status, text);
  cr_assert(!run && !read && word == 9);
}

Test(stream, every_later_call_returns_the_first_error_and_does_nothing) {
  OK(add_to(numbers, 1));
  OK(yoke_stream_keep_error(stream, YOKE_OK));
  cr_assert_eq(yoke_stream_keep_error(stream, yoke_fail(YOKE_ERROR_MEMORY, "the first")),
               YOKE_ERROR_MEMORY);
  FAILS(yoke_stream_keep_error(stream, yoke_fail(YOKE_ERROR_HOST, "the second")), YOKE_ERROR_HOST,
        "the second");
  FAILS(add_to(NULL, 1), YOKE_ERROR_MEMORY, "the first");
  expect_every_call_to_fail(stream, YOKE_ERROR_MEMORY, "the first");
  yoke_stream_clear_error(stream);
  OK(add_to(numbers, 1));
  OK(yoke_stream_finish(stream));
  cr_assert(read_at(numbers, 0) == 2 && yoke_graph_node_count(graph) == 0);
}

Test(stream, a_null_handle_is_an_error_that_repeats_the_earlier_one) {
  yoke_stream *none = stream;
  FAILS(yoke_stream_create(runtime, NULL), YOKE_ERROR_INVALID, "NULL");
  yoke_fail(YOKE_ERROR_NO_DEVICE, "the cause");
  FAILS(yoke_stream_create(NULL, &none), YOKE_ERROR_INVALID, "the cause");
  cr_assert_null(none);
  expect_every_call_to_fail(NULL, YOKE_ERROR_INVALID, "the cause");
  FAILS(yoke_stream_keep_error(NULL, YOKE_ERROR_HOST), YOKE_ERROR_HOST, "the cause");
  yoke_stream_retain(NULL);
  yoke_stream_clear_error(NULL);
  yoke_stream_release(NULL);
}

Test(stream, successful_calls_leave_the_threads_message_alone) {
  yoke_buffer *doomed = new_buffer(BYTES, NULL);
  yoke_stream *second;
  OK(yoke_stream_create(runtime, &second));
  add(numbers, 1);
  const char *message = (yoke_fail(YOKE_ERROR_HOST, "mine"), yoke_last_error());
  for (int round = 0; round < WARM; round++) {
    add_refused(doomed); // The calling thread may be the one that finds this out.
    OK(launch_on(second, adder, numbers, 1));
    OK(yoke_graph_run(graph));
    OK(yoke_stream_finish(second));
    cr_assert(read_at(numbers, 0) == 2 * round + 2 && value_at(numbers, 0) == 2 * round + 2);
    cr_assert_str_eq(yoke_last_error(), "mine");
    cr_assert_str_eq(message, "mine");
  }
  yoke_stream_release(second);
}

// ---- Refusals and failures

Test(stream, a_refused_launch_changes_nothing_once_a_marker_has_told_of_it) {
  yoke_buffer *other = new_buffer(BYTES, NULL);
  for (int round = 1; round <= WARM; round++) {
    OK(add_to(numbers, 1));
    add_refused(numbers);
    OK(add_to(numbers, 100));
    OK(add_to(other, 1));
    FAILS(yoke_stream_finish(stream), YOKE_ERROR_INVALID, "add");
    cr_assert(read_at(numbers, 0) == round && read_at(other, 0) == round);
    OK(yoke_stream_finish(stream));
  }
}

Test(stream, a_kernel_that_does_not_build_fails_the_marker_with_the_log) {
  OK(launch_on(stream, kernel_from("kernel void bad() { nonsense; }", "bad", NULL), numbers, 1));
  FAILS(yoke_stream_finish(stream), YOKE_ERROR_BUILD, "nonsense");
  cr_assert_eq(read_at(numbers, 0), 0);
}

Test(stream, a_failed_read_tells_of_a_refusal_and_is_not_kept) {
  add_refused(numbers);
  FAILS(try_read(numbers), YOKE_ERROR_DATA_LOST, "an earlier run changed nothing");
  OK(add_to(numbers, 1));
  cr_assert_eq(read_at(numbers, 0), 1);
  FAILS(yoke_stream_finish(stream), YOKE_ERROR_INVALID, "add");
  OK(yoke_stream_finish(stream));
}

Test(stream, one_marker_tells_of_every_refusal_before_it) {
  yoke_buffer *buffers[40];
  for (size_t i = 0; i < 40; i++) {
    add_refused(buffers[i] = new_buffer(BYTES, NULL));
    if (i % 7 == 0)
      OK(yoke_stream_mark(stream, NULL, NULL));
  }
  FAILS(yoke_stream_finish(stream), YOKE_ERROR_INVALID, "add");
  for (size_t i = 0; i < 40; i++)
    cr_assert_eq(read_at(buffers[i], 0), 0);
  OK(yoke_stream_finish(stream));
}

Test(stream, a_failure_loses_what_depends_on_it_until_that_is_written_again) {
  yoke_buffer *copy = new_buffer(BYTES, "copy"), *other = new_buffer(BYTES, NULL);
  static char bytes[2 * YOKE_MAX_QUEUED_WRITE];
  yoke_buffer *large = new_buffer(sizeof bytes, "large");
  OK(call_on(numbers, fail_with, "no thanks"));
  OK(yoke_stream_copy(stream, copy, yoke_all(), numbers, yoke_all()));
  OK(call_on(large, fail_with, "nor this"));
  OK(add_to(other, 1));
  FAILS(try_read(numbers), YOKE_ERROR_DATA_LOST, "no thanks");
  FAILS(yoke_stream_read(stream, large, yoke_all(), bytes), YOKE_ERROR_DATA_LOST, "nor this");
  FAILS(try_read(copy), YOKE_ERROR_DATA_LOST, "buffer 'copy'");
  FAILS(yoke_stream_finish(stream), YOKE_ERROR_HOST, "no thanks");
  FAILS(try_read(numbers), YOKE_ERROR_DATA_LOST, "no thanks");
  OK(add_to(numbers, 1));
  FAILS(yoke_stream_finish(stream), YOKE_ERROR_DATA_LOST, "no thanks");
  OK(yoke_stream_write(stream, numbers, yoke_all(), bytes));
  OK(yoke_stream_write(stream, large, yoke_all(), bytes));
  OK(add_to(numbers, 4));
  cr_assert(read_at(numbers, 0) == 4 && read_at(large, 0) == 0 && read_at(other, 0) == 1);
  OK(yoke_stream_finish(stream));
}

Test(stream, the_first_failure_is_the_first_in_order_and_not_in_time) {
  yoke_buffer *other = new_buffer(BYTES, NULL);
  hold(numbers);
  OK(call_on(numbers, fail_with, "the first"));
  OK(call_on(other, fail_with, "the second"));
  FAILS(try_read(other), YOKE_ERROR_DATA_LOST, "the second");
  let_go(numbers);
  FAILS(yoke_stream_finish(stream), YOKE_ERROR_HOST, "the first");
}

Test(stream, a_marker_repeats_a_failure_unless_it_was_learnt_before_the_marker_was_added) {
  OK(yoke_stream_host(stream, fail_with, "the first", NULL, 0));
  OK(yoke_stream_mark(stream, NULL, NULL));
  yoke_run *second = mark(), *third = mark();
  FAILS(finish(second), YOKE_ERROR_HOST, "the first");
  FAILS(finish(third), YOKE_ERROR_HOST, "the first");
  OK(yoke_stream_finish(stream));
}

Test(stream, a_failure_that_is_learnt_is_left_out_even_behind_a_marker_that_repeats_it) {
  OK(yoke_stream_host(stream, fail_with, "the first", NULL, 0));
  yoke_run *first = mark();
  OK(yoke_stream_mark(stream, NULL, NULL));
  FAILS(finish(first), YOKE_ERROR_HOST, "the first");
  OK(yoke_stream_finish(stream));
}

Test(stream, a_failure_that_is_learnt_does_not_hide_a_later_one) {
  OK(yoke_stream_host(stream, fail_with, "the first", NULL, 0));
  yoke_run *first = mark();
  OK(yoke_stream_host(stream, fail_with, "the second", NULL, 0));
  OK(yoke_stream_mark(stream, NULL, NULL));
  FAILS(finish(first), YOKE_ERROR_HOST, "the first");
  FAILS(yoke_stream_finish(stream), YOKE_ERROR_HOST, "the second");
  OK(yoke_stream_finish(stream));
}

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

Test(stream, a_callback_comes_once_with_nobody_waiting_and_may_use_the_stream) {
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

Test(stream, a_callback_tells_of_a_failure_unless_it_is_relayed) {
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

Test(stream, a_marker_waits_for_events_and_signals_one) {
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

Test(stream, a_marker_whose_event_has_come_still_waits_for_the_operations) {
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

Test(stream, a_wait_that_times_out_names_the_host_function) {
  static sem_t opened;
  sem_init(&opened, 0, 0);
  OK(call_on(numbers, wait_until_posted, &opened));
  OK(add_to(numbers, 1));
  yoke_run *marker = mark();
  expect_waiting_for(marker, "the host function");
  sem_post(&opened);
  OK(finish(marker));
}

Test(stream, cancelling_a_marker_cancels_the_earlier_operations_and_no_others) {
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

// ---- Reads that are not waited for

static yoke_run *start_read(yoke_buffer *buffer, yoke_region region, void *out_bytes) {
  yoke_run *run;
  OK(yoke_stream_start_read(stream, buffer, region, out_bytes, &run));
  return run;
}

static void check_started_reads(void) {
  static int got[WARM][2], all[YOKE_MAX_QUEUED_WRITE];
  yoke_buffer *large = new_buffer(sizeof all, NULL);
  yoke_run *runs[WARM];
  for (int round = 0; round < WARM; round++) {
    OK(add_to(large, 1));
    runs[round] = start_read(large, yoke_rows(BYTES - 4, 4, 2, 8), got[round]);
  }
  all[COUNT - 1] = 0;
  yoke_run_release(start_read(large, yoke_all(), all));
  OK(add_to(large, 1));
  OK(yoke_stream_finish(stream));
  cr_assert_eq(all[COUNT - 1], WARM);
  for (int round = 0; round < WARM; round++) {
    OK(yoke_run_poll(runs[round]));
    yoke_run_release(runs[round]);
    cr_assert(got[round][0] == round + 1 && got[round][1] == 0);
  }
}

Test(stream, started_reads_keep_their_place_and_a_marker_waits_for_them) {
  on_each_machine(check_started_reads);
}

Test(stream, a_marker_neither_cancels_a_started_read_nor_takes_its_failure) {
  int word = 9;
  hold(numbers);
  yoke_run *read = start_read(numbers, yoke_bytes(0, 4), &word), *marker = mark();
  OK(yoke_run_cancel(marker));
  expect_waiting_for(read, "the host's hold");
  let_go(numbers);
  OK(finish(read));
  cr_assert_eq(word, 0);
  cr_assert_neq(finish(marker), YOKE_PENDING);
  OK(call_on(numbers, fail_with, "no thanks"));
  FAILS(yoke_stream_finish(stream), YOKE_ERROR_HOST, "no thanks");
  read = start_read(numbers, yoke_bytes(0, 4), &word);
  OK(yoke_stream_finish(stream));
  FAILS(finish(read), YOKE_ERROR_DATA_LOST, "no thanks");
}

Test(stream, a_started_read_that_is_cancelled_leaves_its_bytes_alone_once_it_has_ended) {
  int word = 9;
  hold(numbers);
  yoke_run *read = start_read(numbers, yoke_bytes(0, 4), &word);
  expect_waiting_for(read, "the host's hold");
  OK(yoke_run_cancel(read));
  FAILS(finish(read), YOKE_ERROR_CANCELLED, "cancelled");
  let_go(numbers);
  OK(add_to(numbers, 1));
  OK(yoke_stream_finish(stream));
  cr_assert(read_at(numbers, 0) == 1 && word == 9);
}

// ---- Recording

Test(stream, a_recording_runs_now_and_replays_later_without_reads_and_markers) {
  yoke_buffer *other = new_buffer(BYTES, NULL);
  OK(add_to(numbers, 1000));
  OK(yoke_stream_record(stream, graph));
  OK(yoke_stream_fill(stream, numbers, yoke_bytes(4, 4), &(int){10}, sizeof(int)));
  OK(yoke_stream_write(stream, numbers, yoke_rows(8, 4, 2, 8), (int[]){20, 30}));
  OK(add_to(numbers, 1));
  cr_assert_eq(read_at(numbers, 0), 1001);
  OK(yoke_stream_finish(stream));
  OK(call_on(numbers, triple, NULL));
  OK(yoke_stream_copy(stream, other, yoke_all(), numbers, yoke_all()));
  OK(yoke_stream_record(stream, NULL));
  OK(add_to(numbers, -3003));
  cr_assert_eq(yoke_graph_node_count(graph), 5);
  cr_assert(read_at(other, 0) == 3003 && read_at(other, 4) == 93);
  OK(yoke_graph_run(graph));
  cr_assert(read_at(other, 0) == 3 && read_at(other, 1) == 33 && read_at(other, 4) == 93);
  OK(yoke_node_set_arg(graph, 1, 1, yoke_value((int[]){40, 50}, sizeof(int[2]))));
  OK(yoke_node_set_arg(graph, 2, 1, INT(2)));
  OK(yoke_graph_run(graph));
  cr_assert(read_at(other, 2) == 126 && read_at(other, 4) == 156);
}

Test(stream, a_recorded_write_of_any_size_takes_new_bytes_and_a_new_target) {
  static int words[YOKE_MAX_QUEUED_WRITE];
  const size_t counts[] = {2, YOKE_MAX_VALUE_BYTES / 2, YOKE_MAX_QUEUED_WRITE};
  for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
    size_t last = counts[i] - 1, size = counts[i] * sizeof(int);
    yoke_buffer *first = new_buffer(size, NULL), *second = new_buffer(size, NULL);
    start_new_graph();
    OK(yoke_stream_record(stream, graph));
    words[last] = 5;
    OK(yoke_stream_write(stream, first, yoke_all(), words));
    words[last] = 6;
    OK(yoke_stream_record(stream, NULL));
    OK(yoke_node_set_arg(graph, 0, 0, yoke_whole(second, YOKE_DISCARD)));
    OK(yoke_graph_run(graph));
    cr_assert(read_at(first, last) == 5 && read_at(second, last) == 5);
    OK(yoke_node_set_arg(graph, 0, 1, yoke_value(words, size)));
    OK(yoke_graph_run(graph));
    cr_assert_eq(read_at(second, last), 6);
    cr_assert_eq(yoke_node_set_arg(graph, 0, 1, yoke_value(words, size - 1)), YOKE_ERROR_INVALID);
    yoke_graph_clear_error(graph);
    cr_assert_eq(yoke_node_set_arg(graph, 0, 0, yoke_part(second, yoke_bytes(0, 4), YOKE_DISCARD)),
                 YOKE_ERROR_INVALID);
  }
}

Test(stream, a_recording_that_lacks_an_operation_cannot_be_run) {
  OK(yoke_stream_record(stream, graph));
  FAILS(launch_on(stream, NULL, numbers, 1), YOKE_ERROR_INVALID, "the kernel is NULL");
  FAILS(yoke_stream_record(stream, NULL), YOKE_ERROR_INVALID, "the kernel is NULL");
  FAILS(yoke_graph_run(graph), YOKE_ERROR_INVALID, "the kernel is NULL");
  yoke_stream_clear_error(stream);
  OK(add_to(numbers, 1));
  cr_assert_eq(yoke_graph_node_count(graph), 0);
}

Test(stream, a_recording_is_retained_until_another_takes_its_place) {
  OK(yoke_stream_record(stream, graph));
  start_new_graph();
  OK(add_to(numbers, 1));
  OK(yoke_stream_record(stream, graph));
  OK(add_to(numbers, 2));
  OK(yoke_graph_run(graph));
  cr_assert(yoke_graph_node_count(graph) == 1 && read_at(numbers, 0) == 5);
}

// ---- Following

Test(stream, only_the_marker_waits_for_a_run_that_is_followed) {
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

Test(stream, a_marker_takes_the_failure_of_what_it_follows) {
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

Test(stream, cancelling_a_marker_spares_what_it_follows) {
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

Test(stream, it_follows_only_a_run_of_its_own_runtime) {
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

Test(stream, a_marker_has_the_times_of_the_timed_operations_before_it) {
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

Test(stream, only_a_marker_that_has_ended_has_times) {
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

// ---- Addresses

static void check_address(void) {
  yoke_buffer *own = new_buffer(BYTES, NULL);
  int *words = yoke_buffer_address(own);
  yoke_arg fetch = yoke_whole(own, YOKE_READ_WRITE), publish = yoke_whole(own, YOKE_DISCARD);
  for (int round = 0; round < 4; round++) {
    words[7] += 100;
    OK(yoke_stream_host(stream, NULL, NULL, &publish, 1));
    OK(add_to(own, 1));
    OK(yoke_stream_host(stream, NULL, NULL, &fetch, 1));
    OK(yoke_stream_finish(stream));
    cr_assert(words[0] == round + 1 && words[7] == 101 * (round + 1));
  }
  cr_assert_eq(yoke_buffer_address(own), words);
}

Test(stream, host_nodes_without_a_function_let_the_host_use_a_buffers_address) {
  on_each_machine(check_address);
  static int memory;
  yoke_buffer *wrap, *temporary;
  OK(yoke_buffer_wrap(runtime, &memory, sizeof memory, NULL, &wrap));
  OK(yoke_buffer_create(runtime, 4, &(yoke_buffer_options){.temporary = 1}, &temporary));
  cr_assert_eq(yoke_buffer_address(keep_buffer(wrap)), &memory);
  cr_assert(!yoke_buffer_address(keep_buffer(temporary)) && !yoke_buffer_address(NULL));
}

// ---- Lifetimes

Test(stream, its_work_goes_on_after_its_last_release) {
  hold(numbers);
  OK(add_to(numbers, 1));
  yoke_stream_retain(stream);
  yoke_stream_release(stream);
  yoke_run *marker = mark();
  OK(add_to(numbers, 2));
  yoke_stream_release(stream);
  stream = NULL;
  let_go(numbers);
  OK(finish(marker));
  cr_assert_eq(value_at(numbers, 0), 3);
}

static atomic_int releases;

static void release_in_callback(void *own, yoke_status status, const char *message) {
  (void)message;
  yoke_stream_release(own);
  releases += status == YOKE_OK;
}

static yoke_status release_in_function(void *own, void *const *args) {
  (void)args;
  release_in_callback(own, YOKE_OK, "");
  return YOKE_OK;
}

Test(stream, its_own_callback_or_host_function_may_release_it) {
  for (int round = 0; round < 2 * WARM; round++) {
    yoke_stream *own;
    OK(yoke_stream_create(runtime, &own));
    OK(launch_on(own, adder, numbers, 1));
    yoke_run_options options = {.callback = release_in_callback, .user = own};
    OK(round % 2 ? yoke_stream_mark(own, &options, NULL)
                 : yoke_stream_host(own, release_in_function, own, NULL, 0));
  }
  cr_assert_eq(read_at(numbers, 0), 2 * WARM);
  while (releases < 2 * WARM)
    usleep(1000);
}
