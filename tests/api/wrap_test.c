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
