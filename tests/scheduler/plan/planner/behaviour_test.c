// Small problems whose right plan is known.
#include "tests/scheduler/plan/planner/fixtures.h"

static const yk_planner_options no_budget = {0};

static void add_independent_tasks(plan_problem *owner, int count) {
  while (count--)
    add_step(owner, YK_NO_TASK, 0);
}

Test(behaviour, a_slow_device_is_left_idle) {
  plan_problem owner = small_machine(2, (double[]){500, 1}, (yk_link){0});
  add_independent_tasks(&owner, 1000);
  yk_schedule exact = checked_plan(&owner, no_budget);
  yk_schedule cautious = checked_plan(&owner, plan_run_options);
  cr_assert_eq(exact.makespan, 999, "with exact costs, even a sliver is worth having");
  cr_assert_eq(tasks_on(&owner, &cautious, 0), 0);
  plan_schedule_free(&exact);
  discard(&owner, &cautious);
}

Test(behaviour, a_device_that_beats_the_margin_gets_its_share) {
  plan_problem owner = small_machine(2, (double[]){9, 1}, (yk_link){0});
  add_independent_tasks(&owner, 1000);
  yk_schedule schedule = checked_plan(&owner, plan_run_options);
  cr_assert_eq(tasks_on(&owner, &schedule, 0), 100);
  discard(&owner, &schedule);
}

Test(behaviour, host_functions_do_not_defeat_the_margin) {
  plan_problem owner = small_machine(3, (double[]){1, 60, INFINITY}, (yk_link){0});
  owner.class_seconds[3] = owner.class_seconds[4] = INFINITY;
  owner.class_seconds[5] = 0.01;
  add_independent_tasks(&owner, 200);
  for (int i = 0; i < 1000; i++)
    plan_problem_add_task(&owner, 1);
  yk_schedule schedule = checked_plan(&owner, plan_run_options);
  cr_assert_eq(tasks_on(&owner, &schedule, 0), 200);
  discard(&owner, &schedule);
}

// Earliest finish alone would spread the sources, then wait for their outputs to cross.
Test(behaviour, a_small_graph_with_dear_transfers_stays_on_one_device) {
  plan_problem owner = small_machine(2, (double[]){1, 1}, (yk_link){0, 10});
  uint32_t left = add_step(&owner, YK_NO_TASK, 1), right = add_step(&owner, YK_NO_TASK, 1);
  add_step(&owner, left, 0);
  plan_problem_add_input(&owner, right);
  yk_schedule schedule = checked_plan(&owner, no_budget);
  cr_assert_eq(schedule.makespan, 3);
  discard(&owner, &schedule);
}

Test(behaviour, work_goes_to_the_device_that_holds_its_data) {
  plan_problem owner = small_machine(3, (double[]){1, 1, INFINITY}, (yk_link){0, 1});
  uint32_t value = plan_problem_add_value(&owner, (yk_value){YK_NO_TASK, 2, 1 << 1, 0.5, 0});
  for (int i = 0; i < 4; i++)
    value = add_step(&owner, value, 0.5);
  yk_schedule schedule = checked_plan(&owner, plan_run_options);
  cr_assert_eq(tasks_on(&owner, &schedule, 1), 4);
  cr_assert_eq(schedule.makespan, 4);
  discard(&owner, &schedule);
}

static uint32_t chain_crossings(uint32_t width, const double seconds[2], yk_link link) {
  plan_problem owner = small_machine(2, seconds, link);
  for (uint32_t task = 0; task < 200 * width; task++)
    add_step(&owner, task < width ? YK_NO_TASK : task - width, 1);
  yk_schedule schedule = checked_plan(&owner, plan_run_options);
  double ideal = fmax(200 * seconds[0], 200 * width / (1 / seconds[0] + 1 / seconds[1]));
  cr_assert_leq(schedule.makespan, 1.08 * ideal);
  uint32_t crossings = 0;
  for (uint32_t task = width; task < 200 * width; task++)
    crossings += schedule.device[task] != schedule.device[task - width];
  discard(&owner, &schedule);
  return crossings;
}

Test(behaviour, independent_chains_stay_put) {
  cr_assert_eq(chain_crossings(1, (double[]){4e-6, 4e-6}, (yk_link){0}), 0);
  cr_assert_eq(chain_crossings(16, (double[]){4e-6, 4e-6}, (yk_link){0}), 0);
  cr_assert_eq(chain_crossings(16, (double[]){4e-6, 4e-6}, (yk_link){2e-5, 1e-9}), 0);
}

Test(behaviour, chains_that_do_not_divide_evenly_seldom_move) {
  cr_assert_leq(chain_crossings(15, (double[]){4e-6, 4e-6}, (yk_link){2e-5, 1e-9}), 150);
  cr_assert_leq(chain_crossings(16, (double[]){4e-6, 5e-6}, (yk_link){2e-5, 1e-9}), 160);
}

Test(behaviour, the_critical_path_goes_first) {
  plan_problem owner = small_machine(2, (double[]){1, 1}, (yk_link){0});
  add_independent_tasks(&owner, 4);
  for (uint32_t i = 0, value = YK_NO_TASK; i < 4; i++)
    value = add_step(&owner, value, 0);
  yk_schedule schedule = checked_plan(&owner, no_budget);
  cr_assert_eq(schedule.makespan, 4);
  discard(&owner, &schedule);
}

Test(behaviour, a_task_fills_the_wait_for_a_transfer) {
  plan_problem owner = small_machine(2, (double[]){1, INFINITY}, (yk_link){0, 1});
  uint32_t distant = plan_problem_add_value(&owner, (yk_value){YK_NO_TASK, 1, 0, 1, 0});
  add_step(&owner, add_step(&owner, distant, 0), 0);
  add_independent_tasks(&owner, 1);
  yk_schedule schedule = checked_plan(&owner, no_budget);
  cr_assert_eq(schedule.start[2], 0);
  cr_assert_eq(schedule.makespan, 3);
  discard(&owner, &schedule);
}

// Four tasks of one second each fetch `values` inputs between them, each crossing in two seconds.
static double fetching_makespan(uint32_t values, bool contention) {
  plan_problem owner = small_machine(2, (double[]){1, INFINITY}, (yk_link){0.5, 1});
  owner.problem.contention = contention;
  for (uint32_t i = 0; i < values; i++)
    plan_problem_add_value(&owner, (yk_value){YK_NO_TASK, 1, 0, 2, 0});
  for (uint32_t task = 0; task < 4; task++)
    add_step(&owner, task % values, 0);
  yk_schedule schedule = checked_plan(&owner, no_budget);
  discard(&owner, &schedule);
  return schedule.makespan;
}

Test(behaviour, transfers_start_early_take_turns_and_happen_once) {
  cr_assert_eq(fetching_makespan(4, false), 2.5 + 4);
  cr_assert_eq(fetching_makespan(4, true), 8.5 + 1);
  cr_assert_eq(fetching_makespan(1, true), 2.5 + 4);
}

Test(behaviour, a_full_device_hands_on_only_what_does_not_fit) {
  plan_problem owner = small_machine(2, (double[]){1, 100}, (yk_link){0});
  add_independent_tasks(&owner, 5);
  owner.problem.task_new_bytes = (double[]){2, 2, 2, 2, 2};
  owner.devices[0].capacity = 7;
  yk_schedule schedule = checked_plan(&owner, plan_run_options);
  cr_assert_eq(tasks_on(&owner, &schedule, 0), 3);
  discard(&owner, &schedule);
}

Test(behaviour, round_robin_deals_to_the_able_devices_in_turn) {
  plan_problem owner = small_machine(4, (double[]){1, INFINITY, 1000, 1}, (yk_link){0});
  add_independent_tasks(&owner, 5);
  yk_schedule schedule =
      checked_plan(&owner, (yk_planner_options){.round_robin = true, .first_turn = 3});
  const uint32_t expected[] = {3, 0, 2, 3, 0};
  cr_assert_arr_eq(schedule.device, expected, sizeof expected);
  discard(&owner, &schedule);
}
