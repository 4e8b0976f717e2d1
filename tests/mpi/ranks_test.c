// Starts the cases of cases.c on several ranks.
#include "tests/mpi/launch.h"

#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

#define CASES " tests/mpi/cases "
#define PASS(...)                                                                                  \
  do {                                                                                             \
    job done = launch(__VA_ARGS__);                                                                \
    cr_assert_eq(done.status, 0, "%s", done.errors);                                               \
  } while (0)

Test(ranks, random_graphs_on_two) {
  PASS("2" CASES "property");
}

Test(ranks, random_graphs_on_three) {
  PASS("3" CASES "property");
}

Test(ranks, random_graphs_on_one_and_on_five) {
  if (!is_long_run())
    cr_skip_test("set YOKE_TEST_LONG=1");
  PASS("1" CASES "property");
  PASS("5" CASES "property");
}

Test(ranks, traffic_failures_and_lifetimes) {
  PASS("3" CASES "traffic failure lifetime");
}

Test(ranks, a_sender_may_be_far_ahead_of_its_receiver) {
  if (!is_long_run())
    cr_skip_test("it takes half a minute; set YOKE_TEST_LONG=1");
  PASS("2" CASES "flood");
}

Test(ranks, a_message_may_have_more_than_two_gibibytes) {
  if (!is_long_run())
    cr_skip_test("it takes 4.4 GiB; set YOKE_TEST_LONG=1");
  PASS("2" CASES "huge");
}

Test(ranks, the_thread_level_is_checked) {
  PASS("1" CASES "--funneled funneled");
  PASS("2" CASES "--serialized 'failure: a node' 'failure: any'");
}

Test(ranks, those_that_have_the_same_cores_divide_them) {
  cpu_set_t cores;
  cr_assert_eq(sched_getaffinity(0, sizeof cores, &cores), 0);
  if (!CPU_ISSET(0, &cores) || !CPU_ISSET(1, &cores))
    cr_skip_test("this process may not use cores 0 and 1");
  for (int ranks = 1; ranks <= 2; ranks++)
    PASS("%d env POCL_MAX_PTHREAD_COUNT=2 EXPECTED_UNITS=%d taskset -c 0,1" CASES "cores", ranks,
         2 / ranks);
}

Test(ranks, a_dead_one_ends_the_job) {
  job done = launch("2" CASES "dead");
  CONTAINS(done.errors, "dying");
  cr_assert_eq(done.status, 128 + 9, "%s", done.errors);
}

typedef struct span {
  uint64_t start, end;
} span;

static span find_row(const char *table, const char *start_of_row) {
  const char *row = strstr(table, start_of_row);
  span found;
  cr_assert_not_null(row, "there is no %s in:\n%s", start_of_row, table);
  cr_assert_eq(sscanf(row + strlen(start_of_row), "%*[^,],%*[^,],%*u,%*u,%" SCNu64 ",%" SCNu64,
                      &found.start, &found.end),
               2);
  return found;
}

// The ring's node #0 is on rank 1, and feeds #1 on rank 0. `rank_one` starts that rank.
static void expect_one_timeline(const char *rank_one) {
  setenv("YOKE_PROFILE", scratch_path("profile.csv"), 1);
  PASS("2 sh -c 'test $OMPI_COMM_WORLD_RANK = 0 || exec %s \"$@\"; exec \"$@\"' -" CASES "finalize",
       rank_one);
  char *table = read_text(scratch_path("profile.csv"));
  span there = find_row(table, ",send to rank 1 for #0,"), copy = find_row(table, ",#0,");
  span sum = find_row(table, ",#1,");
  const uint64_t uncertainty = 20000000;
  cr_assert(there.start <= copy.start + uncertainty && copy.end <= sum.start + uncertainty, "%s",
            table);
  CONTAINS(table, "rank 1");
  free(table);
}

Test(ranks, finalize_ends_the_runs_and_writes_one_profile) {
  expect_one_timeline("");
}

Test(ranks, no_thread_calls_mpi_once_it_is_being_finalized) {
  PASS("2" CASES "'ending: with two'");
  PASS("2" CASES "'ending: during'");
  PASS("2" CASES "'ending: unnoticed'");
}

Test(ranks, a_clock_that_is_an_hour_ahead_is_aligned) {
  if (system("unshare --time --monotonic 3600 true 2>/dev/null") != 0)
    cr_skip_test("this user may not give a process a clock of its own");
  expect_one_timeline("unshare --fork --time --monotonic 3600");
}

Test(ranks, the_example_prints_what_it_says) {
  if (!is_long_run())
    cr_skip_test("set YOKE_TEST_LONG=1");
  job done = launch("2 env YOKE_DEVICES=portable examples/mpi/product");
  cr_assert_str_eq(done.output, "\n1024\n", "%s", done.errors);
}
