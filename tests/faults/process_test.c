// yoke in processes that close their descriptors or fork, and with a report that cannot be written.
#include "tests/faults/rig.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <yoke_loop.h>

TestSuite(process, .init = install_three_devices, .timeout = 120);

static rig test;

// The child must not assert, since Criterion's channel is its parent's.
static void expect_in_child(bool (*is_right)(void)) {
  pid_t child = fork();
  if (child == 0) {
    alarm(60);
    exit(!is_right());
  }
  int status;
  cr_assert_eq(waitpid(child, &status, 0), child);
  cr_assert_eq(status, 0, "the child ended with wait status %d", status);
}

static bool is_closed(int descriptor) {
  return fcntl(descriptor, F_GETFD) < 0;
}

static bool leaves_standard_descriptors_closed(void) {
  return is_closed(STDIN_FILENO) && is_closed(STDOUT_FILENO) && is_closed(STDERR_FILENO);
}

Test(process, standard_descriptors_that_are_closed_stay_so) {
  int saved[3];
  for (int i = 0; i < 3; i++)
    saved[i] = fcntl(i, F_DUPFD, 3);
  for (int i = 0; i < 3; i++)
    close(i);
  yoke_loop *loop;
  OK(yoke_loop_create(&loop));
  rig_open(&test, (yoke_runtime_options){0});
  rig_advance_on_host(&test, 0);
  OK(rig_run(&test));
  bool are_closed = leaves_standard_descriptors_closed();
  expect_in_child(leaves_standard_descriptors_closed);
  rig_close(&test);
  yoke_loop_release(loop);
  for (int i = 0; i < 3; i++)
    dup2(saved[i], i);
  cr_assert(are_closed);
}

static yoke_run *pending;

static bool is_refused(yoke_status status) {
  return status == YOKE_ERROR_SYSTEM && strstr(yoke_last_error(), "fork");
}

static bool refuses_everything(void) {
  yoke_runtime *runtime;
  yoke_buffer *buffer, *first = test.arrays[0].buffer;
  yoke_plan *plan;
  yoke_profile *profile;
  bool refuses = is_refused(yoke_runtime_create(NULL, &runtime)) &&
                 is_refused(yoke_buffer_create(test.runtime, 4, NULL, &buffer)) &&
                 is_refused(yoke_kernel_build(test.mix)) &&
                 is_refused(yoke_graph_fill(test.graph, first, yoke_all(), "", 1, NULL)) &&
                 is_refused(yoke_graph_run(test.graph)) &&
                 is_refused(yoke_graph_plan(test.graph, &plan)) &&
                 is_refused(yoke_run_wait(pending, YOKE_FOREVER)) &&
                 is_refused(yoke_host_acquire(first, yoke_all(), YOKE_READ, NULL)) &&
                 is_refused(yoke_runtime_profile(test.runtime, &profile)) &&
                 is_refused(yoke_buffer_release(first));
  test.arrays[0].buffer = NULL;
  yoke_run_release(pending);
  rig_release(&test);
  return refuses;
}

Test(process, a_child_of_fork_gets_errors_and_its_parent_goes_on) {
  rig_open(&test, (yoke_runtime_options){0});
  OK(yoke_host_acquire(test.arrays[0].buffer, yoke_all(), YOKE_READ, NULL));
  rig_advance(&test, 0, ALPHA);
  pending = rig_submit(&test, (yoke_run_options){0});
  expect_in_child(refuses_everything);
  OK(yoke_host_release(test.arrays[0].buffer, yoke_all(), YOKE_READ));
  OK(finish(pending));
  expect_all_right(&test);
  rig_close(&test);
}

static bool refuses_streams(void) {
  yoke_stream *stream = test.stream, *second;
  yoke_buffer *first = test.arrays[0].buffer;
  yoke_region word = yoke_bytes(0, 4);
  yoke_run *run;
  char bytes[4] = "";
  yoke_stream_clear_error(stream);
  bool refuses = is_refused(yoke_stream_create(test.runtime, &second)) &&
                 is_refused(yoke_stream_launch(stream, &(yoke_launch){.kernel = test.mix})) &&
                 is_refused(yoke_stream_copy(stream, first, word, test.arrays[1].buffer, word)) &&
                 is_refused(yoke_stream_fill(stream, first, word, "", 1)) &&
                 is_refused(yoke_stream_host(stream, NULL, NULL, NULL, 0)) &&
                 is_refused(yoke_stream_write(stream, first, word, bytes)) &&
                 is_refused(yoke_stream_read(stream, first, word, bytes)) &&
                 is_refused(yoke_stream_start_read(stream, first, word, bytes, &run)) &&
                 is_refused(yoke_stream_mark(stream, NULL, &run)) &&
                 is_refused(yoke_stream_record(stream, test.graph)) &&
                 is_refused(yoke_stream_keep_error(stream, yoke_stream_finish(stream)));
  rig_release(&test);
  return refuses;
}

Test(process, a_child_of_fork_gets_errors_from_a_stream_with_work_in_flight) {
  rig_open(&test, (yoke_runtime_options){.devices = "alpha"});
  rig_use_stream(&test);
  for (int i = 0; i < 20; i++) {
    expect_right(&test, 0);
    rig_advance(&test, 0, YOKE_ANY_DEVICE);
  }
  expect_in_child(refuses_streams);
  OK(rig_run(&test));
  expect_all_right(&test);
  rig_close(&test);
}

static bool opens_a_runtime(void) {
  yoke_runtime *runtime;
  yoke_status status = yoke_runtime_create(&(yoke_runtime_options){.cache_path = "off"}, &runtime);
  yoke_runtime_release(runtime);
  return status == YOKE_OK;
}

Test(process, a_child_from_before_the_first_runtime_may_have_one) {
  expect_in_child(opens_a_runtime);
}

static yoke_status create_with_report(const char *path) {
  yoke_runtime *runtime;
  yoke_status status = yoke_runtime_create(&(yoke_runtime_options){.profile_path = path}, &runtime);
  yoke_runtime_release(runtime);
  return status;
}

Test(process, a_report_that_cannot_be_written_is_refused_at_the_start_with_its_cause) {
  cr_assert_eq(mkdir(scratch_path("folder.csv"), 0700), 0);
  FAILS(create_with_report(scratch_path("folder.csv")), YOKE_ERROR_SYSTEM, "on a directory");
  write_text(scratch_path("file"), "");
  FAILS(create_with_report(scratch_path("file/report.csv")), YOKE_ERROR_SYSTEM, "not a directory");
  FAILS(create_with_report(scratch_path("none/report.csv")), YOKE_ERROR_SYSTEM, "no such file");
  cr_assert_eq(symlink("none/report.csv", scratch_path("link.csv")), 0);
  FAILS(create_with_report(scratch_path("link.csv")), YOKE_ERROR_SYSTEM, "no such file");
  FAILS(create_with_report("/proc/report.csv"), YOKE_ERROR_SYSTEM, "/proc/report.csv");
  char name[300] = "";
  strcpy((char *)memset(name, 'n', 280) + 280, ".csv"); // NOLINT(clang-analyzer-security*)
  FAILS(create_with_report(scratch_path(name)), YOKE_ERROR_SYSTEM, "too long");
  OK(create_with_report(scratch_path(name + 30)));
  cr_assert_eq(access(scratch_path(name + 30), R_OK), 0);
}
