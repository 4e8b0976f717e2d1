// When a split launch takes the form of its kernel that is for pieces.
#include "tests/compiler/fixture.h"

TestSuite(pieces, .init = start, .fini = stop);

#define GROUPS "kernel void k(global int *x) { x[get_global_id(0)] = get_num_groups(0); }"

Test(pieces, a_launch_that_stays_whole_builds_nothing_more) {
  stop();
  start_with((yoke_runtime_options){.devices = "portable"});
  yoke_kernel *kernel = create(GROUPS, NULL);
  OK(yoke_kernel_build(kernel));
  expect_all(kernel, YOKE_SPLIT_X, NULL, ITEMS / GROUP);
  cr_assert_eq(builds, 1);
}

Test(pieces, a_launch_that_is_cut_builds_a_second_form) {
  expect_all(create(GROUPS, NULL), YOKE_SPLIT_X, NULL, ITEMS / GROUP);
  cr_assert_eq(builds, 2 * yoke_runtime_device_count(runtime));
}

Test(pieces, a_header_that_takes_back_a_built_in_function_keeps_the_launch_whole) {
  write_text("own.h", "#  undef /* The driver's. */ get_num_groups\n");
  expect_all(create("#include \"own.h\"\n" GROUPS, NULL), YOKE_SPLIT_X, NULL, ITEMS / GROUP);
  cr_assert_eq(builds, yoke_runtime_device_count(runtime));
}
