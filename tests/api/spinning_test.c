// With cores to spare, a waiter and the devices' threads stay awake around a run's expected end.
#include "tests/api/fixture.h"
#include "tests/support/spinning.h"

TestSuite(spinning, .fini = close_all, .timeout = 300);

enum {
  LEAST_RUNS = 200,
  ITEMS = 1 << 20 // Enough for a run to outlast the waiter's first spin.
};

static void replay(bool spins) {
  spinning_force(spins);
  open_discrete();
  yoke_buffer *large = new_buffer(ITEMS * sizeof(int), "large");
  OK(yoke_node_pin(
      graph, LAUNCH(kernel_named("add"), ITEMS, yoke_whole(large, YOKE_READ_WRITE), INT(1)), 0));
  OK(yoke_node_pin(graph, add(large, 1), 1));
  int runs = 0;
  for (; runs < LEAST_RUNS || (spins && !spinning_alert_count()); runs++)
    OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(large, 0), 2 * runs);
  cr_assert_eq(value_at(large, ITEMS - 1), runs);
}

Test(spinning, replays_are_right_with_cores_to_spare) {
  replay(true);
  cr_assert_gt(spinning_device_count(), 0);
}

Test(spinning, no_thread_of_yokes_spins_without_them) {
  replay(false);
  cr_assert_eq(spinning_device_count() + spinning_alert_count(), 0);
}

Test(spinning, a_wait_still_ends_at_its_time_limit) {
  spinning_force(true);
  open_plain();
  static gate own;
  add_gate(&own, numbers);
  add(numbers, 1);
  for (int i = 0; i < 20; i++) { // The later runs have an expected end.
    yoke_run *run;
    OK(yoke_graph_submit(graph, NULL, &run));
    FAILS(yoke_run_wait(run, 1e-4 * i), YOKE_PENDING, "waits for");
    sem_post(&own.opened);
    OK(yoke_run_wait(run, YOKE_FOREVER));
    yoke_run_release(run);
  }
  cr_assert_gt(spinning_device_count(), 0);
}
