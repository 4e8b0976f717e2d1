// Several threads use one runtime on the test driver, while its devices are lost and refuse
// commands. It is meant for ThreadSanitizer. Usage: races_test [ROUNDS]
#include "tests/driver/driver.h"
#include "tests/races/activities.h"
#include "tests/support/seed.h"
#include "tests/support/spinning.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
  THREADS = 4,
  LASTING_DEVICE = 2,
  ROUND_SECONDS = 120 // After which SIGALRM ends a round that hangs.
};

typedef enum trouble {
  NO_TROUBLE,
  LOSS,
  REFUSED_COMMAND,
  TROUBLES
} trouble;

typedef struct totals {
  uint64_t strikes[TROUBLES], additions, refused_wraps;
} totals;

static pthread_barrier_t start;

// The threads begin with the same activity, so that it meets itself, and go on in orders of their
// own.
static void *act(void *argument) {
  actor *self = argument;
  size_t first = self->random / THREADS % activity_count;
  pthread_barrier_wait(&start);
  activities[first](self);
  first = (size_t)rand_r(&self->random);
  for (size_t i = 0; i < activity_count; i++)
    activities[(first + i) % activity_count](self);
  return NULL;
}

static driver_fault choose_fault(trouble kind, unsigned *random) {
  static const driver_moment refusable[] = {DRIVER_clCreateBuffer, DRIVER_clEnqueueNDRangeKernel,
                                            DRIVER_clEnqueueWriteBuffer};
  driver_fault fault = {.devices = 1U << rand_r(random) % LASTING_DEVICE};
  if (kind == LOSS) {
    fault.effect = DRIVER_LOSE;
    fault.moment = DRIVER_ANY_COMMAND;
    fault.skip = (uint64_t)rand_r(random) % 100;
  } else {
    fault.effect = DRIVER_FAIL;
    fault.moment = refusable[rand_r(random) % 3];
    fault.skip = (uint64_t)rand_r(random) % 10;
    fault.status = CL_MEM_OBJECT_ALLOCATION_FAILURE;
  }
  return fault;
}

static void run_threads(stage *shared, unsigned seed) {
  pthread_t threads[THREADS];
  actor actors[THREADS];
  for (unsigned i = 0; i < THREADS; i++) {
    actors[i] = (actor){shared, seed * THREADS + i};
    CHECK(pthread_create(&threads[i], NULL, act, &actors[i]) == 0);
  }
  for (size_t i = 0; i < THREADS; i++)
    pthread_join(threads[i], NULL);
}

static void play_round(unsigned seed, totals *sums) {
  unsigned random = seed;
  trouble kind = seed % TROUBLES;
  bool spins = seed % 2;
  printf("seed %u\n", seed);
  alarm(ROUND_SECONDS);
  driver_reset();
  spinning_force(spins);
  yoke_runtime_options options = {
      .policy = seed % 5 ? YOKE_POLICY_ROUND_ROBIN : YOKE_POLICY_AUTO,
      .chaining = rand_r(&random) % 3 ? YOKE_CHAINING_EVENTS : YOKE_CHAINING_HOST,
      .memory_limit = rand_r(&random) % 2 ? 0 : 3 * sizeof(uint32_t[WORDS]),
      .cache_path = "off"};
  stage shared = {.may_lose = kind == LOSS};
  OK(yoke_runtime_create(&options, &shared.runtime));
  stage_open(&shared, LASTING_DEVICE);
  if (kind != NO_TROUBLE)
    driver_arm(choose_fault(kind, &random));
  run_threads(&shared, seed);
  stage_close(&shared);
  CHECK(driver_await_no_objects(30) == 0 && driver_count().misuses == 0);
  CHECK((spinning_device_count() > 0) == spins);
  sums->strikes[kind] += driver_count().strikes;
  sums->additions += shared.additions;
  sums->refused_wraps += shared.refused_wraps;
}

int main(int argc, char **argv) {
  unsigned rounds = argc > 1                   ? (unsigned)strtoul(argv[1], NULL, 10)
                    : getenv("YOKE_TEST_LONG") ? 120
                                               : 18;
  setvbuf(stdout, NULL, _IOLBF, 0);
  const uint64_t limit = 1 << 20;
  driver_install(&(driver_machine){
      .platforms = {{.name = "first"}, {.name = "second", .usm = true}, {.name = "third"}},
      .devices = {{"alpha", 0, .allocation_bytes = limit},
                  {"beta", 1, .allocation_bytes = limit},
                  {"gamma", 2, CL_DEVICE_TYPE_CPU, .unified = true, .allocation_bytes = limit}}});
  pthread_barrier_init(&start, NULL, THREADS);
  totals sums = {0};
  for (unsigned round = 0; round < rounds; round++)
    play_round(seed_offset() + round, &sums);
  printf("%u rounds: %lu losses, %lu refused commands, %lu wraps written and %lu refused\n", rounds,
         sums.strikes[LOSS], sums.strikes[REFUSED_COMMAND], sums.additions, sums.refused_wraps);
  CHECK(sums.strikes[LOSS] && sums.strikes[REFUSED_COMMAND]);
  CHECK(sums.additions && sums.refused_wraps);
  return 0;
}
