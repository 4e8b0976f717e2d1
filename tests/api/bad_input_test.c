#include "tests/api/fixture.h"

// Whatever a case got wrong, nothing has changed and the runtime still works.
static void check_and_close(void) {
  start_new_graph();
  add(numbers, 3);
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, COUNT - 1), 3);
  close_all();
}

#define CASE(name)                                                                                 \
  static void name(void);                                                                          \
  Test(bad_input, name) {                                                                          \
    open_plain();                                                                                  \
    name();                                                                                        \
    check_and_close();                                                                             \
  }                                                                                                \
  static void name(void)

// The graph's error is this, and is then cleared.
#define REFUSED(text)                                                                              \
  do {                                                                                             \
    FAILS(yoke_graph_run(graph), YOKE_ERROR_INVALID, text);                                        \
    start_new_graph();                                                                             \
  } while (0)

CASE(a_build_error_has_the_compilers_log) {
  yoke_kernel *broken =
      kernel_from("kernel void f(global int *x) {\n  *x = missing;\n}", "f", NULL);
  add(numbers, 1);
  LAUNCH(broken, 1, yoke_whole(numbers, YOKE_READ_WRITE));
  FAILS(yoke_graph_run(graph), YOKE_ERROR_BUILD, "missing");
  SAYS("node 1 (f)");
  SAYS(":2:");
  FAILS(yoke_kernel_build(broken), YOKE_ERROR_BUILD, "missing");
  FAILS(yoke_kernel_build(kernel_named("ad")), YOKE_ERROR_BUILD, "no kernel 'ad'; it has:");
  FAILS(yoke_kernel_build(kernel_from("kernel void f(int i) {}", "f", "--nonsense")),
        YOKE_ERROR_BUILD, "nonsense");
  FAILS(yoke_kernel_build(kernel_from("kernel void f(read_only image2d_depth_t i) {}", "f", NULL)),
        YOKE_ERROR_BUILD, "yoke cannot pass");
}

CASE(arguments_must_match_the_kernel) {
  yoke_kernel *kernel = kernel_named("add");
  yoke_arg buffer = yoke_whole(numbers, YOKE_READ_WRITE);
  LAUNCH(kernel, COUNT, buffer);
  REFUSED("node 0 (add): the kernel takes 2 arguments, and was given 1");
  LAUNCH(kernel, COUNT, buffer, buffer);
  REFUSED("argument 1 (int amount) must be a value, and is a buffer");
  LAUNCH(kernel, COUNT, yoke_local(4), INT(1));
  REFUSED("must be a buffer, and is local memory");
  LAUNCH(kernel, COUNT, buffer, yoke_value(&(double){1}, sizeof(double)));
  REFUSED("has 4 bytes, and was given 8");
  LAUNCH(kernel, COUNT, buffer, yoke_value(NULL, 4));
  REFUSED("argument 1: a value");
}

CASE(a_range_must_be_sound) {
  yoke_arg args[] = {yoke_whole(numbers, YOKE_READ_WRITE), INT(1)};
  launch(kernel_named("add"), (yoke_range){.global = {64}, .local = {7}}, args, 2);
  REFUSED("the local size, 7, does not divide the global size, 64");
  launch(kernel_named("add"), (yoke_range){.global = {8, 8}, .local = {8}}, args, 2);
  REFUSED("some dimensions only");
  launch(kernel_named("add"), (yoke_range){.dimensions = 4}, args, 2);
  REFUSED("1 to 3 dimensions");
  launch(kernel_named("add"), (yoke_range){.global = {SIZE_MAX}}, args, 2);
  REFUSED("beyond any device");
  args[1] = yoke_local(32);
  launch(kernel_named("sum"), (yoke_range){.global = {64}, .local = {16}}, args, 2);
  REFUSED("requires work-groups of 8 x 1 x 1");
}

CASE(a_region_must_lie_in_its_buffer) {
  const yoke_region outside[] = {yoke_bytes(257, 0), yoke_bytes(1, 256), yoke_bytes(8, SIZE_MAX),
                                 yoke_rows(0, 8, 5, 64), yoke_rows(0, 1, 3, SIZE_MAX / 2 + 1)};
  for (size_t i = 0; i < sizeof outside / sizeof *outside; i++) {
    FAILS(yoke_graph_fill(graph, numbers, outside[i], "", 1, NULL), YOKE_ERROR_INVALID,
          "past the end of 256 bytes");
    REFUSED("node 0 (fill): argument 0: buffer 'numbers'");
    FAILS(yoke_host_acquire(numbers, outside[i], YOKE_READ, NULL), YOKE_ERROR_INVALID,
          "past the end");
  }
  FAILS(yoke_host_acquire(numbers, yoke_rows(0, 8, 2, 4), YOKE_READ, NULL), YOKE_ERROR_INVALID,
        "pitch");
  FAILS(yoke_host_release(numbers, yoke_all(), YOKE_READ), YOKE_ERROR_INVALID, "has not acquired");
}

CASE(copies_fills_and_packed_copies_must_be_defined) {
  yoke_graph_copy(graph, numbers, yoke_bytes(0, 8), numbers, yoke_bytes(8, 9), NULL);
  REFUSED("the target has 8 bytes, and the source 9");
  yoke_graph_copy(graph, numbers, yoke_rows(0, 4, 2, 16), numbers, yoke_bytes(12, 8), NULL);
  REFUSED("overlaps");
  yoke_graph_fill(graph, numbers, yoke_bytes(0, 10), "abc", 4, NULL);
  REFUSED("no whole number of patterns");
  yoke_buffer *other = new_buffer(COUNT * sizeof(int), NULL);
  yoke_arg packed = yoke_part(other, yoke_rows(0, 4, 4, 16), YOKE_READ);
  packed.layout = YOKE_LAYOUT_PACKED;
  LAUNCH(kernel_named("gather"), COUNT, yoke_whole(numbers, YOKE_DISCARD), packed);
  FAILS(yoke_graph_rebind(graph, other, numbers), YOKE_ERROR_INVALID, "packed copy");
}

CASE(a_graph_keeps_its_first_error_until_cleared) {
  yoke_node node = add(numbers, 0);
  FAILS(yoke_node_pin(graph, node, 2), YOKE_ERROR_INVALID, "there is no device 2");
  FAILS(yoke_node_after(graph, node, node), YOKE_ERROR_INVALID, "earlier node");
  FAILS(yoke_node_set_arg(graph, 5, 0, INT(1)), YOKE_ERROR_INVALID, "there is no node 5");
  FAILS(yoke_node_set_arg(graph, node, 0, INT(1)), YOKE_ERROR_INVALID, "cannot change its kind");
  FAILS(yoke_node_set_name(graph, node, "caf\xe9"), YOKE_ERROR_INVALID, "not UTF-8");
  FAILS(yoke_graph_swap(graph, numbers, new_buffer(4, NULL)), YOKE_ERROR_INVALID,
        "256 and 4 bytes");
  yoke_run *run;
  FAILS(yoke_graph_submit(graph, NULL, &run), YOKE_ERROR_INVALID, "there is no device 2");
  cr_assert_null(run);
  yoke_graph_clear_error(graph);
  OK(yoke_graph_run(graph));
  cr_assert_eq(yoke_graph_node_count(graph), 1);
}

CASE(a_failure_reaches_the_one_check_at_the_end) {
  yoke_buffer *huge;
  FAILS(yoke_buffer_create(runtime, (size_t)1 << 50, NULL, &huge), YOKE_ERROR_MEMORY,
        "larger than the host's memory");
  cr_assert_null(huge);
  add(huge, 1);
  REFUSED("larger than the host's memory");
}

CASE(handles_of_two_runtimes_do_not_mix) {
  yoke_runtime *other;
  yoke_buffer *foreign;
  OK(yoke_runtime_create(&(yoke_runtime_options){.devices = "portable", .cache_path = "off"},
                         &other));
  OK(yoke_buffer_create(other, 256, NULL, &foreign));
  add(foreign, 1);
  REFUSED("another runtime");
  yoke_runtime_release(other);
  OK(yoke_buffer_release(foreign));
}
