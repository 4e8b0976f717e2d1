// Eight threads play random scenarios on one runtime at once, under each policy, with shared and
// with discrete memory, the last time with so little that they evict each other's data.
// Usage: threads_test [DEVICES [SEEDS_PER_THREAD]]
#include "tests/property/scenario.h"
#include "tests/support/seed.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum {
  THREADS = 8,
  SHORT_SEEDS = 3
};

typedef struct player {
  pthread_t thread;
  const scenario_kernels *kernels;
  uint64_t first_seed, seeds;
  scenario_cuts cuts;
  int has_failed;
} player;

static void *play(void *argument) {
  player *self = argument;
  for (uint64_t i = 0; i < self->seeds && !self->has_failed; i++)
    self->has_failed =
        scenario_check(self->kernels, self->first_seed + i, &self->cuts) != YOKE_OK ||
        scenario_least_nodes(self->kernels) == UINT64_MAX;
  if (self->has_failed)
    fprintf(stderr, "%s\n", yoke_last_error());
  return NULL;
}

static int complain(const char *message) {
  fprintf(stderr, "%s\n", message);
  return 1;
}

static int check(const yoke_runtime_options *options, uint64_t first_seed, uint64_t seeds) {
  scenario_kernels kernels;
  player players[THREADS];
  bool splits = options->memory_limit || seeds > SHORT_SEEDS;
  int failures = scenario_open(options, splits, &kernels) != YOKE_OK;
  if (failures)
    fprintf(stderr, "%s\n", yoke_last_error());
  size_t count = failures ? 0 : THREADS;
  for (size_t i = 0; i < count; i++) {
    players[i] =
        (player){.kernels = &kernels, .first_seed = first_seed + i * seeds, .seeds = seeds};
    if (pthread_create(&players[i].thread, NULL, play, &players[i]) != 0)
      abort();
  }
  uint64_t cut = 0;
  for (size_t i = 0; i < count; i++) {
    pthread_join(players[i].thread, NULL);
    failures += players[i].has_failed;
    cut += players[i].cuts.cut;
  }
  if (splits && options->policy == YOKE_POLICY_ROUND_ROBIN &&
      yoke_runtime_device_count(kernels.runtime) > 1 && cut == 0)
    failures += complain("no launch was cut");
  if (count && scenario_least_nodes(&kernels) == 0)
    failures += complain("a device ran nothing, or went over its limits");
  scenario_close(&kernels);
  return failures;
}

int main(int argc, char **argv) {
  uint64_t seeds = argc > 2                   ? strtoull(argv[2], NULL, 10)
                   : getenv("YOKE_TEST_LONG") ? 25
                                              : SHORT_SEEDS;
  setvbuf(stdout, NULL, _IOLBF, 0);
  int failures = 0;
  for (unsigned setup = 0; setup < 4; setup++) {
    yoke_runtime_options options = {.devices = argc > 1 ? argv[1] : "portable/2,rusticl",
                                    .policy =
                                        setup & 1 ? YOKE_POLICY_ROUND_ROBIN : YOKE_POLICY_AUTO,
                                    .discrete = setup >= 2,
                                    .memory_limit = setup == 3 ? 30000 : 0,
                                    .cache_path = "off"};
    // Split launches take many builds, and rusticl's are slow under ThreadSanitizer.
    bool is_short = options.memory_limit && argc == 1 && seeds == SHORT_SEEDS;
    options.devices = is_short ? "portable/2" : options.devices;
    int own =
        check(&options, UINT64_C(1000000) * (setup + 1) + seed_offset(), is_short ? 1 : seeds);
    printf("%s, %s, %s memory: %s\n", options.devices, setup & 1 ? "round-robin" : "auto",
           options.discrete ? "discrete" : "shared", own ? "FAILED" : "right");
    failures += own;
  }
  return failures != 0;
}
