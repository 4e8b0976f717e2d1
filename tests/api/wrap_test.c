// Wraps of the same memory may only be read.
#include "tests/api/fixture.h"

TestSuite(wrap, .init = open_discrete, .fini = close_all, .timeout = 120);

static int memory[3 * COUNT];

static yoke_status wrap_at(size_t first, const char *name, yoke_buffer **out_buffer) {
  return yoke_buffer_wrap(runtime, memory + first, COUNT * sizeof(int),
                          &(yoke_buffer_options){.name = name}, out_buffer);
}

Test(wrap, overlapping_wraps_may_be_read_and_not_written) {
  yoke_buffer *low, *high;
  memory[COUNT - 1] = 5;
  OK(wrap_at(0, "low", &low));
  OK(wrap_at(COUNT - 1, "high", &high));
  OK(yoke_graph_copy(graph, numbers, yoke_all(), high, yoke_all(), NULL));
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, 0), 5);
  OK(yoke_graph_swap(graph, numbers, high));
  FAILS(yoke_graph_run(graph), YOKE_ERROR_INVALID, "'low'");
  SAYS("'high'");
  FAILS(yoke_host_acquire(low, yoke_all(), YOKE_DISCARD, NULL), YOKE_ERROR_INVALID, "'high'");
  OK(yoke_buffer_release(low));
  start_new_graph();
  add(high, 1);
  OK(yoke_graph_run(graph));
  OK(yoke_buffer_release(high));
  cr_assert_eq(memory[COUNT - 1], 6);
}

Test(wrap, written_memory_is_wrapped_again_only_after_its_release_in_any_runtime) {
  yoke_buffer *first, *neighbour, *second;
  yoke_runtime *other;
  OK(yoke_runtime_create(&(yoke_runtime_options){.devices = "portable"}, &other));
  OK(wrap_at(COUNT, "first", &first));
  add(first, 1);
  OK(yoke_graph_run(graph));
  FAILS(wrap_at(1, "second", &second), YOKE_ERROR_INVALID, "'first'");
  SAYS("'second'");
  FAILS(yoke_buffer_wrap(other, memory, sizeof memory, NULL, &second), YOKE_ERROR_INVALID,
        "'first'");
  OK(wrap_at(0, "neighbour", &neighbour));
  OK(yoke_host_acquire(neighbour, yoke_all(), YOKE_READ_WRITE, NULL));
  OK(yoke_buffer_release(first) || yoke_buffer_release(neighbour));
  OK(wrap_at(COUNT, "second", &second));
  start_new_graph();
  add(second, 1);
  OK(yoke_graph_run(graph));
  OK(yoke_buffer_release(second));
  cr_assert_eq(memory[COUNT], 2);
  yoke_runtime_release(other);
}

static yoke_status fill_through_a_wrap(void *bytes, yoke_buffer **out_buffer) {
  yoke_graph *own;
  yoke_buffer_wrap(runtime, bytes, COUNT * sizeof(int), &(yoke_buffer_options){.name = "alias"},
                   out_buffer);
  yoke_graph_create(runtime, &own);
  yoke_graph_fill(own, *out_buffer, yoke_all(), &(int){7}, sizeof(int), NULL);
  yoke_status status = yoke_graph_run(own);
  yoke_graph_release(own);
  return status;
}

static yoke_status wrap_in_function(void *unused, void *const *args) {
  yoke_buffer *alias;
  yoke_status status = fill_through_a_wrap(args[0], &alias);
  (void)unused;
  return status == YOKE_OK ? yoke_buffer_release(alias) : status;
}

Test(wrap, memory_of_yokes_own_may_be_wrapped_while_the_application_holds_it) {
  yoke_buffer *own = new_buffer(COUNT * sizeof(int), "own"), *alias;
  void *bytes;
  for (int round = 0; round < 2; round++) {
    OK(yoke_host_acquire(own, yoke_all(), YOKE_READ_WRITE, &bytes));
    OK(fill_through_a_wrap(bytes, &alias));
    OK(yoke_buffer_release(alias));
    OK(yoke_host_release(own, yoke_all(), YOKE_READ_WRITE));
  }
  add(own, 1);
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(own, 0), 8);
  yoke_arg arg = yoke_whole(own, YOKE_READ_WRITE);
  OK(yoke_graph_host(graph, wrap_in_function, NULL, &arg, 1, NULL));
  add(own, 2);
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(own, 0), 9);
}

Test(wrap, a_wrap_that_outlasts_the_hold_cannot_lose_writes) {
  yoke_buffer *own = new_buffer(COUNT * sizeof(int), "own"), *alias;
  void *bytes;
  OK(yoke_host_acquire(own, yoke_all(), YOKE_READ_WRITE, &bytes));
  OK(fill_through_a_wrap(bytes, &alias));
  FAILS(yoke_host_release(own, yoke_all(), YOKE_READ_WRITE), YOKE_ERROR_INVALID, "'alias'");
  add(own, 1);
  FAILS(yoke_graph_run(graph), YOKE_ERROR_INVALID, "'alias'");
  FAILS(yoke_host_acquire(alias, yoke_all(), YOKE_DISCARD, NULL), YOKE_ERROR_INVALID, "'own'");
  OK(yoke_buffer_release(alias));
  OK(yoke_graph_run(graph));
  FAILS(fill_through_a_wrap(bytes, &alias), YOKE_ERROR_INVALID, "'own'");
  cr_assert_eq(value_at(own, 0), 8);
}
