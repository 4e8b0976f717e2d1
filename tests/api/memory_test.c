#include "tests/api/fixture.h"

#include <sys/mman.h>

TestSuite(memory, .fini = close_all);

static void expect_traffic(size_t device, uint64_t in, uint64_t out) {
  yoke_device_totals totals = totals_of(device);
  cr_assert(totals.bytes_in == in && totals.bytes_out == out, "device %zu moved %zu in and %zu out",
            device, (size_t)totals.bytes_in, (size_t)totals.bytes_out);
}

Test(memory, only_stale_bytes_move) {
  open_discrete();
  yoke_buffer *large = new_buffer(4096, NULL);
  yoke_node node = add(large, 1);
  OK(yoke_node_pin(graph, node, 0));
  OK(yoke_graph_run(graph));
  OK(yoke_graph_run(graph));
  expect_traffic(0, 256, 0);
  yoke_region column = yoke_rows(4, 4, 8, 32);
  OK(yoke_host_acquire(large, column, YOKE_READ_WRITE, NULL));
  OK(yoke_host_release(large, column, YOKE_READ_WRITE));
  OK(yoke_graph_run(graph));
  expect_traffic(0, 256 + 32, 32);
  OK(yoke_node_pin(graph, node, 1));
  OK(yoke_graph_run(graph));
  expect_traffic(0, 256 + 32, 32 + 256);
  expect_traffic(1, 256, 0);
  cr_assert_eq(value_at(large, 1), 4);
  cr_assert_eq(value_at(large, 1), 4);
  expect_traffic(1, 256, 4);
}

Test(memory, a_small_buffer_comes_to_the_host_whole_and_once) {
  open_discrete();
  OK(yoke_node_pin(graph, add(numbers, 1), 0));
  OK(yoke_graph_run(graph));
  cr_assert(value_at(numbers, 1) == 1 && value_at(numbers, COUNT - 1) == 1);
  expect_traffic(0, 256, 256);
}

Test(memory, a_discard_skips_the_upload) {
  open_discrete();
  OK(yoke_node_pin(graph, LAUNCH(kernel_named("shape"), COUNT, yoke_whole(numbers, YOKE_DISCARD)),
                   0));
  OK(yoke_graph_run(graph));
  expect_traffic(0, 0, 0);
  cr_assert_eq(totals_of(0).peak_bytes, 256);
}

Test(memory, devices_that_share_it_copy_nothing) {
  open_with((yoke_runtime_options){.devices = "portable/2", .policy = YOKE_POLICY_ROUND_ROBIN});
  add(numbers, 1);
  add(numbers, 2);
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, 0), 3);
  for (size_t device = 0; device < 2; device++) {
    expect_traffic(device, 0, 0);
    cr_assert_eq(totals_of(device).nodes, 1);
  }
}

Test(memory, a_buffer_may_exceed_the_allocation_limit_and_a_node_may_not) {
  size_t limit = 4096, size = 16 * limit;
  open_with((yoke_runtime_options){.allocation_limit = limit, .policy = YOKE_POLICY_ROUND_ROBIN});
  yoke_buffer *large = new_buffer(size, NULL);
  yoke_kernel *kernel = kernel_named("add");
  for (size_t start = 0; start + limit <= size; start += limit / 4)
    LAUNCH(kernel, limit / sizeof(int), yoke_part(large, yoke_bytes(start, limit), YOKE_READ_WRITE),
           INT(1));
  yoke_arg column = yoke_part(large, yoke_rows(8, sizeof(int), 16, limit), YOKE_READ_WRITE);
  column.layout = YOKE_LAYOUT_PACKED;
  LAUNCH(kernel, 16, column, INT(10));
  OK(yoke_graph_run(graph));
  void *all;
  OK(yoke_host_acquire(large, yoke_all(), YOKE_READ, &all));
  for (size_t i = 0; i < size / sizeof(int); i++) {
    size_t from_start = i / 256 + 1, from_end = 64 - i / 256;
    size_t nearest = from_start < from_end ? from_start : from_end;
    cr_assert_eq(((const int *)all)[i],
                 (int)(nearest < 4 ? nearest : 4) + (i % 1024 == 2 ? 10 : 0));
  }
  OK(yoke_host_release(large, yoke_all(), YOKE_READ));
  cr_assert_leq(totals_of(0).largest_allocation, limit);
  LAUNCH(kernel, 1, yoke_whole(large, YOKE_READ_WRITE), INT(1));
  FAILS(yoke_graph_run(graph), YOKE_ERROR_MEMORY,
        "needs 65536 bytes in one allocation, and the limit is 4096");
  SAYS("device 1");
}

Test(memory, wrapped_memory_is_written_back_by_the_last_release_and_never_touched_again) {
  open_discrete();
  int *x = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  yoke_buffer *wrapped;
  OK(yoke_buffer_wrap(runtime, x, COUNT * sizeof(int), &(yoke_buffer_options){.name = "x"},
                      &wrapped));
  add(wrapped, 5);
  OK(yoke_host_acquire(wrapped, yoke_all(), YOKE_READ_WRITE, NULL));
  OK(yoke_graph_submit(graph, NULL, NULL));
  OK(yoke_buffer_release(wrapped)); // Which also ends the hold.
  cr_assert_eq(x[COUNT - 1], 5);
  cr_assert_eq(munmap(x, 4096), 0);
  FAILS(yoke_graph_run(graph), YOKE_ERROR_INVALID, "buffer 'x', whose wrapped memory went back");
}

Test(memory, memory_that_is_only_read_may_be_read_only) {
  static const int table[] = {1, 2, 3, 4};
  for (int discrete = 0; discrete < 2; discrete++) {
    open_with((yoke_runtime_options){.discrete = discrete});
    yoke_buffer *wrapped;
    OK(yoke_buffer_wrap(runtime, (void *)table, sizeof table, NULL, &wrapped));
    LAUNCH(kernel_named("gather"), COUNT, yoke_whole(numbers, YOKE_DISCARD),
           yoke_whole(wrapped, YOKE_READ));
    OK(yoke_graph_submit(graph, NULL, NULL));
    OK(yoke_buffer_release(wrapped));
    cr_assert_eq(value_at(numbers, 7), 4);
    close_all();
  }
}

Test(memory, a_pointer_is_as_aligned_as_its_offset) {
  static _Alignas(128) char bytes[1 << 16];
  for (uint64_t limit = 0; limit <= 4096; limit += 4096) {
    // Misaligned memory on a device that shares it, and then a copy that starts at an odd byte.
    open_with((yoke_runtime_options){.allocation_limit = limit});
    yoke_buffer *wrapped;
    OK(yoke_buffer_wrap(runtime, bytes + 16, sizeof bytes - 16, NULL, &wrapped));
    OK(yoke_graph_fill(graph, wrapped, yoke_bytes(1, 1000), "", 1, NULL));
    LAUNCH(kernel_named("alignment"), 1, yoke_whole(numbers, YOKE_READ_WRITE),
           yoke_part(wrapped, yoke_bytes(192, 64), YOKE_READ));
    OK(yoke_node_pin(graph, 0, 0));
    OK(yoke_node_pin(graph, 1, 0));
    OK(yoke_graph_run(graph));
    cr_assert_eq(value_at(numbers, 0), 64);
    OK(yoke_buffer_release(wrapped));
    close_all();
  }
}

Test(memory, a_full_device_evicts_and_writes_back_only_what_changed) {
  size_t size = COUNT * sizeof(int);
  open_with((yoke_runtime_options){.memory_limit = 2 * size});
  yoke_buffer *buffers[4];
  for (int i = 0; i < 4; i++) {
    buffers[i] = new_buffer(size, NULL);
    yoke_node node = i % 2 ? LAUNCH(kernel_from("kernel void look(global int *x) {}", "look", NULL),
                                    1, yoke_whole(buffers[i], YOKE_READ))
                           : add(buffers[i], 5);
    OK(yoke_node_pin(graph, node, 0));
    OK(yoke_graph_run(graph));
    start_new_graph();
  }
  expect_traffic(0, 4 * size, size);
  cr_assert_eq(totals_of(0).peak_bytes, 2 * size);
  cr_assert(value_at(buffers[0], 1) == 5 && value_at(buffers[2], 1) == 5);
}

TestSuite(pieces, .init = open_discrete, .fini = close_all, .timeout = 120);

Test(pieces, a_fill_of_rows_far_apart_does_not_allocate_their_span) {
  size_t pitch = 16 << 20;
  yoke_buffer *large = new_buffer(4 * pitch, "large");
  OK(yoke_graph_fill(graph, large, yoke_rows(0, 64, 4, pitch), &(int){3}, sizeof(int), NULL));
  OK(yoke_graph_run(graph));
  cr_assert_leq(totals_of(0).peak_bytes + totals_of(1).peak_bytes, 4096);
  cr_assert_eq(value_at(large, 3 * pitch / sizeof(int) + 15), 3);
  cr_assert_eq(value_at(large, 3 * pitch / sizeof(int) + 16), 0);
}

// Each row needs every other element from the other device, and gets it without a transfer each.
Test(pieces, rows_across_columns_on_alternate_devices_take_few_transfers) {
  enum {
    SIDE = 256
  };
  close_all();
  open_with((yoke_runtime_options){.discrete = true, .timing = YOKE_TIMING_FULL});
  yoke_kernel *step = kernel_from("kernel void k(global int *x, int stride, int amount) { "
                                  "x[get_global_id(0) * stride] += amount; }",
                                  "k", NULL);
  yoke_buffer *matrix = new_buffer(sizeof(int[SIDE][SIDE]), "matrix");
  for (int is_row = 0; is_row < 2; is_row++)
    for (size_t i = 0; i < SIDE; i++) {
      yoke_region region = is_row
                               ? yoke_bytes(i * sizeof(int[SIDE]), sizeof(int[SIDE]))
                               : yoke_rows(i * sizeof(int), sizeof(int), SIDE, sizeof(int[SIDE]));
      yoke_node node = LAUNCH(step, SIDE, yoke_part(matrix, region, YOKE_READ_WRITE),
                              INT(is_row ? 1 : SIDE), INT(is_row ? i * SIDE : i));
      OK(yoke_node_pin(graph, node, i % 2));
    }
  for (int run = 0; run < 2; run++)
    OK(yoke_graph_run(graph));
  int *numbers_now;
  OK(yoke_host_acquire(matrix, yoke_all(), YOKE_READ, (void **)&numbers_now));
  for (int i = 0; i < SIDE * SIDE; i++)
    cr_assert_eq(numbers_now[i], 2 * i);
  OK(yoke_host_release(matrix, yoke_all(), YOKE_READ));
  yoke_profile *profile;
  OK(yoke_runtime_profile(runtime, &profile));
  OK(yoke_profile_write(profile, scratch_path("pieces.json")));
  char *trace = read_text(scratch_path("pieces.json"));
  size_t uploads = occurrences(trace, "\"upload\"");
  cr_assert(uploads > SIDE && uploads < 20 * (size_t)SIDE, "%zu uploads", uploads);
  free(trace);
  yoke_profile_release(profile);
}
