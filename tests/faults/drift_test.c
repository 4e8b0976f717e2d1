// A replayed graph follows its devices' speeds. They report modelled times, so load has no say.
#include "tests/faults/rig.h"

enum {
  NODES = 24,
  KERNEL_NANOSECONDS = 1000000,
  SETTLING_RUNS = 30
};

static rig test;
static yoke_buffer *buffer;

static size_t delay_kernels(uint32_t devices, uint64_t factor, uint64_t times) {
  return driver_arm((driver_fault){DRIVER_DELAY, DRIVER_KERNEL, devices, .times = times,
                                   .nanoseconds = factor * KERNEL_NANOSECONDS});
}

// Returns how many of the nodes beta ran.
static uint64_t replay(void) {
  uint64_t before = driver_count().devices[BETA].kernels;
  OK(yoke_graph_run(test.graph));
  return driver_count().devices[BETA].kernels - before;
}

// Beta's share gets within the bounds and stays there for five runs.
static void expect_settling(uint64_t least, uint64_t most) {
  for (size_t run = 0, steady = 0; steady < 5; run++) {
    uint64_t share = replay();
    steady = least <= share && share <= most ? steady + 1 : 0;
    cr_assert(steady || run < SETTLING_RUNS, "beta runs %lu of %d nodes", share, NODES);
  }
}

static void start_on_equal_devices(void) {
  driver_machine machine = three_devices();
  machine.devices[ALPHA].clock = machine.devices[BETA].clock = DRIVER_CLOCK_MODELLED;
  driver_install(&machine);
  warm_up();
  delay_kernels(0, 1, DRIVER_ALWAYS);
  rig_open(&test, (yoke_runtime_options){.devices = "gpu", .policy = YOKE_POLICY_AUTO});
  OK(yoke_buffer_create(test.runtime, NODES * sizeof(uint32_t), NULL, &buffer));
  for (size_t i = 0; i < NODES; i++) {
    yoke_arg arg =
        yoke_part(buffer, yoke_bytes(i * sizeof(uint32_t), sizeof(uint32_t)), YOKE_READ_WRITE);
    yoke_launch launch = {
        .kernel = test.advance, .range.global = {1}, .args = &arg, .arg_count = 1};
    OK(yoke_graph_launch(test.graph, &launch, NULL));
  }
  expect_settling(NODES / 2 - 2, NODES / 2 + 2);
}

static void end(void) {
  OK(yoke_buffer_release(buffer));
  rig_close(&test);
}

TestSuite(drift, .timeout = 120);

Test(drift, a_device_that_slows_to_a_third_gets_a_quarter_until_it_recovers) {
  start_on_equal_devices();
  delay_kernels(1U << BETA, 2, DRIVER_ALWAYS);
  expect_settling(NODES / 4 - 2, NODES / 4 + 1);
  driver_reset();
  delay_kernels(0, 1, DRIVER_ALWAYS);
  expect_settling(NODES / 2 - 2, NODES / 2 + 2);
  end();
}

Test(drift, one_spike_of_a_hundred_times_does_not_idle_a_device) {
  start_on_equal_devices();
  size_t spike = delay_kernels(1U << BETA, 99, 1);
  for (int run = 0; run < 10; run++)
    cr_assert_geq(replay(), NODES / 3, "run %d after the spike", run);
  cr_assert_eq(driver_strikes(spike), 1);
  end();
}
