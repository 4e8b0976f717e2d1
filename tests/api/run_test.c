#include "tests/api/fixture.h"

TestSuite(run, .init = open_discrete, .fini = close_all);

static yoke_run *submit(void) {
  yoke_run *run;
  OK(yoke_graph_submit(graph, NULL, &run));
  return run;
}

static yoke_status finish(yoke_run *run) {
  yoke_status status = yoke_run_wait(run, YOKE_FOREVER);
  yoke_run_release(run);
  return status;
}

Test(run, can_be_polled_and_waited_for_with_a_timeout) {
  gate closed;
  add_gate(&closed, numbers);
  yoke_run *run = submit();
  cr_assert_eq(yoke_run_poll(run), YOKE_PENDING);
  cr_assert_eq(yoke_run_wait(run, 0.01), YOKE_PENDING);
  cr_assert_eq(yoke_run_wait(run, -1), YOKE_PENDING);
  sem_post(&closed.opened);
  OK(yoke_run_wait(run, 600));
  OK(yoke_run_poll(run));
  yoke_run_release(run);
}

Test(run, keeps_what_the_graph_held_when_it_was_submitted) {
  yoke_buffer *other = new_buffer(COUNT * sizeof(int), NULL);
  yoke_node node = add(numbers, 1);
  OK(yoke_host_acquire(numbers, yoke_all(), YOKE_READ, NULL));
  yoke_run *first = submit();
  OK(yoke_node_set_arg(graph, node, 1, INT(10)));
  OK(yoke_node_set_range(graph, node, &(yoke_range){.global = {COUNT / 2}}));
  OK(yoke_graph_rebind(graph, numbers, other));
  OK(yoke_graph_run(graph));
  cr_assert_eq(yoke_run_poll(first), YOKE_PENDING);
  OK(yoke_host_release(numbers, yoke_all(), YOKE_READ));
  OK(finish(first));
  cr_assert(value_at(numbers, COUNT - 1) == 1 && value_at(other, 0) == 10 &&
            value_at(other, COUNT - 1) == 0);
}

Test(run, ready_work_passes_waiting_work_on_the_same_device_and_buffer) {
  yoke_kernel *kernel = kernel_named("add");
  yoke_region even = yoke_rows(0, 16, 8, 32), odd = yoke_rows(16, 16, 8, 32);
  OK(yoke_host_acquire(numbers, even, YOKE_READ_WRITE, NULL));
  yoke_node node = LAUNCH(kernel, 4, yoke_part(numbers, even, YOKE_READ_WRITE), INT(1));
  OK(yoke_node_pin(graph, node, 0));
  yoke_run *held = submit();
  OK(yoke_node_set_arg(graph, node, 0, yoke_part(numbers, odd, YOKE_READ_WRITE)));
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, 4), 1);
  cr_assert_eq(yoke_run_poll(held), YOKE_PENDING);
  OK(yoke_host_release(numbers, even, YOKE_READ_WRITE));
  OK(finish(held));
}

Test(run, an_explicit_edge_orders_nodes_that_share_no_bytes) {
  gate closed;
  yoke_node before = add_gate(&closed, new_buffer(4, NULL));
  OK(yoke_node_after(graph, add(numbers, 1), before));
  yoke_buffer *free_one = new_buffer(COUNT * sizeof(int), NULL);
  add(free_one, 2);
  yoke_run *run = submit();
  cr_assert_eq(value_at(free_one, 0), 2);
  cr_assert_eq(totals_of(0).nodes + totals_of(1).nodes, 1);
  sem_post(&closed.opened);
  OK(finish(run));
  cr_assert_eq(value_at(numbers, 0), 1);
}

typedef struct outcome {
  yoke_run *run;
  int calls, value;
  yoke_status status, polled;
  bool has_message;
} outcome;

static void note_outcome(void *user, yoke_status status, const char *message) {
  outcome *own = user;
  own->calls++;
  own->status = status;
  own->has_message = strstr(message, "no thanks") != NULL;
  own->polled = yoke_run_wait(own->run, YOKE_FOREVER);
  void *data;
  if (yoke_host_acquire(numbers, yoke_all(), YOKE_READ, &data) == YOKE_OK) {
    own->value = *(const int *)data;
    yoke_host_release(numbers, yoke_all(), YOKE_READ);
  }
}

static yoke_status refuse(void *user, void *const *args) {
  (void)user;
  (void)args;
  return yoke_fail(YOKE_ERROR_HOST, "no thanks");
}

Test(run, the_callback_comes_once_before_waits_return_and_may_call_yoke) {
  add(numbers, 7);
  for (int fails = 0; fails < 2; fails++) {
    outcome seen = {0};
    OK(yoke_graph_submit(graph, &(yoke_run_options){.callback = note_outcome, .user = &seen},
                         &seen.run));
    yoke_status expected = fails ? YOKE_ERROR_HOST : YOKE_OK;
    cr_assert_eq(finish(seen.run), expected);
    cr_assert(seen.calls == 1 && seen.status == expected && seen.polled == expected);
    cr_assert(seen.has_message == fails && seen.value == 7 * (fails + 1));
    OK(yoke_graph_host(graph, refuse, NULL, NULL, 0, NULL));
  }
}

Test(run, a_failure_loses_only_what_depends_on_it_until_that_is_written_again) {
  yoke_buffer *half = new_buffer(2 * sizeof(int[COUNT]), "half");
  OK(yoke_graph_fill(graph, half, yoke_all(), &(int){9}, sizeof(int), NULL));
  yoke_arg first_int = yoke_part(half, yoke_bytes(0, 4), YOKE_READ_WRITE);
  yoke_node failing;
  OK(yoke_graph_host(graph, refuse, NULL, &first_int, 1, &failing));
  OK(yoke_node_set_name(graph, failing, "veto"));
  add(half, 1);
  add(numbers, 2);
  FAILS(yoke_graph_run(graph), YOKE_ERROR_HOST, "node 1 'veto' (host): no thanks");
  cr_assert_eq(value_at(numbers, 0), 2);
  FAILS(yoke_host_acquire(half, yoke_all(), YOKE_READ_WRITE, NULL), YOKE_ERROR_DATA_LOST,
        "bytes 0 to 255 of buffer 'half' were lost: node 1 'veto'");
  cr_assert_eq(value_at(half, COUNT), 9);
  start_new_graph();
  add(half, 1);
  FAILS(yoke_graph_run(graph), YOKE_ERROR_DATA_LOST, "node 0 (add): bytes 0 to 255");
  start_new_graph();
  OK(yoke_graph_fill(graph, half, yoke_bytes(0, 256), &(int){4}, sizeof(int), NULL));
  add(half, 1);
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(half, 0), 5);
}

Test(run, a_cancelled_run_ends_even_behind_a_hold) {
  add(numbers, 1);
  OK(yoke_host_acquire(numbers, yoke_all(), YOKE_READ, NULL));
  yoke_run *run = submit();
  OK(yoke_run_cancel(run));
  FAILS(finish(run), YOKE_ERROR_CANCELLED, "cancelled");
  OK(yoke_host_release(numbers, yoke_all(), YOKE_READ));
  cr_assert_eq(value_at(numbers, 0), 0);
  cr_assert_eq(totals_of(0).nodes + totals_of(1).nodes, 0);
}

Test(run, a_failure_spares_a_reader_of_the_neighbouring_bytes) {
  yoke_buffer *out = new_buffer(COUNT * sizeof(int), NULL);
  yoke_region first = yoke_bytes(0, 128), second = yoke_bytes(128, 128);
  OK(yoke_host_acquire(numbers, first, YOKE_READ,
                       NULL)); // So that everything is issued before the failure.
  yoke_arg failing = yoke_part(numbers, first, YOKE_READ_WRITE);
  OK(yoke_graph_host(graph, refuse, NULL, &failing, 1, NULL));
  yoke_node node =
      LAUNCH(kernel_named("gather"), COUNT, yoke_whole(new_buffer(256, NULL), YOKE_DISCARD),
             yoke_whole(numbers, YOKE_READ));
  OK(yoke_node_pin(graph, node, 0));
  yoke_run *doomed = submit();
  start_new_graph();
  node = LAUNCH(kernel_named("gather"), COUNT, yoke_whole(out, YOKE_DISCARD),
                yoke_part(numbers, second, YOKE_READ));
  OK(yoke_node_pin(graph, node, 0));
  OK(yoke_graph_run(graph));
  OK(yoke_host_release(numbers, first, YOKE_READ));
  cr_assert_eq(finish(doomed), YOKE_ERROR_HOST);
  cr_assert_eq(value_at(out, 0), 0);
}

static yoke_status run_inner(void *inner, void *const *args) {
  (void)args;
  return yoke_graph_run(inner);
}

Test(run, host_functions_can_wait_for_others_beyond_the_limit_of_threads) {
  enum {
    DEPTH = 100
  };
  yoke_graph *graphs[DEPTH];
  OK(yoke_graph_host(graph, refuse, NULL, NULL, 0, NULL));
  for (int i = 0; i < DEPTH; i++) {
    OK(yoke_graph_create(runtime, &graphs[i]));
    OK(yoke_graph_host(graphs[i], run_inner, i ? graphs[i - 1] : graph, NULL, 0, NULL));
  }
  FAILS(yoke_graph_run(graphs[DEPTH - 1]), YOKE_ERROR_HOST, "no thanks");
  for (int i = 0; i < DEPTH; i++)
    yoke_graph_release(graphs[i]);
}

Test(run, a_recoverable_one_that_is_cancelled_at_its_last_node_does_not_claim_success) {
  gate closed;
  yoke_run *run;
  add_gate(&closed, numbers);
  OK(yoke_graph_submit(graph, &(yoke_run_options){.recoverable = 1}, &run));
  sem_wait(&closed.entered);
  OK(yoke_run_cancel(run));
  sem_post(&closed.opened);
  cr_assert_eq(finish(run), YOKE_ERROR_CANCELLED);
}
