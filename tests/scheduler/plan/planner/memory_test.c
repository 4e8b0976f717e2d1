// The linker sends this program's allocations through these functions.
#include "tests/scheduler/plan/planner/fixtures.h"

static long allocations_until_failure = -1, live_blocks;

static bool fails(void) {
  return allocations_until_failure >= 0 && allocations_until_failure-- == 0;
}

static void *count_block(void *block) {
  live_blocks += block != NULL;
  return block;
}

void *real_malloc(size_t size) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *block, size_t size) __asm__("__real_realloc");
void real_free(void *block) __asm__("__real_free");
void *failing_malloc(size_t size) __asm__("__wrap_malloc");
void *failing_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *failing_realloc(void *block, size_t size) __asm__("__wrap_realloc");
void counting_free(void *block) __asm__("__wrap_free");

void *failing_malloc(size_t size) {
  return fails() ? NULL : count_block(real_malloc(size));
}

void *failing_calloc(size_t count, size_t size) {
  return fails() ? NULL : count_block(real_calloc(count, size));
}

void *failing_realloc(void *block, size_t size) {
  if (!block)
    return failing_malloc(size);
  return fails() ? NULL : real_realloc(block, size);
}

void counting_free(void *block) {
  live_blocks -= block != NULL;
  real_free(block);
}

static void fail_each_allocation(yk_planner_options options) {
  plan_problem owner;
  cr_assert(plan_problem_generate(&owner, PLAN_CHOLESKY, 60, 3));
  yk_schedule schedule = checked_plan(&owner, options);
  long survived = 0;
  for (bool failed = true; failed; survived++) {
    long blocks_before = live_blocks;
    allocations_until_failure = survived;
    bool planned = yk_plan_tasks(&owner.problem, &options, &schedule);
    failed = allocations_until_failure < 0;
    allocations_until_failure = -1;
    cr_assert_neq(planned, failed, "allocation %ld", survived);
    cr_assert_eq(live_blocks, blocks_before, "a leak after allocation %ld failed", survived);
  }
  cr_assert_gt(survived, 10, "the allocations were not intercepted");
  discard(&owner, &schedule);
}

Test(memory, any_failed_allocation_returns_false_and_leaks_nothing) {
  fail_each_allocation((yk_planner_options){.round_robin = true});
  fail_each_allocation((yk_planner_options){.budget_seconds = 0.002, .budget_share = 1});
}
