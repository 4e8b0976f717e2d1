// Graphs of any size for a described machine.
#include "bench/inputs/plan_problem.h"

#include <math.h>
#include <stdlib.h>

const char *const plan_shape_names[PLAN_SHAPE_COUNT] = {"cholesky", "chains", "fan", "random"};

const char plan_machine_description[] =
    "GPUs of 40 TFLOP/s and unlimited memory, each behind a bus of 50 GB/s and 20 us";

#define FLOPS_PER_SECOND 40e12
#define BYTES_PER_SECOND 50e9
#define LINK_LATENCY 20e-6
#define LAUNCH_SECONDS 5e-6
#define TILE_SIDE 4096.0
#define TILE_BYTES (TILE_SIDE * TILE_SIDE * sizeof(double))
#define BLOCK_BYTES 1e6 // What each task of the other shapes writes.

enum {
  POTRF,
  TRSM,
  SYRK,
  GEMM,
  CLASS_COUNT = 64,
  CHAIN_COUNT = 16,
  MOST_INPUTS = 3,
};

static void describe_machine(plan_problem *owner) {
  uint32_t count = owner->problem.device_count;
  owner->problem.contention = true;
  for (uint32_t from = 0; from < count; from++)
    for (uint32_t to = 0; to < count; to++)
      if (from != to)
        owner->links[from * count + to] = (yk_link){LINK_LATENCY, 1 / BYTES_PER_SECOND};
}

static void set_cost(plan_problem *owner, size_t task_class, double seconds) {
  uint32_t count = owner->problem.device_count;
  for (uint32_t device = 0; device < count; device++)
    owner->class_seconds[task_class * count + device] =
        device + 1 < count ? LAUNCH_SECONDS + seconds : INFINITY;
}

static uint32_t add_host_value(plan_problem *owner, double bytes) {
  yk_value value = {YK_NO_TASK, owner->problem.device_count - 1, 0, bytes, 0};
  return plan_problem_add_value(owner, value);
}

// Adds a task that updates a tile, whose latest value is `*tile`.
static void update_tile(plan_problem *owner, uint32_t kernel, uint32_t *tile) {
  uint32_t task = plan_problem_add_task(owner, kernel);
  plan_problem_add_input(owner, *tile);
  *tile = plan_problem_add_value(owner, (yk_value){.producer = task, .bytes = TILE_BYTES});
}

static bool generate_cholesky(plan_problem *owner, size_t side) {
  uint32_t *tiles = calloc(side * side, sizeof *tiles);
  if (!tiles)
    return false;
  const double cubes[] = {[POTRF] = 1.0 / 3, [TRSM] = 1, [SYRK] = 1, [GEMM] = 2};
  for (size_t kernel = POTRF; kernel <= GEMM; kernel++)
    set_cost(owner, kernel, cubes[kernel] * pow(TILE_SIDE, 3) / FLOPS_PER_SECOND);
  for (size_t row = 0; row < side; row++)
    for (size_t column = 0; column <= row; column++)
      tiles[row * side + column] = add_host_value(owner, TILE_BYTES);
  for (size_t step = 0; step < side; step++) {
    update_tile(owner, POTRF, &tiles[step * side + step]);
    for (size_t row = step + 1; row < side; row++) {
      update_tile(owner, TRSM, &tiles[row * side + step]);
      plan_problem_add_input(owner, tiles[step * side + step]);
    }
    for (size_t row = step + 1; row < side; row++) {
      for (size_t column = step + 1; column <= row; column++) {
        update_tile(owner, column == row ? SYRK : GEMM, &tiles[row * side + column]);
        plan_problem_add_input(owner, tiles[row * side + step]);
        if (column < row)
          plan_problem_add_input(owner, tiles[column * side + step]);
      }
    }
  }
  free(tiles);
  return true;
}

// Task t makes value t, and takes from 20 to 335 microseconds.
static void generate_blocks(plan_problem *owner, plan_shape shape, uint32_t count) {
  unsigned short seed[3] = {1, 2, 3};
  for (size_t task_class = 0; task_class < CLASS_COUNT; task_class++)
    set_cost(owner, task_class, 15e-6 + 5e-6 * (double)task_class);
  for (uint32_t task = 0; task < count; task++) {
    plan_problem_add_task(owner, (uint32_t)(erand48(seed) * CLASS_COUNT));
    plan_problem_add_value(owner, (yk_value){.producer = task, .bytes = BLOCK_BYTES});
    if (shape == PLAN_CHAINS && task >= CHAIN_COUNT)
      plan_problem_add_input(owner, task - CHAIN_COUNT);
    if (shape == PLAN_FAN && task)
      plan_problem_add_input(owner, 0);
    for (uint32_t blade = 1; shape == PLAN_FAN && task + 1 == count && blade < task; blade++)
      plan_problem_add_input(owner, blade);
    for (int i = 0; shape == PLAN_RANDOM && task && i < MOST_INPUTS; i++)
      plan_problem_add_input(owner, (uint32_t)(erand48(seed) * task));
  }
}

bool plan_problem_generate(plan_problem *out_owner, plan_shape shape, uint32_t tasks,
                           uint32_t gpus) {
  size_t side = 1;
  while ((side + 1) * (side + 2) * (side + 3) / 6 <= tasks)
    side++;
  if (!plan_problem_allocate(out_owner, gpus + 1, CLASS_COUNT, tasks, tasks + side * side,
                             (size_t)MOST_INPUTS * tasks))
    return false;
  describe_machine(out_owner);
  if (shape == PLAN_CHOLESKY)
    return generate_cholesky(out_owner, side);
  generate_blocks(out_owner, shape, tasks);
  return true;
}
