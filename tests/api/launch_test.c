#include "tests/api/fixture.h"

TestSuite(launch, .init = open_plain, .fini = close_all);

Test(launch, covers_three_dimensions_from_an_offset_with_a_chosen_local_size) {
  yoke_buffer *out = new_buffer(sizeof(int[5][3][7]), NULL);
  yoke_arg arg = yoke_whole(out, YOKE_DISCARD);
  launch(kernel_named("shape"), (yoke_range){.global = {7, 3, 5}, .offset = {1, 2, 3}}, &arg, 1);
  OK(yoke_graph_run(graph));
  for (int i = 0; i < 7 * 3 * 5; i++)
    cr_assert_eq(value_at(out, (size_t)i),
                 i % 7 + 1 + 100 * (i / 7 % 3 + 2) + 10000 * (i / 21 + 3));
}

Test(launch, passes_a_struct_by_value_and_checks_its_size) {
  struct {
    char tag;
    int offsets[20];
    _Alignas(16) float scale[4];
  } settings = {.tag = 5, .offsets[19] = 7, .scale[3] = 3};
  yoke_node node = LAUNCH(kernel_named("apply"), 1, yoke_whole(numbers, YOKE_READ_WRITE),
                          yoke_value(&settings, sizeof settings));
  settings.tag = 6; // It was copied.
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, 0), 26);
  OK(yoke_node_set_arg(graph, node, 1, yoke_value(&settings, 100)));
  FAILS(yoke_graph_run(graph), YOKE_ERROR_INVALID,
        "argument 1 (settings given) has 112 bytes, and was given 100");
}

Test(launch, takes_local_memory_and_a_required_work_group_size) {
  add(numbers, 2);
  LAUNCH(kernel_named("sum"), COUNT, yoke_whole(numbers, YOKE_READ_WRITE),
         yoke_local(8 * sizeof(int)));
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, COUNT - 1), 16);
}

Test(launch, reads_a_small_constant_table_from_a_large_buffer) {
  size_t offset = 1 << 20;
  yoke_buffer *large = new_buffer(2 * offset, NULL);
  int table[] = {4, 3, 2, 1};
  yoke_region region = yoke_bytes(offset + sizeof(int), sizeof table);
  OK(yoke_graph_fill(graph, large, region, table, sizeof table, NULL));
  LAUNCH(kernel_named("gather"), COUNT, yoke_whole(numbers, YOKE_DISCARD),
         yoke_part(large, region, YOKE_READ));
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, 5), 3);
}

Test(launch, with_no_work_items_does_nothing) {
  add(numbers, 1);
  LAUNCH(kernel_named("shape"), 0, yoke_whole(numbers, YOKE_DISCARD));
  OK(yoke_graph_fill(graph, numbers, yoke_bytes(4, 0), "x", 1, NULL));
  OK(yoke_graph_fill(graph, numbers, yoke_rows(4, 4, 0, 0), "x", 1, NULL));
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, 1), 1);
  start_new_graph();
  OK(yoke_graph_run(graph));
}

Test(launch, needs_no_arguments) {
  launch(kernel_from("kernel void nothing(void) {}", "nothing", NULL), (yoke_range){.global = {1}},
         NULL, 0);
  OK(yoke_graph_run(graph));
  cr_assert_eq(totals_of(0).nodes + totals_of(1).nodes, 1);
}

Test(launch, may_be_of_a_kernel_that_another_calls) {
  const char *source =
      "kernel void inner(global int *x) { *x += 1; }"
      "kernel void outer(global int *x) { local int y; y = 2; *x += y; inner(x); }";
  LAUNCH(kernel_from(source, "inner", NULL), 1, yoke_whole(numbers, YOKE_READ_WRITE));
  LAUNCH(kernel_from(source, "outer", NULL), 1, yoke_whole(numbers, YOKE_READ_WRITE));
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, 0), 4);
}

Test(launch, takes_pointers_to_arrays) {
  const char *source = "kernel void f(global int (*x)[4], local int y[4][4]) {"
                       "  y[1][2] = 9; barrier(CLK_LOCAL_MEM_FENCE); x[1][2] = y[1][2]; }";
  LAUNCH(kernel_from(source, "f", NULL), 1, yoke_whole(numbers, YOKE_READ_WRITE), yoke_local(64));
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, 6), 9);
}

Test(launch, builds_with_options_a_source_saved_on_windows) {
  const char *source =
      "\xef\xbb\xbfkernel void set(global int *x) {\r\n  *x = VALUE;\r\n} // The end";
  LAUNCH(kernel_from(source, "set", "-DVALUE=42"), 1, yoke_whole(numbers, YOKE_READ_WRITE));
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, 0), 42);
}

Test(launch, uses_the_first_variant_that_suits_each_device) {
  const char *source =
      "kernel void mark(global int *x) {"
      "  for (int i = STEP * get_global_id(0); i < STEP * (get_global_id(0) + 1); i++)"
      "    if (i < 61) x[i] = STEP; }";
  yoke_variant variants[] = {
      {sizeof(yoke_variant), source, .build_options = "-DSTEP=1", .local = {1 << 19}},
      {.source = "not a program", .devices = 2},
      {.source = source, .build_options = "-DSTEP=3", .devices = 1, .block = {3}, .local = {8}},
      {.source = source, .build_options = "-DSTEP=5", .block = {5}, .local = {8}}};
  yoke_kernel *kernel;
  OK(yoke_kernel_create_variants(runtime, "mark", variants, 4, &kernel));
  yoke_node node = LAUNCH(kernel, 61, yoke_whole(numbers, YOKE_READ_WRITE));
  for (size_t device = 0; device < 2; device++) {
    yoke_kernel_info info = {0};
    OK(yoke_kernel_query(kernel, device, &info));
    cr_assert_eq(info.variant, 2 + device);
    OK(yoke_node_pin(graph, node, device));
    OK(yoke_graph_run(graph));
    cr_assert_eq(value_at(numbers, 60), device ? 5 : 3);
    cr_assert_eq(value_at(numbers, 61), 0);
  }
  yoke_kernel_release(kernel);
}

Test(launch, a_constant_argument_is_held_to_the_limit) {
  yoke_device_info info = {0};
  OK(yoke_runtime_device(runtime, 0, &info));
  yoke_buffer *table = new_buffer(info.constant_memory_bytes + 1, NULL);
  yoke_kernel *kernel =
      kernel_from("kernel void f(constant int *a, global int *b) { *b = *a + 7; }", "f", NULL);
  yoke_node node =
      LAUNCH(kernel, 1, yoke_whole(table, YOKE_READ), yoke_whole(numbers, YOKE_READ_WRITE));
  FAILS(yoke_graph_run(graph), YOKE_ERROR_NO_DEVICE, "bytes of constant memory");
  OK(yoke_node_set_arg(graph, node, 0, yoke_part(table, yoke_bytes(0, 4), YOKE_READ)));
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, 0), 7);
}

Test(whole_cpu, a_variant_that_fills_the_units_gets_whole_rounds_of_groups, .fini = close_all) {
  open_with((yoke_runtime_options){.devices = "portable"});
  yoke_device_info info = {0};
  OK(yoke_runtime_device(runtime, 0, &info));
  yoke_variant variant = {.source = "kernel void count(global int *x) { atomic_inc(x); }",
                          .fills_units = 1,
                          .local = {1}};
  yoke_kernel *kernel;
  FAILS(yoke_kernel_create_variants(runtime, "count", &variant, 1, &kernel), YOKE_ERROR_INVALID,
        "block");
  variant.block[0] = 10;
  OK(yoke_kernel_create_variants(runtime, "count", &variant, 1, &kernel));
  LAUNCH(kernel, (size_t)10 * info.compute_units + 1, yoke_whole(numbers, YOKE_READ_WRITE));
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, 0), 2 * info.compute_units);
  yoke_kernel_release(kernel);
}

Test(whole_cpu, each_work_group_has_its_own_kernel_scope_local_array, .fini = close_all) {
  enum {
    ITEMS = 1 << 18
  };
  static int x[ITEMS];
  for (int i = 0; i < ITEMS; i++)
    x[i] = i;
  open_with((yoke_runtime_options){.devices = "portable"});
  yoke_buffer *buffer;
  OK(yoke_buffer_wrap(runtime, x, sizeof x, NULL, &buffer));
  yoke_arg arg = yoke_whole(buffer, YOKE_READ_WRITE);
  launch(kernel_named("mirror"), (yoke_range){.global = {ITEMS}, .local = {64}}, &arg, 1);
  OK(yoke_graph_run(graph));
  OK(yoke_buffer_release(buffer));
  int wrong = 0;
  for (int i = 0; i < ITEMS; i++)
    wrong += x[i] != (i ^ 63);
  cr_assert_eq(wrong, 0);
}

Test(unlike_devices, a_node_goes_only_to_a_device_that_can_run_it, .fini = close_all) {
  open_with(
      (yoke_runtime_options){.devices = "rusticl,portable", .policy = YOKE_POLICY_ROUND_ROBIN});
  yoke_kernel *doubles = kernel_from("kernel void f(global double *x) { *x += 1; }", "f", NULL);
  yoke_buffer *wide = new_buffer(2048 * sizeof(int), NULL);
  yoke_arg args[] = {yoke_whole(wide, YOKE_READ_WRITE), INT(1)};
  yoke_node last = 0;
  for (int twice = 0; twice < 2; twice++)
    LAUNCH(doubles, 1, yoke_whole(numbers, YOKE_READ_WRITE));
  for (int twice = 0; twice < 2; twice++)
    launch(kernel_named("add"), (yoke_range){.global = {2048}, .local = {2048}}, args, 2);
  for (int twice = 0; twice < 2; twice++)
    last = LAUNCH(kernel_named("sum"), 8, args[0], yoke_local(64 << 10));
  OK(yoke_graph_run(graph));
  cr_assert_eq(totals_of(0).nodes, 0);
  cr_assert_eq(totals_of(1).nodes, 6);
  cr_assert_eq(value_at(wide, 0), 128);
  OK(yoke_node_pin(graph, last, 0));
  FAILS(yoke_graph_run(graph), YOKE_ERROR_NO_DEVICE,
        "bytes of local memory, and the limit is 32768");
}
