#include "scheduler/cost/model.h"
#include "tests/support/support.h"

#define NEAR(actual, expected, tolerance)                                                          \
  cr_assert_float_eq((actual) / (expected), 1, tolerance, "%g is not %g", actual, expected)

static void add_several(yk_model *model, int count, double size, double seconds) {
  while (count--)
    yk_model_add(model, size, seconds);
}

Test(model, a_spike_changes_nothing_wherever_it_comes) {
  for (int place = 0; place < 8; place++) {
    yk_model model = {0};
    for (int i = 0; i < 8; i++) {
      yk_model_add(&model, 1e6, i == place ? 0.1 : 1e-3);
      if (i > 0)
        NEAR(yk_model_seconds(&model, 1e6), 1e-3, 1e-6);
    }
  }
}

Test(model, a_lone_spike_at_a_new_size_is_bounded_by_the_other_sizes) {
  yk_model model = {0};
  add_several(&model, 3, 1e6, 1e-3);
  yk_model_add(&model, 2e6, 1);
  cr_assert_leq(yk_model_seconds(&model, 2e6), 8.1e-3);
  cr_assert(yk_model_is_settled(&model, 1e6) && !yk_model_is_settled(&model, 2e6));
}

Test(model, a_first_piece_that_was_compiled_does_not_count_until_a_second_confirms_it) {
  yk_model model = {0};
  add_several(&model, 3, 2e6, 4e-3);
  yk_model_add(&model, 1e6, 0.1);
  NEAR(yk_model_seconds(&model, 1e6), 2e-3, 0.01);
  yk_model_add(&model, 1e6, 3e-3);
  NEAR(yk_model_seconds(&model, 1e6), 3e-3, 1e-6);
}

Test(model, follows_a_lasting_change) {
  yk_model model = {0};
  add_several(&model, 100, 1e6, 1e-3);
  add_several(&model, 3, 1e6, 3e-3);
  NEAR(yk_model_seconds(&model, 1e6), 3e-3, 1e-6);
}

Test(model, a_lasting_change_outdates_the_sizes_nearby_that_have_not_run_since) {
  yk_model model = {0};
  add_several(&model, 5, 2e6, 6e-3);
  add_several(&model, 5, 1e9, 3);
  add_several(&model, 5, 1e6, 3e-3);
  add_several(&model, 3, 1e6, 1e-3);
  cr_assert_not(yk_model_is_settled(&model, 2e6));
  NEAR(yk_model_seconds(&model, 1e9), 3.0, 1e-6);
}

Test(model, reaches_sizes_that_it_has_not_seen) {
  yk_model model = {0};
  // Far more sizes than it has room for.
  for (size_t size = 1000; size < 100000000; size += size / 4)
    add_several(&model, 2, (double)size, 4e-6 + (double)size * 1e-9);
  for (size_t size = 7; size < 1000000000000; size *= 9)
    NEAR(yk_model_seconds(&model, (double)size), 4e-6 + (double)size * 1e-9, 0.2);
}
