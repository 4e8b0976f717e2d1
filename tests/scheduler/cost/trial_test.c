#include "base/tuning.h"
#include "scheduler/cost/trial.h"
#include "tests/support/support.h"

enum {
  SPREAD,
  TOGETHER,
  FIRST_VERDICT = 1 + 2 * YK_TRIAL_ITERATIONS // A iteration that moves the data, and two windows.
};

static const double LONG = YK_TRIAL_SECONDS;

// Returns the number of the iteration that changed the choice, or 0.
static int iterations_until_change(yk_trial *trial, int most, double seconds, double predicted) {
  for (int iteration = 1; iteration <= most; iteration++)
    if (yk_trial_add(trial, seconds, predicted))
      return iteration;
  return 0;
}

// Returns how many times as long the iterations took as they would have in the better way.
static double play(yk_trial *trial, int iterations, const double seconds[2], double predicted) {
  double total = 0;
  for (int iteration = 0; iteration < iterations; iteration++) {
    double own = seconds[trial->is_together];
    bool was_together = trial->is_together, has_changed = yk_trial_add(trial, own, predicted);
    cr_assert_eq(has_changed, trial->is_together != was_together);
    total += own;
  }
  return total / iterations / seconds[seconds[TOGETHER] < seconds[SPREAD]];
}

Test(trial, a_spread_that_beats_the_prediction_for_one_device_is_never_left) {
  yk_trial trial = {0};
  cr_assert_eq(iterations_until_change(&trial, 100000, LONG, 1.01 * LONG), 0);
}

Test(trial, a_slower_spread_is_left_after_two_windows) {
  yk_trial trial = {0};
  cr_assert_eq(iterations_until_change(&trial, 100, 2 * LONG, LONG), FIRST_VERDICT);
  cr_assert(trial.is_together);
  cr_assert_float_eq(trial.seconds[SPREAD], 2 * LONG, 1e-9);
}

Test(trial, short_iterations_fill_a_window_of_time) {
  yk_trial trial = {0};
  cr_assert_eq(iterations_until_change(&trial, 1000, LONG / 99.5, LONG / 1000), 1 + 2 * 100);
}

Test(trial, a_spike_changes_nothing_wherever_it_comes) {
  for (int place = 0; place < 4 * FIRST_VERDICT; place++) {
    yk_trial trial = {0};
    for (int iteration = 0; iteration < 5 * FIRST_VERDICT; iteration++)
      cr_assert_not(yk_trial_add(&trial, iteration == place ? 1000 * LONG : LONG, 2 * LONG));
  }
}

Test(trial, one_device_is_kept_unless_the_spread_was_faster_by_the_margin) {
  const double margins[] = {0, 0.5, 2};
  for (size_t i = 0; i < 3; i++) {
    yk_trial trial = {0};
    iterations_until_change(&trial, FIRST_VERDICT, LONG, LONG / 2);
    double together = LONG * (1 + margins[i] * YK_SEVERAL_DEVICES_MARGIN);
    cr_assert_eq(iterations_until_change(&trial, FIRST_VERDICT, together, LONG / 2),
                 margins[i] > 1 ? FIRST_VERDICT : 0);
  }
}

Test(trial, trying_the_slower_way_again_takes_a_bounded_share_of_the_time) {
  const double ratios[] = {1.02, 1.2, 3, 8};
  for (size_t i = 0; i < 2 * sizeof ratios / sizeof *ratios; i++) {
    double seconds[2] = {LONG, LONG};
    seconds[i % 2] *= ratios[i / 2];
    yk_trial trial = {0};
    double cost = play(&trial, 500000, seconds, LONG / 2);
    // Within the margin, one device is preferred.
    double bound = i == TOGETHER ? ratios[0] : 1 + 1.1 * YK_TRIAL_SHARE;
    cr_assert_leq(cost, bound, "case %zu took %f times as long", i, cost);
  }
}

Test(trial, the_way_that_was_left_is_taken_again_once_it_has_become_faster) {
  for (int slower = SPREAD; slower <= TOGETHER; slower++) {
    double seconds[2] = {2 * LONG, 2 * LONG};
    seconds[slower] *= 1000; // Even if it was held up by something else.
    yk_trial trial = {0};
    play(&trial, 100, seconds, LONG);
    cr_assert_neq(trial.is_together, slower);
    seconds[slower] = LONG;
    play(&trial, 12000, seconds, LONG);
    cr_assert_lt(play(&trial, 10000, seconds, LONG), 1.01);
  }
}

Test(trial, a_plan_for_other_costs_is_measured_afresh) {
  for (int has_changed = 0; has_changed < 2; has_changed++) {
    yk_trial trial = {0};
    yk_trial_replan(&trial, LONG / 2);
    cr_assert_eq(iterations_until_change(&trial, FIRST_VERDICT - 1, 2 * LONG, LONG), 0);
    yk_trial_replan(&trial, has_changed ? 0.8 * LONG : 0.55 * LONG);
    cr_assert_eq(iterations_until_change(&trial, 100, 0.8 * LONG, LONG), has_changed ? 0 : 1);
  }
}

// The first member takes twice its weight when it is spread. The second takes `ratio` times its
// own.
static bool is_joint_spread_left(double ratio) {
  yk_joint_trial joint = {.weight = 4 * LONG};
  for (int round = 0; round < FIRST_VERDICT; round++) {
    cr_assert_not(joint.trial.is_together);
    yk_joint_trial_add(&joint, (yk_timed_run){LONG, 2 * LONG, LONG, true});
    yk_joint_trial_add(&joint, (yk_timed_run){3 * LONG, ratio * 3 * LONG, 3 * LONG, true});
  }
  return joint.trial.is_together;
}

Test(trial, members_are_judged_by_the_sum_of_their_times) {
  cr_assert_not(is_joint_spread_left(0.6));
  cr_assert(is_joint_spread_left(0.7));
}

Test(trial, members_that_no_plan_spreads_get_no_verdict) {
  yk_joint_trial joint = {.weight = LONG};
  for (int round = 0; round < 100; round++)
    cr_assert_not(yk_joint_trial_add(&joint, (yk_timed_run){LONG, 2 * LONG, LONG, false}));
}

// Returns the number of the run that changed the choice, or 0.
static int runs_until_change(yk_joint_trial *joint, int most, double seconds) {
  for (int run = 1; run <= most; run++)
    if (yk_joint_trial_add(joint, (yk_timed_run){LONG, seconds, LONG, !joint->trial.is_together}))
      return run;
  return 0;
}

Test(trial, a_new_member_is_not_held_to_an_earlier_verdict) {
  yk_joint_trial joint = {.weight = LONG};
  cr_assert_eq(runs_until_change(&joint, 100, 2 * LONG), FIRST_VERDICT);
  cr_assert_eq(runs_until_change(&joint, 100, LONG), 0);
  yk_joint_trial_admit(&joint, LONG);
  cr_assert_eq(runs_until_change(&joint, 100, LONG), 2 * FIRST_VERDICT);
}

Test(trial, members_whose_plans_differ_from_each_other_still_get_a_verdict) {
  yk_joint_trial joint = {.weight = 2 * LONG};
  double earlier[2] = {0};
  for (int burst = 0; !runs_until_change(&joint, 4, 2 * LONG); burst++) {
    cr_assert_lt(burst, FIRST_VERDICT);
    yk_joint_trial_replan(&joint, &earlier[burst % 2], burst % 2 ? LONG / 2 : LONG);
  }
}
