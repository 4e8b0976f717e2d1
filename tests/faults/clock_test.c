// Profiling is a run-time setting, and its one timeline keeps causes before their effects.
#include "tests/faults/reports.h"
#include "tests/faults/rig.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

TestSuite(clocks, .timeout = 120);

enum {
  RUNS = 3,
  CHAIN = 13,
  HOST_NODE = 6
};

typedef struct row {
  bool seen;
  double queued, submit, start, end; // Seconds.
} row;

static rig test;

static size_t device_of(size_t node) {
  return node / 2 % DEVICES; // Pairs, so that some edges stay on one device.
}

static void add_chain(void) {
  for (size_t node = 0; node < CHAIN; node++)
    OK(yoke_node_set_name(test.graph,
                          node == HOST_NODE ? rig_advance_on_host(&test, 0)
                                            : rig_advance(&test, 0, device_of(node)),
                          "link"));
}

static void parse_row(char *line, row (*rows)[CHAIN]) {
  enum {
    RUN,
    NODE,
    NAME,
    KERNEL,
    DEVICE,
    QUEUED,
    SUBMIT,
    START,
    END,
    GLOBAL,
    LOCAL,
    BYTES,
    FIELDS
  };
  const char *fields[FIELDS];
  double numbers[FIELDS];
  for (size_t i = 0; i < FIELDS; i++) {
    cr_assert_not_null(line, "a row has only %zu fields", i);
    fields[i] = strsep(&line, ",");
    numbers[i] = strtod(fields[i] + (fields[i][0] == '"'), NULL);
  }
  size_t run = (size_t)numbers[RUN] - 1, node = (size_t)numbers[NODE];
  cr_assert(run < RUNS && node < CHAIN && !rows[run][node].seen, "run %zu, node %zu", run, node);
  rows[run][node] = (row){true, numbers[QUEUED] * 1e-9, numbers[SUBMIT] * 1e-9,
                          numbers[START] * 1e-9, numbers[END] * 1e-9};
  CONTAINS(fields[NAME], "link");
  CONTAINS(fields[KERNEL], node == HOST_NODE ? "host" : "advance");
  cr_assert_eq((size_t)numbers[BYTES], sizeof test.arrays[0].words);
  if (node == HOST_NODE)
    return;
  cr_assert_eq((size_t)numbers[DEVICE], device_of(node));
  cr_assert(numbers[GLOBAL] == WORDS && numbers[LOCAL] >= 1);
}

static void read_rows(const char *path, row (*rows)[CHAIN]) {
  FILE *file = fopen(path, "r");
  char line[256];
  cr_assert(file && fgets(line, sizeof line, file));
  CONTAINS(line, "run,node,name,kernel,device,queued,submit,start,end,global,local,output_bytes");
  while (fgets(line, sizeof line, file))
    parse_row(line, rows);
  fclose(file);
}

// No node starts before its run was submitted or its input made, or ends after its run was seen to.
static void expect_causal(const driver_machine *machine) {
  reports report;
  reports_open(&report);
  driver_install(machine);
  warm_up();
  driver_arm(
      (driver_fault){DRIVER_DELAY, DRIVER_KERNEL, .times = DRIVER_ALWAYS, .nanoseconds = 2000000});
  double before_creation = seconds_now();
  rig_open(&test, (yoke_runtime_options){.profile_path = report.path});
  double after_creation = seconds_now(), earliest[RUNS], latest[RUNS];
  for (size_t run = 0; run < RUNS; run++) {
    add_chain();
    earliest[run] = seconds_now() - after_creation;
    OK(rig_run(&test));
    latest[run] = seconds_now() - before_creation;
  }
  rig_close(&test);

  row rows[RUNS][CHAIN] = {0};
  read_rows(report.path, rows);
  double cause = 0;
  for (size_t run = 0; run < RUNS; run++) {
    for (size_t node = 0; node < CHAIN; node++) {
      row at = rows[run][node];
      cr_assert(at.seen && earliest[run] <= at.queued && at.queued <= at.submit &&
                    at.submit <= at.start && cause <= at.start && at.start <= at.end &&
                    at.end <= latest[run],
                "run %zu (%f to %f), node %zu, after %f: %f, %f, %f, %f", run, earliest[run],
                latest[run], node, cause, at.queued, at.submit, at.start, at.end);
      cause = at.end;
    }
  }
  reports_close(&report);
}

Test(clocks, clocks_hours_apart) {
  driver_machine machine = three_devices();
  machine.devices[ALPHA].clock_offset = 3600000000000;
  machine.devices[BETA].clock_offset = -7200000000000;
  expect_causal(&machine);
}

Test(clocks, clocks_that_run_fast_and_slow) {
  driver_machine machine = three_devices();
  machine.devices[ALPHA].clock_rate = 50;
  machine.devices[BETA].clock_rate = 0.02;
  machine.devices[GAMMA].clock_rate = 1.1;
  expect_causal(&machine);
}

Test(clocks, clocks_that_stand_still_or_run_backwards) {
  driver_machine machine = three_devices();
  machine.devices[ALPHA].clock = DRIVER_CLOCK_CONSTANT;
  machine.devices[BETA].clock_rate = -1;
  expect_causal(&machine);
}

Test(clocks, counts_are_exact_at_each_level_of_timing, .init = install_three_devices) {
  for (yoke_timing timing = YOKE_TIMING_OFF; timing <= YOKE_TIMING_FULL; timing++) {
    driver_reset();
    rig_open(&test, (yoke_runtime_options){.timing = timing});
    rig_exercise(&test);
    for (size_t device = 0; device < DEVICES; device++) {
      yoke_device_totals totals = rig_totals(&test, device);
      cr_assert_eq(totals.nodes, driver_count().devices[device].kernels);
      cr_assert_eq(totals.busy_seconds > 0, timing != YOKE_TIMING_OFF);
    }
    rig_close(&test);
    cr_assert_eq(driver_count().moments[DRIVER_clGetEventProfilingInfo] > 0,
                 timing != YOKE_TIMING_OFF);
  }
}
