// On a described machine, whose second device has four times the compute units of its first.
#include "scheduler/cost/costs.h"
#include "tests/support/support.h"

#define WORK 1e6
#define NEAR(value, expected) cr_expect_float_eq(value, expected, 1e-5 * (expected))

static yk_device small = {.compute_units = 2, .megahertz = 2000};
static yk_device large = {.compute_units = 8, .megahertz = 2000};
static yk_context first = {.device = &small}, second = {.device = &large};
static yk_machine machine = {.count = 2, .contexts = {&first, &second}};
static yk_costs *costs;
static yk_kernel_costs *kernel;

static void start_with(const char *source) {
  static char *folder;
  folder = folder ? folder : strdup(scratch_path("cache"));
  cr_assert((costs = yk_costs_create(&machine, folder)) &&
            (kernel = yk_kernel_costs_create(costs)));
  yk_kernel_costs_load(kernel, 0, yk_key_of(source, strlen(source)));
}

static void start(void) {
  start_with("a");
}

static void stop(void) {
  yk_kernel_costs_destroy(kernel);
  yk_costs_destroy(costs);
}

TestSuite(costs, .init = start, .fini = stop);

static void teach(size_t device, double seconds, int times) {
  while (times--)
    yk_cost_learn_kernel(kernel, device, WORK, seconds);
}

static double seconds_on(size_t device) {
  return yk_cost_of_kernel(kernel, device, WORK).seconds;
}

Test(costs, an_unmeasured_device_is_guessed_from_another) {
  NEAR(seconds_on(0), 4 * seconds_on(1));
  teach(0, 2, 2);
  NEAR(seconds_on(0), 2);
  NEAR(seconds_on(1), 0.5);
  cr_expect_eq(yk_cost_of_kernel(kernel, 1, WORK).sample_count, 0);
}

Test(costs, a_first_sample_does_not_rule_a_device_out) {
  teach(0, 2, 2);
  teach(1, 100, 1);
  NEAR(seconds_on(1), 0.5);
  teach(1, 100, 1);
  NEAR(seconds_on(1), 100);
}

Test(costs, nor_do_first_samples_of_several_sizes) {
  teach(0, 2, 2);
  yk_cost_learn_kernel(kernel, 1, WORK / 100, 100);
  teach(1, 100, 1);
  NEAR(seconds_on(1), 0.5);
}

Test(costs, a_remembered_estimate_follows_each_sample) {
  teach(0, 2, 2);
  NEAR(yk_cost_estimate(kernel, 0, WORK)->seconds, 2);
  cr_expect_not(yk_cost_estimate(kernel, 0, WORK)->is_settled);
  teach(0, 1, 2);
  NEAR(yk_cost_estimate(kernel, 0, WORK)->seconds, 1);
  cr_expect(yk_cost_estimate(kernel, 0, WORK)->is_settled);
}

Test(costs, a_remembered_guess_follows_the_samples_of_other_devices) {
  cr_assert_lt(yk_cost_estimate(kernel, 1, WORK)->seconds, 0.1);
  teach(0, 2, 2);
  NEAR(yk_cost_estimate(kernel, 1, WORK)->seconds, 0.5);
}

Test(costs, models_are_stored_and_loaded_by_their_keys) {
  teach(0, 2, 3);
  for (int i = 0; i < 2; i++) {
    yk_cost_learn_queue(costs, 1, YK_QUEUE_UPLOAD, 64, 0.001);
    yk_cost_learn_queue(costs, 1, YK_QUEUE_UPLOAD, 1e9, 1.001);
  }
  stop();
  start();
  NEAR(seconds_on(0), 2);
  cr_expect_not(yk_cost_of_kernel(kernel, 0, WORK).is_settled, "it must be measured again");
  yk_transfer_cost upload = yk_cost_of_transfer(costs, 1, YK_QUEUE_UPLOAD);
  NEAR(upload.latency, 0.001);
  NEAR(upload.seconds_per_byte, 1e-9);
  cr_expect_neq(yk_cost_of_transfer(costs, 0, YK_QUEUE_UPLOAD).latency, upload.latency);
  stop();
  start_with("b");
  cr_expect_eq(yk_cost_of_kernel(kernel, 0, WORK).sample_count, 0);
}
