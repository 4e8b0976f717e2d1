// However a program ends, its report is written exactly once.
#include "tests/faults/reports.h"
#include "tests/faults/rig.h"

#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(exits, .timeout = 120);

static char shared_library[] = "packaging/libyoke.so";

// Returns the rows of the one report.
static size_t leave(char *way, char *library) {
  reports report;
  reports_open(&report);
  setenv("YOKE_PROFILE", report.path, 1);
  setenv("YOKE_CACHE", "off", 1);
  char *arguments[] = {"tests/faults/leaver", way, library, NULL};
  pid_t child;
  int status;
  cr_assert_eq(posix_spawn(&child, arguments[0], NULL, NULL, arguments, environ), 0);
  cr_assert_eq(waitpid(child, &status, 0), child);
  cr_assert_eq(status, 0, "it ended with wait status %d", status);
  cr_assert_eq(reports_writes(&report), 1);
  cr_assert_eq(count_entries(report.folder), 1);
  size_t rows = reports_rows(&report, "report.csv");
  reports_close(&report);
  return rows;
}

static void expect_one_report(char *way, char *library) {
  cr_assert_eq(leave(way, library), 3);
}

Test(exits, returning_from_main) {
  expect_one_report("return", NULL);
}

Test(exits, returning_from_main_on_pocl_itself) {
  expect_one_report("pocl", NULL);
}

Test(exits, calling_exit) {
  expect_one_report("exit", NULL);
}

Test(exits, calling_exit_in_a_callback) {
  expect_one_report("callback", NULL);
}

Test(exits, unloading_the_library) {
  expect_one_report("unload", shared_library);
}

Test(exits, with_work_in_flight_that_never_ends) {
  expect_one_report("busy", NULL);
}

Test(exits, with_launches_that_nobody_attends) {
  cr_assert_geq(leave("unattended", NULL), 3); // Only some are timed.
}

Test(exits, slowly_with_storage_kept_for_reuse) {
  cr_assert_geq(leave("recycling", NULL), 3);
  cr_assert_geq(leave("recycling-and-wait", NULL), 3);
}

Test(exits, with_work_that_waits_for_a_hold_a_task_and_a_function) {
  expect_one_report("waiting", NULL);
}

Test(exits, while_pocl_compiles_a_first_launch) {
  expect_one_report("compiling", NULL);
}

Test(exits, on_another_thread_while_pocl_compiles) {
  expect_one_report("thread-compiling", NULL);
}

Test(exits, after_releasing) {
  expect_one_report("release", NULL);
}

Test(exits, releasing_in_an_exit_handler) {
  expect_one_report("release-at-exit", NULL);
}

Test(exits, after_a_forked_child_has_exited) {
  expect_one_report("fork", NULL);
}
