// What other vendors' drivers do, by their sources, as the test driver imitates it.
#include "tests/faults/rig.h"

#include <stdlib.h>
#include <sys/mman.h>

TestSuite(vendors, .timeout = 120);

enum {
  PAGE = 4096
};

static rig test;

static void open_on(const char *platform, driver_device device) {
  device.name = device.name ? device.name : "only";
  driver_install(&(driver_machine){.platforms = {{.name = platform}}, .devices = {device}});
  rig_open(&test, (yoke_runtime_options){0});
}

// Adds the first words of `source` to array 0, through a parameter in that address space.
static void add_from(const char *space, yoke_buffer *source, size_t first, const uint32_t *words) {
  yoke_kernel *add;
  OK(yoke_kernel_create(test.runtime,
                        "kernel void add(global uint *x, SPACE const uint *y) {"
                        "  x[get_global_id(0)] += y[get_global_id(0)]; }",
                        "add", space, &add));
  yoke_arg args[] = {yoke_whole(test.arrays[0].buffer, YOKE_READ_WRITE),
                     yoke_part(source, yoke_bytes(first * 4, 16), YOKE_READ)};
  OK(yoke_graph_launch(
      test.graph, &(yoke_launch){.kernel = add, .range.global = {4}, .args = args, .arg_count = 2},
      NULL));
  yoke_kernel_release(add);
  for (size_t i = 0; i < 4; i++)
    test.arrays[0].expected[i] += words[first + i];
}

static void use_as_constant(driver_device device) {
  static uint32_t words[1 << 18];
  yoke_buffer *table;
  device.constant_bytes = 65536;
  open_on("any", device);
  for (uint32_t i = 0; i < 1 << 18; i++)
    words[i] = i * i;
  OK(yoke_buffer_wrap(test.runtime, words, sizeof words, NULL, &table));
  add_from("-DSPACE=global", table, 8, words);
  add_from("-DSPACE=constant", table, 9, words);
  add_from("-DSPACE=constant", table, 200001, words);
  OK(rig_run(&test));
  expect_right(&test, 0);
  OK(yoke_buffer_release(table));
  rig_close(&test);
}

Test(vendors, a_constant_argument_is_bound_within_the_limit) {
  use_as_constant((driver_device){0});
}

Test(vendors, also_on_a_device_that_shares_memory) {
  use_as_constant((driver_device){.type = CL_DEVICE_TYPE_CPU, .unified = true});
}

static yoke_status advance_in_one_group(const char *attribute, size_t group) {
  yoke_kernel *kernel;
  OK(yoke_kernel_create(
      test.runtime, "kernel ATTRIBUTE void one(global uint *x) { if (!get_global_id(0)) ++*x; }",
      "one", attribute, &kernel));
  yoke_arg arg = yoke_whole(test.arrays[0].buffer, YOKE_READ_WRITE);
  yoke_launch launch = {.kernel = kernel,
                        .range = {.global = {group}, .local = {group}},
                        .args = &arg,
                        .arg_count = 1};
  OK(yoke_graph_launch(test.graph, &launch, NULL));
  yoke_kernel_release(kernel);
  yoke_status status = rig_run(&test);
  test.arrays[0].expected[0] += status == YOKE_OK;
  return status;
}

Test(vendors, rocm_takes_larger_work_groups_than_it_reports_and_has_a_place) {
  open_on("AMD", (driver_device){.is_rocm = true, .pci_bus = 0xc3, .kernel_group_size = 256});
  cr_assert_str_eq(rig_device(&test, 0).pci_address, "0000:c3:00.0");
  OK(advance_in_one_group("-DATTRIBUTE=__attribute__((reqd_work_group_size(1024,1,1)))", 1024));
  FAILS(advance_in_one_group("-DATTRIBUTE=", 1024), YOKE_ERROR_NO_DEVICE, "limit of 256");
  expect_right(&test, 0);
  rig_close(&test);
}

Test(vendors, a_gpu_whose_copies_share_memory_and_whose_kernels_do_not) {
  open_on("AMD", (driver_device){.unified = true, .view_alignment = SIZE_MAX});
  cr_assert_not(rig_device(&test, 0).shares_memory);
  rig_exercise(&test);
  rig_close(&test);
}

Test(vendors, a_gpu_that_shares_whole_pages_gets_no_views_that_overlap) {
  open_on("Intel", (driver_device){.unified = true, .view_alignment = PAGE});
  cr_assert(rig_device(&test, 0).shares_memory);
  rig_exercise(&test); // Its arrays share pages.
  cr_assert_lt(rig_totals(&test, 0).peak_bytes, ARRAYS * sizeof test.arrays->words);
  rig_close(&test);
}

Test(vendors, neighbours_stay_in_place_where_no_alignment_is_needed) {
  open_on("any", (driver_device){.unified = true});
  rig_exercise(&test);
  cr_assert_eq(rig_totals(&test, 0).peak_bytes, 0);
  rig_close(&test);
}

Test(vendors, read_only_memory_that_the_driver_refuses_is_copied) {
  open_on("Intel", (driver_device){.unified = true, .refuses_read_only = true});
  uint32_t *words = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  words[1] = 77;
  cr_assert_eq(mprotect(words, PAGE, PROT_READ), 0);
  yoke_buffer *model;
  OK(yoke_buffer_wrap(test.runtime, words, PAGE, NULL, &model));
  for (int round = 0; round < 2; round++) {
    add_from("-DSPACE=global", model, 0, words);
    OK(rig_run(&test));
  }
  cr_assert_eq(rig_totals(&test, 0).peak_bytes, PAGE);
  expect_right(&test, 0);
  OK(yoke_buffer_release(model));
  rig_close(&test);
}

Test(vendors, old_rusticl_understates_a_kernels_work_groups) {
  open_on("rusticl", (driver_device){.driver_version = "23.0.4", .kernel_group_size = 32});
  CONTAINS(rig_device(&test, 0).quirks, "device-group-size");
  OK(advance_in_one_group("-DATTRIBUTE=", 64));
  rig_close(&test);
}

Test(vendors, nvidia_runs_larger_work_groups_than_it_reports_but_no_variant_counts_on_that) {
  open_on("NVIDIA CUDA", (driver_device){.kernel_group_size = 256});
  OK(advance_in_one_group("-DATTRIBUTE=", 512));
  expect_right(&test, 0);
  const yoke_variant variants[] = {{sizeof *variants, kernel_source, .local = {512, 1, 1}},
                                   {sizeof *variants, kernel_source, .local = {256, 1, 1}}};
  yoke_kernel *kernel;
  yoke_kernel_info info = {0};
  OK(yoke_kernel_create_variants(test.runtime, "advance", variants, 2, &kernel));
  OK(yoke_kernel_query(kernel, 0, &info));
  cr_expect_eq(info.variant, 1);
  yoke_kernel_release(kernel);
  rig_close(&test);
}

// Returns how many of four launches, of which one has an offset, went through an entry kernel.
static uint64_t entries_on(const char *platform) {
  static uint32_t words[64];
  yoke_buffer *table;
  open_on(platform, (driver_device){0});
  for (uint32_t i = 0; i < 64; i++)
    words[i] = i * i + 1;
  OK(yoke_buffer_wrap(test.runtime, words, sizeof words, NULL, &table));
  size_t entries = driver_arm(
      (driver_fault){DRIVER_DELAY, DRIVER_KERNEL, .kernel = "entry_add", .times = DRIVER_ALWAYS});
  for (size_t i = 0; i < 4; i++)
    add_from("-DSPACE=global", table, i == 2 ? 9 : 0, words);
  OK(rig_run(&test));
  expect_right(&test, 0);
  OK(yoke_buffer_release(table));
  rig_close(&test);
  return driver_strikes(entries);
}

Test(vendors, on_nvidia_only_a_launch_with_an_offset_goes_through_its_entry_kernel) {
  cr_assert_eq(entries_on("NVIDIA CUDA"), 1);
}

Test(vendors, elsewhere_every_launch_does) {
  cr_assert_eq(entries_on("any"), 4);
}

Test(vendors, later_rusticl_is_believed) {
  open_on("rusticl", (driver_device){.driver_version = "23.1.0", .kernel_group_size = 32});
  FAILS(advance_in_one_group("-DATTRIBUTE=", 64), YOKE_ERROR_NO_DEVICE, "limit of 32");
  rig_close(&test);
}

Test(vendors, llvmpipe_is_a_device_like_any_once_it_finishes_its_loops) {
  open_on("rusticl", (driver_device){.name = "llvmpipe", .driver_version = "25.0.7"});
  cr_assert_null(yoke_runtime_skipped(test.runtime, 0));
  rig_close(&test);
}

// Advances all but the last word of array 0, in work-groups that do not divide their number.
static yoke_status run_partial_groups(const char *options, bool is_allowed, yoke_split split) {
  yoke_kernel *kernel;
  OK(yoke_kernel_create(test.runtime, kernel_source, "advance", options, &kernel));
  for (size_t device = 0; device < 2; device++) {
    yoke_kernel_info info = {0};
    OK(yoke_kernel_query(kernel, device, &info));
    cr_assert_eq(info.has_partial_groups, is_allowed && device == 1);
  }
  yoke_arg arg = yoke_whole(test.arrays[0].buffer, YOKE_READ_WRITE);
  OK(yoke_graph_launch(test.graph,
                       &(yoke_launch){.kernel = kernel,
                                      .range = {.global = {WORDS - 1}, .local = {16}},
                                      .args = &arg,
                                      .arg_count = 1,
                                      .split = split},
                       NULL));
  yoke_kernel_release(kernel);
  yoke_status status = rig_run(&test);
  for (size_t i = 0; status == YOKE_OK && i < WORDS - 1; i++)
    test.arrays[0].expected[i] = advanced(test.arrays[0].expected[i]);
  return status;
}

Test(vendors, partial_work_groups_go_to_a_device_that_has_them) {
  driver_install(&(driver_machine){
      .platforms = {{.name = "any"}},
      .devices = {{.name = "uniform"}, {.name = "partial", .has_partial_groups = true}}});
  rig_open(&test, (yoke_runtime_options){0});
  for (int turn = 0; turn < 2; turn++)
    OK(run_partial_groups("-cl-std=CL3.0", true, YOKE_SPLIT_NONE));
  FAILS(run_partial_groups("-cl-std=CL3.0", true, YOKE_SPLIT_X), YOKE_ERROR_INVALID,
        "does not divide");
  const char *uniform[] = {NULL, "-cl-std=CL1.2", "-cl-std=CL3.0 -cl-uniform-work-group-size"};
  for (size_t i = 0; i < sizeof uniform / sizeof *uniform; i++)
    FAILS(run_partial_groups(uniform[i], false, YOKE_SPLIT_NONE), YOKE_ERROR_INVALID,
          "does not divide");
  expect_right(&test, 0);
  cr_assert(driver_count().devices[0].kernels == 0 && driver_count().devices[1].kernels == 2);
  rig_close(&test);
}

Test(vendors, a_pageable_buffer_is_not_pinned) {
  driver_install(&(driver_machine){.platforms = {{.name = "any", .usm = true}},
                                   .devices = {{.name = "only"}}});
  rig_open(&test, (yoke_runtime_options){0});
  for (int pageable = 0; pageable < 2; pageable++) {
    uint64_t pinned = driver_count().moments[DRIVER_clHostMemAllocINTEL];
    yoke_buffer *buffer;
    OK(yoke_buffer_create(test.runtime, 16 << 20, &(yoke_buffer_options){.pageable = pageable},
                          &buffer));
    cr_assert_eq(driver_count().moments[DRIVER_clHostMemAllocINTEL] - pinned, !pageable);
    OK(yoke_buffer_release(buffer));
  }
  FAILS(yoke_buffer_create(test.runtime, 4, &(yoke_buffer_options){.padding = 1},
                           &(yoke_buffer *){NULL}),
        YOKE_ERROR_INVALID, "`padding` is not 0");
  rig_close(&test);
}
