#include "profile/counters.h"
#include "tests/support/support.h"

#include <stdio.h>

static yk_counters counters, copy;

static void start(yoke_timing timing) {
  OK(yk_counters_init(&counters, timing, 3));
  counters.device_count = 2;
}

static void stop(void) {
  yk_counters_destroy(&counters);
  yk_counters_destroy(&copy);
}

TestSuite(counters, .fini = stop);

static uint16_t label_of(const char *name) {
  uint16_t label;
  OK(yk_counters_label(&counters, name, &label));
  return label;
}

static void record(size_t device, const char *name) {
  uint64_t origin = counters.origin;
  yk_counters_record(&counters, device,
                     (yk_record){.times = {origin + 1, origin + 2, origin + 3, origin + 4}}, name);
}

Test(counters, totals_add_up_by_device_and_label) {
  start(YOKE_TIMING_FULL);
  uint16_t a = label_of("a"), b = label_of("b");
  cr_assert(yk_counters_node(&counters, 1, a, 1, true) &&
            yk_counters_node(&counters, 1, a, 2, false) &&
            yk_counters_node(&counters, 1, b, 4, true));
  yk_counters_transfer(&counters, 1, YK_QUEUE_UPLOAD, 10, 0.5);
  yk_counters_transfer(&counters, 1, YK_QUEUE_DOWNLOAD, 20, 0.25);
  yk_counters_transfer(&counters, 1, YK_QUEUE_COMPUTE, 40, 8); // It stays on the device.
  yk_counters_usage(&counters, 1, 100);
  yk_counters_usage(&counters, 1, 50);

  const yk_device_counters *own = &counters.devices[1];
  cr_expect(own->totals.nodes == 3 && own->totals.busy_seconds == 7);
  cr_expect(own->totals.bytes_in == 10 && own->totals.bytes_out == 20 &&
            own->totals.transfer_seconds == 0.75);
  cr_expect_eq(own->totals.peak_bytes, 100);
  yk_label_totals of_a = own->labels.items[a];
  cr_expect(of_a.nodes == 2 && of_a.timed_nodes == 1 && of_a.seconds == 3);
  cr_expect_eq(counters.devices[0].totals.nodes, 0);
}

Test(counters, without_timing_only_counts_are_kept) {
  start(YOKE_TIMING_OFF);
  cr_assert(yk_counters_node(&counters, 0, label_of("a"), 1, true));
  yk_counters_transfer(&counters, 0, YK_QUEUE_UPLOAD, 10, 1);
  record(0, "a");
  yoke_device_totals totals = counters.devices[0].totals;
  cr_expect(totals.nodes == 1 && totals.bytes_in == 10);
  cr_expect(totals.busy_seconds == 0 && totals.transfer_seconds == 0);
  cr_expect(!counters.record_count && !counters.dropped_records);
}

Test(counters, names_past_the_limit_share_one_label) {
  start(YOKE_TIMING_FULL);
  for (int i = YK_LABEL_HOST + 1; i < YK_MAX_LABELS + 2; i++) {
    char name[16];
    snprintf(name, sizeof name, "k%d", i);
    cr_assert_eq(label_of(name), i < YK_MAX_LABELS ? i : YK_LABEL_OTHER);
  }
  cr_expect_eq(label_of("k7"), 7);
  cr_expect_eq(counters.labels.count, YK_MAX_LABELS);
}

Test(counters, records_that_find_no_room_are_counted) {
  start(YOKE_TIMING_SAMPLED);
  size_t made = 0;
  for (; counters.dropped_records < 3 && made < 1 << 20; made++)
    record(made % 2, "");
  cr_assert_eq(counters.dropped_records, 3);
  cr_expect_eq(counters.devices[0].records.count + counters.devices[1].records.count, made - 3);
}

Test(counters, a_copy_has_everything_and_stays_as_it_was) {
  start(YOKE_TIMING_FULL);
  uint16_t label = label_of("a");
  cr_assert(yk_counters_node(&counters, 2, label, 1, true));
  record(2, "first");
  yk_counters_arrow(&counters, (yk_arrow){1, 2});
  counters.longest_so_far.seconds = 5;
  yk_counters_observe(&counters, (yk_activity[]){YK_ACTIVITY_WORKING, YK_ACTIVITY_ROOM});
  uv_sleep(1);
  OK(yk_counters_copy(&counters, &copy));
  cr_assert(yk_counters_node(&counters, 2, label_of("b"), 1, true));
  record(2, "second");

  const yk_device_counters *host = &copy.devices[2];
  cr_assert(host->totals.nodes == 1 && host->records.count == 1 && copy.arrows.count == 1);
  cr_expect_str_eq(host->names.items + host->records.items[0].name, "first");
  cr_expect_eq(host->records.items[0].times.ended, 4);
  cr_assert_eq(copy.labels.count, label + 1u);
  cr_expect_str_eq(copy.labels.items[label], "a");
  cr_expect_eq(copy.critical_path.seconds, 5);
  const uint64_t *times = copy.devices[1].activity_times;
  cr_expect_gt(times[YK_ACTIVITY_ROOM], 0);
  cr_expect_eq(times[YK_ACTIVITY_NO_RUN] + times[YK_ACTIVITY_ROOM], copy.observed - copy.origin);
}
