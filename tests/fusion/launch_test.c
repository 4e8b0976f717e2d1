// What is fused, and when.
#include "tests/driver/driver.h"
#include "tests/fusion/fixture.h"

#include <unistd.h>

TestSuite(fusion, .timeout = 60);

static float floats[FLOATS];

static void begin_forced(void) {
  begin_fusing((yoke_runtime_options){.fusion = YOKE_FUSION_FORCE});
}

// `floats` are those that `product` and then `sum` began with.
static void expect_product_and_sum(yoke_buffer *buffer) {
  const float *found = contents(buffer);
  for (size_t i = 0; i < FLOATS; i++) {
    volatile float product = floats[i] * 1.1F;
    cr_assert_eq(found[i], product - 1.1F, "float %zu", i);
  }
}

static yoke_buffer *new_input(void) {
  yoke_buffer *x = new_floats("x", FLOATS);
  memcpy(floats, contents(x), sizeof floats);
  return x;
}

// So that no later launch waits for its build.
static void warm_up(yoke_buffer *x, which first, which second) {
  yoke_buffer *scratch = new_floats("scratch", FLOATS);
  for (int i = 0; i < 2; i++) {
    launch(i ? second : first, scratch, x);
    OK(yoke_stream_finish(stream));
  }
}

static void add(which kernel, yoke_arg target, yoke_buffer *source, size_t items) {
  OK(yoke_graph_launch(graph, describe(&(step){0}, kernel, items, target, ANY(source), items),
                       NULL));
}

Test(fusion, a_chain_from_two_sources_rounds_as_its_kernels_do_and_stores_no_temporary) {
  begin_forced();
  yoke_buffer *x = new_input(), *between = new_temporary("between", FLOATS),
              *y = new_floats("y", FLOATS);
  add(PRODUCT, yoke_whole(between, YOKE_DISCARD), x, FLOATS);
  add(SUM, ANY(y), between, FLOATS);
  OK(yoke_graph_run(graph));
  expect_product_and_sum(y);
  cr_expect_eq(totals(0).nodes, 2);
  // Its later reader is a neighbour's, and so cannot join.
  add(SHIFTED, ANY(x), between, FLOATS);
  OK(yoke_graph_run(graph));
  cr_expect_eq(((const float *)contents(x))[GROUP - 1],
               (volatile float){floats[GROUP + 2] * 1.1F} - 1.1F);
  const char *summary = end_fusing();
  CONTAINS(summary, " 1  product\n                fused: product, sum\n"
                    "                not stored: buffer 'between'\n");
  cr_expect(built == 2 && !strstr(summary, "sum, shifted"));
}

Test(fusion, kernels_are_built_together_in_the_latest_of_their_languages) {
  static const char *const sources[][2] = {
      {"kernel void f(global int *x) { x[get_global_id(0)] = 3; }", "-cl-std=CL1.2"},
      {"kernel void f(global int *x) { x[get_global_id(0)] *= get_enqueued_local_size(0); }",
       "-cl-std=CL3.0"},
      {"kernel void f(global int *x) { x[get_global_id(0)] += 1; }", "-cl-std=CL1.2"}};
  begin_forced();
  yoke_buffer *x = new_words("x", FLOATS);
  for (size_t i = 0; i < 3; i++) {
    yoke_launch own = {.kernel = compile(sources[i][0], "f", sources[i][1]),
                       LINE(FLOATS),
                       .args = (yoke_arg[]){ANY(x)},
                       .arg_count = 1};
    OK(yoke_graph_launch(graph, &own, NULL));
  }
  OK(yoke_graph_run(graph));
  for (size_t i = 0; i < FLOATS; i++)
    cr_assert_eq(((const int *)contents(x))[i], 3 * GROUP + 1);
  CONTAINS(end_fusing(), "fused: f");
  cr_expect(built == 1 && dropped == 0);
}

Test(fusion, a_buffer_that_was_released_is_not_stored) {
  begin_forced();
  yoke_buffer *x = new_input(), *y = new_floats("y", FLOATS);
  warm_up(x, PRODUCT, SUM);
  for (int i = 0; i < 20; i++) { // A pause between the calls would keep them apart.
    yoke_buffer *between;
    OK(yoke_buffer_create(runtime, sizeof floats, &(yoke_buffer_options){.name = "t"}, &between));
    launch(PRODUCT, between, x);
    launch(SUM, y, between);
    OK(yoke_buffer_release(between));
    expect_product_and_sum(y);
  }
  CONTAINS(end_fusing(), "fused: product, sum\n                not stored: buffer 't'\n");
}

Test(fusion, grid_stride_loops_get_a_work_item_for_each_turn_unless_turns_conflict) {
  begin_forced();
  yoke_buffer *x = new_input(), *between = new_temporary("between", FLOATS),
              *y = new_floats("y", FLOATS);
  const size_t items = 2 * (size_t)GROUP;
  add(PRODUCT, yoke_whole(between, YOKE_DISCARD), x, FLOATS);
  OK(yoke_graph_launch(
      graph, describe(&(step){0}, ELEMENTWISE, items, ANY(between), ANY(x), FLOATS), NULL));
  OK(yoke_graph_launch(
      graph, describe(&(step){0}, STRIDED, items, ANY(between), ANY(between), FLOATS), NULL));
  add(SUM, ANY(y), between, FLOATS);
  OK(yoke_graph_run(graph));
  const float *found = contents(y);
  for (size_t i = 0; i < FLOATS; i++) {
    const double value = floats[i] * 1.1 + (i % 5 == 1 ? 0 : (double)i);
    cr_assert_float_eq(found[i], value + value / 1.1 - 1.1, 1e-3, "float %zu", i);
  }
  // Each work-item's second turn reads what its first wrote.
  yoke_buffer *z = new_floats("z", FLOATS + items);
  const float first = *(const float *)contents(z);
  OK(yoke_stream_launch(
      stream, describe(&(step){0}, ELEMENTWISE, items,
                       yoke_part(z, yoke_bytes(items * WORD, sizeof floats), YOKE_READ_WRITE),
                       ANY(z), FLOATS)));
  cr_expect_float_eq(((const float *)contents(z))[2 * items], first * 1.1 * 1.1 + (double)items,
                     1e-3);
  CONTAINS(
      end_fusing(),
      "fused: product, elementwise, strided, sum\n                not stored: buffer 'between'\n");
  cr_expect_eq(built, 1);
}

Test(fusion, work_groups_siblings_fills_and_copies_join) {
  begin_forced();
  yoke_buffer *x = new_input(), *a = new_floats("a", FLOATS), *b = new_floats("b", FLOATS),
              *c = new_floats("c", FLOATS), *sums = new_floats("sums", FLOATS);
  add(MIRRORED, ANY(a), x, FLOATS);
  OK(yoke_graph_fill(graph, b, yoke_all(), &(float){2}, WORD, NULL));
  add(MIRRORED, ANY(a), b, FLOATS);
  OK(yoke_graph_copy(graph, b, yoke_all(), a, yoke_all(), NULL));
  add(TOTALS, ANY(sums), b, FLOATS);
  add(MIRRORED, ANY(c), x, GROUP);
  OK(yoke_graph_run(graph));
  cr_expect_float_eq(((const float *)contents(sums))[3], 1.1 + GROUP * (2 + 4), 1e-4);
  cr_expect_eq(((const float *)contents(c))[0], floats[GROUP - 2] + 1);
  const char *fused = strstr(end_fusing(), "fused: ");
  size_t commas = 0;
  for (; fused && *fused != '\n'; fused++)
    commas += *fused == ',';
  cr_expect(built == 1 && commas == 5);
}

// Launches the kernel twice, and returns whether the two were coarsened.
static bool coarsens(const char *options, size_t groups) {
  const size_t items = groups * GROUP;
  begin_forced();
  yoke_kernel *kernel = compile(
      "#ifndef ID\n#define ID helped()\nuint helped(void) { return get_group_id(0); }\n#endif\n"
      "kernel void f(global uint *x) {"
      "  x[get_global_id(0)] = 3 * x[get_global_id(0)] + get_global_id(0) + 5 * ID +"
      "      7 * get_num_groups(0) + 11 * get_global_size(0) + 13 * get_local_id(0) +"
      "      get_global_id(1) + get_group_id(2); }",
      "f", options);
  yoke_buffer *x = new_words("x", items + GROUP);
  for (size_t i = 0; i < 2; i++)
    OK(yoke_graph_launch(graph,
                         &(yoke_launch){.kernel = kernel,
                                        .range = {.global = {items}, .local = {GROUP}},
                                        .args = (yoke_arg[]){ANY(x)},
                                        .arg_count = 1},
                         NULL));
  OK(yoke_graph_run(graph));
  const uint32_t *found = contents(x);
  for (size_t i = 0; i < items + GROUP; i++) {
    size_t term = i + 5 * (i / GROUP) + 7 * groups + 11 * items + 13 * (i % GROUP);
    cr_assert_eq(found[i], (uint32_t)(i < items ? 9 * (size_t)initial(i) + 4 * term : initial(i)),
                 "word %zu", i);
  }
  const char *summary = end_fusing();
  CONTAINS(summary, "fused: f, f\n");
  return strstr(summary, "coarsened");
}

Test(fusion, coarsened_work_groups_keep_the_ids_and_sizes_of_the_launch) {
  cr_expect(coarsens("-DID=get_group_id(0)", 12));
}

Test(fusion, work_groups_that_do_not_divide_evenly_are_not_coarsened) {
  cr_expect(!coarsens("-DID=get_group_id(0)", 10));
}

Test(fusion, nor_are_those_that_have_a_barrier) {
  cr_expect(!coarsens("-DID=(barrier(0),get_group_id(0))", 12));
}

Test(fusion, nor_are_those_whose_helper_asks_for_an_id) {
  cr_expect(!coarsens("", 12));
}

Test(fusion, private_arrays_do_not_add_up_beyond_a_cpus_stack) {
  enum {
    WIDTH = 1024,
    LAUNCHES = 16
  };
  begin_fusing((yoke_runtime_options){.devices = "portable", .fusion = YOKE_FUSION_FORCE});
  yoke_kernel *kernel = compile("kernel void f(global uint *x) { uint t[256], i = get_global_id(0);"
                                "  for (int j = 0; j < 256; j++) t[j] = x[i] + j;"
                                "  barrier(0); x[i] = t[x[i] % 2 + 2]; }",
                                "f", NULL);
  yoke_buffer *x = new_words("x", WIDTH);
  OK(yoke_graph_fill(graph, x, yoke_all(), &(uint32_t){0}, WORD, NULL));
  for (size_t i = 0; i < LAUNCHES; i++)
    OK(yoke_graph_launch(graph,
                         &(yoke_launch){.kernel = kernel,
                                        .range = {.global = {WIDTH}, .local = {WIDTH}},
                                        .args = (yoke_arg[]){ANY(x)},
                                        .arg_count = 1},
                         NULL));
  OK(yoke_graph_run(graph));
  cr_expect_eq(((const uint32_t *)contents(x))[WIDTH - 1], 2 * LAUNCHES);
  cr_expect_null(strstr(end_fusing(), "f, f"));
}

Test(fusion, a_fused_kernel_that_the_driver_refuses_is_dropped) {
  driver_install(&(driver_machine){.platforms = {{"one"}}, .devices = {{"card"}}});
  begin_fusing((yoke_runtime_options){.devices = "all", .fusion = YOKE_FUSION_FORCE});
  yoke_buffer *x = new_input(), *y = new_floats("y", FLOATS);
  add(PRODUCT, ANY(y), x, FLOATS);
  add(SUM, ANY(y), y, FLOATS);
  OK(yoke_graph_run(graph));
  size_t before = driver_count().devices[0].kernels;
  OK(yoke_graph_run(graph));
  cr_expect_eq(driver_count().devices[0].kernels, before + 1);
  driver_arm(
      (driver_fault){DRIVER_FAIL, DRIVER_clEnqueueNDRangeKernel, .status = CL_OUT_OF_RESOURCES});
  store(y, floats);
  OK(yoke_graph_run(graph));
  expect_product_and_sum(y);
  cr_expect(driver_count().devices[0].kernels == before + 3 && dropped == 1);
  end_fusing();
}

Test(fusion, a_loop_is_fused_after_a_long_stretch_of_launches_that_cannot_be) {
  begin_fusing((yoke_runtime_options){0});
  yoke_buffer *x = new_input(), *y = new_floats("y", FLOATS), *z = new_floats("z", FLOATS);
  for (size_t i = 0; i < 20000; i++)
    launch(SHIFTED, i % 2 ? y : z, i % 2 ? z : y);
  OK(yoke_stream_finish(stream));
  cr_assert_eq(built, 0);
  while (!built) {
    launch(PRODUCT, y, x);
    launch(SUM, y, y);
    expect_product_and_sum(y);
  }
  end_fusing();
}

// Only a device that works in the host's memory can be seen to run with no call to yoke.
Test(fusion, a_loop_is_fused_unasked_and_a_launch_that_nothing_follows_still_runs) {
  begin_fusing((yoke_runtime_options){.devices = "portable"});
  yoke_buffer *x = new_input(), *y = new_floats("y", FLOATS);
  for (size_t rounds_left = 1000; rounds_left; rounds_left -= built > 0) {
    for (int i = 0; i < 4; i++) {
      launch(PRODUCT, y, x);
      launch(SUM, y, y);
    }
    expect_product_and_sum(y);
  }
  size_t nodes = totals(0).nodes;
  const volatile float *first = yoke_buffer_address(y);
  launch(PRODUCT, y, x);
  while (*first != floats[0] * 1.1F)
    usleep(1000);
  OK(yoke_stream_finish(stream));
  cr_expect_eq(totals(0).nodes, nodes + 1);
  CONTAINS(end_fusing(), "fused: product, sum, product, sum, product, sum, product, sum\n");
}
