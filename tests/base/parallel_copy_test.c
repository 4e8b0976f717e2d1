#include "base/parallel_copy.h"
#include "base/region.h"
#include "tests/support/support.h"

#include <string.h>

static yk_workers pool;

static void expect_copy(size_t threads, size_t row_bytes, size_t rows) {
  size_t source_pitch = row_bytes + 3, target_pitch = row_bytes + 5, size = rows * target_pitch;
  char *source = malloc(size), *target = calloc(size, 1), *expected = calloc(size, 1);
  cr_assert(source && target && expected);
  for (size_t i = 0; i < size; i++)
    source[i] = (char)(1 + i % 251);
  yk_copy_rows(expected, target_pitch, source, source_pitch, row_bytes, rows);
  yk_parallel_copy(&pool, threads, target, target_pitch, source, source_pitch, row_bytes, rows);
  cr_assert(memcmp(target, expected, size) == 0, "%zu rows of %zu bytes", rows, row_bytes);
  free(source);
  free(target);
  free(expected);
}

Test(parallel_copy, gives_the_bytes_of_a_plain_one_and_leaves_the_gaps_alone) {
  cr_assert_eq(yk_workers_start(&pool, "test", 4), YOKE_OK);
  expect_copy(4, 100, 3);
  expect_copy(1, 3000001, 1);
  expect_copy(3, 5000003, 1);
  expect_copy(64, 3000001, 4);
  expect_copy(5, 13, 400009);
  yk_workers_stop(&pool);
}

static uv_sem_t freedom;

static void block(yk_task *task) {
  (void)task;
  uv_sem_wait(&freedom);
}

Test(parallel_copy, does_not_wait_for_a_pool_that_is_busy, .timeout = 60) {
  yk_task task = {0};
  cr_assert_eq(uv_sem_init(&freedom, 0), 0);
  cr_assert_eq(yk_workers_start(&pool, "test", 1), YOKE_OK);
  yk_workers_submit(&pool, &task, block);
  expect_copy(4, 5000003, 1);
  uv_sem_post(&freedom);
  yk_workers_stop(&pool);
}
