// Recoverable runs of random graphs, each with a device lost at a seeded moment.
#include "tests/faults/scenario.h"
#include "tests/support/spinning.h"

#include <stdio.h>

Test(loss_sweep, seeded_losses_all_give_the_right_bytes, .init = install_three_devices) {
  const size_t wanted = is_long_run() ? 1000 : 100;
  size_t losses = 0;
  const uint64_t first = seed_offset();
  uint64_t seed = first;
  for (; losses < wanted; seed++) {
    cr_assert_lt(seed - first, 4 * wanted, "only %zu of the losses struck", losses);
    uint64_t random = ~seed;
    driver_fault loss = {.effect = DRIVER_LOSE, .devices = 1U << random_below(&random, DEVICES)};
    loss.moment = random_below(&random, 2) ? DRIVER_ANY_COMMAND : DRIVER_ANY_CALL;
    loss.skip = random_below(&random, loss.moment == DRIVER_ANY_CALL ? 400 : 80);
    loss.status = random_below(&random, 2) ? CL_DEVICE_NOT_AVAILABLE : CL_OUT_OF_RESOURCES;
    scenario played = {
        .seed = seed,
        .nodes = 40,
        .options = {.policy = seed % 8 ? YOKE_POLICY_ROUND_ROBIN : YOKE_POLICY_AUTO,
                    .chaining = seed % 3 ? YOKE_CHAINING_EVENTS : YOKE_CHAINING_HOST,
                    .discrete = seed % 2 == 0,
                    .allocation_limit = seed % 5 ? 0 : 4096, // Transfers then come in chunks.
                    .cache_path = "off"},
        .recoverable = true,
        .fault_once_open = &loss};
    const bool spins = seed % 7 < 2;
    spinning_force(spins);
    driver_reset();
    scenario_label("seed %lu", seed);
    outcome result = scenario_play(&played);
    cr_assert_eq(result.status, YOKE_OK, "seed %lu: %s", seed, result.message);
    cr_assert_eq(spinning_device_count() > 0, spins, "seed %lu", seed);
    losses += driver_strikes(0);
  }
  printf("%zu losses in %lu seeds, all right\n", losses, seed - first);
}

// A stream cannot recover, so the bytes are right or the error names the loss.
Test(loss_sweep, a_stream_gives_the_right_bytes_or_names_the_loss, .init = install_three_devices) {
  size_t right = 0, named = 0, seeds = is_long_run() ? 1000 : 30;
  for (uint64_t first = seed_offset(), seed = first; seed < first + seeds; seed++) {
    uint64_t random = ~seed;
    driver_fault loss = {.effect = DRIVER_LOSE};
    loss.moment = random_below(&random, 2) ? DRIVER_ANY_COMMAND : DRIVER_ANY_CALL;
    loss.skip = random_below(&random, loss.moment == DRIVER_ANY_CALL ? 900 : 120);
    scenario played = {.seed = seed,
                       .nodes = 20,
                       .options = {.policy = seed % 3 ? YOKE_POLICY_AUTO : YOKE_POLICY_ROUND_ROBIN,
                                   .discrete = seed % 2 == 0,
                                   .cache_path = "off"},
                       .streams = true,
                       .fault_once_open = &loss};
    spinning_force(seed % 7 < 3);
    driver_reset();
    scenario_label("seed %lu", seed);
    outcome result = scenario_play(&played);
    cr_assert(result.status == YOKE_OK ||
                  (result.lost_count == 1 && strstr(result.message, "was lost")),
              "seed %lu: %s", seed, result.message);
    right += result.status == YOKE_OK;
    named += result.status != YOKE_OK;
  }
  cr_assert(right && named);
  printf("%zu seeds: %zu right results, %zu clear errors\n", seeds, right, named);
}
