// What a stream does after a bad call, a refusal or a failure.
#include "tests/api/stream_fixture.h"

TestSuite(stream_failure, .init = open_stream, .fini = close_stream, .timeout = 300);

// ---- Errors that the stream keeps

static void expect_kept(yoke_status status, const char *text) {
  cr_assert_eq(status, YOKE_ERROR_INVALID, "%s", text);
  SAYS(text);
  yoke_fail(YOKE_ERROR_HOST, "another message");
  FAILS(yoke_stream_finish(stream), YOKE_ERROR_INVALID, text);
  yoke_stream_clear_error(stream);
  OK(yoke_stream_finish(stream));
}

Test(stream_failure, bad_calls_do_nothing_and_their_errors_are_kept) {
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

Test(stream_failure, every_later_call_returns_the_first_error_and_does_nothing) {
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

Test(stream_failure, a_null_handle_is_an_error_that_repeats_the_earlier_one) {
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

Test(stream_failure, successful_calls_leave_the_threads_message_alone) {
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

Test(stream_failure, a_refused_launch_changes_nothing_once_a_marker_has_told_of_it) {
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

Test(stream_failure, a_kernel_that_does_not_build_fails_the_marker_with_the_log) {
  OK(launch_on(stream, kernel_from("kernel void bad() { nonsense; }", "bad", NULL), numbers, 1));
  FAILS(yoke_stream_finish(stream), YOKE_ERROR_BUILD, "nonsense");
  cr_assert_eq(read_at(numbers, 0), 0);
}

Test(stream_failure, a_failed_read_tells_of_a_refusal_and_is_not_kept) {
  add_refused(numbers);
  FAILS(try_read(numbers), YOKE_ERROR_DATA_LOST, "an earlier run changed nothing");
  OK(add_to(numbers, 1));
  cr_assert_eq(read_at(numbers, 0), 1);
  FAILS(yoke_stream_finish(stream), YOKE_ERROR_INVALID, "add");
  OK(yoke_stream_finish(stream));
}

Test(stream_failure, one_marker_tells_of_every_refusal_before_it) {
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

Test(stream_failure, a_failure_loses_what_depends_on_it_until_that_is_written_again) {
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

Test(stream_failure, the_first_failure_is_the_first_in_order_and_not_in_time) {
  yoke_buffer *other = new_buffer(BYTES, NULL);
  hold(numbers);
  OK(call_on(numbers, fail_with, "the first"));
  OK(call_on(other, fail_with, "the second"));
  FAILS(try_read(other), YOKE_ERROR_DATA_LOST, "the second");
  let_go(numbers);
  FAILS(yoke_stream_finish(stream), YOKE_ERROR_HOST, "the first");
}

Test(stream_failure, a_marker_repeats_a_failure_unless_it_was_learnt_before_the_marker_was_added) {
  OK(yoke_stream_host(stream, fail_with, "the first", NULL, 0));
  OK(yoke_stream_mark(stream, NULL, NULL));
  yoke_run *second = mark(), *third = mark();
  FAILS(finish(second), YOKE_ERROR_HOST, "the first");
  FAILS(finish(third), YOKE_ERROR_HOST, "the first");
  OK(yoke_stream_finish(stream));
}

Test(stream_failure, a_failure_that_is_learnt_is_left_out_even_behind_a_marker_that_repeats_it) {
  OK(yoke_stream_host(stream, fail_with, "the first", NULL, 0));
  yoke_run *first = mark();
  OK(yoke_stream_mark(stream, NULL, NULL));
  FAILS(finish(first), YOKE_ERROR_HOST, "the first");
  OK(yoke_stream_finish(stream));
}

Test(stream_failure, a_failure_that_is_learnt_does_not_hide_a_later_one) {
  OK(yoke_stream_host(stream, fail_with, "the first", NULL, 0));
  yoke_run *first = mark();
  OK(yoke_stream_host(stream, fail_with, "the second", NULL, 0));
  OK(yoke_stream_mark(stream, NULL, NULL));
  FAILS(finish(first), YOKE_ERROR_HOST, "the first");
  FAILS(yoke_stream_finish(stream), YOKE_ERROR_HOST, "the second");
  OK(yoke_stream_finish(stream));
}
