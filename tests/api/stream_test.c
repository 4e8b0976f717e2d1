// A stream's operations and their order.
#include "tests/api/stream_fixture.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

TestSuite(stream, .init = open_stream, .fini = close_stream, .timeout = 300);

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
