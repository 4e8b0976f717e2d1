// yoke-bench: runs one workload and reports on it.
#include "bench/harness/options.h"
#include "bench/harness/outcome.h"
#include "bench/harness/progress.h"
#include "bench/harness/report.h"
#include "bench/workloads/workloads.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

// The CPU that the demonstration splits, or SIZE_MAX on a machine with another kind of device.
static size_t lone_processor(const bench_session *session) {
  size_t chosen = SIZE_MAX;
  for (size_t i = yoke_runtime_device_count(session->runtime); i-- > 0;) {
    uint32_t capabilities = bench_device(session, i).capabilities;
    if (!(capabilities & YOKE_DEVICE_CPU))
      return SIZE_MAX;
    if (capabilities & YOKE_DEVICE_FP64)
      chosen = i;
  }
  return chosen;
}

static yoke_status open_runtime(bench_session *session) {
  yoke_runtime_options options = session->options.runtime;
  if (session->options.trace)
    options.timing = YOKE_TIMING_FULL;
  BENCH_TRY(yoke_runtime_create(&options, &session->runtime));

  bool may_split = session->options.demonstration && !options.devices && !getenv("YOKE_DEVICES");
  size_t processor = may_split ? lone_processor(session) : SIZE_MAX;
  if (processor == SIZE_MAX)
    return YOKE_OK;
  char selector[32];
  snprintf(selector, sizeof selector, "%zu/2", processor);
  options.devices = selector;
  yoke_runtime *halves;
  if (yoke_runtime_create(&options, &halves) == YOKE_OK) { // Not every CPU can be split.
    yoke_runtime_release(session->runtime);
    session->runtime = halves;
  }
  return YOKE_OK;
}

static yoke_status write_trace(const bench_session *session) {
  yoke_profile *profile;
  BENCH_TRY(yoke_runtime_profile(session->runtime, &profile));
  yoke_status status = yoke_profile_write(profile, session->options.trace);
  yoke_profile_release(profile);
  return status;
}

static yoke_status run_workload(bench_session *session, const bench_workload *workload) {
  session->options.runtime.discrete |= workload->discrete;
  if (workload->kind >= BENCH_DEVICES) {
    bench_progress("opening the devices");
    BENCH_TRY(open_runtime(session));
    bench_report_devices(session, NULL, NULL);
  }
  // An early write finds a bad path before the benchmark rather than after it.
  if (session->options.trace && write_trace(session) != YOKE_OK)
    return YOKE_ERROR_INVALID;
  if (session->options.peers)
    bench_section(session, "peers");
  bench_progress("working");
  BENCH_TRY(workload->run(session));
  bench_progress("writing the profile");
  return session->options.trace ? write_trace(session) : YOKE_OK;
}

// Under mpirun, copies of this program would each do all the work. It returns only if it is alone.
static void hand_over_to_ranks(char **arguments) {
  const char *ranks = getenv("OMPI_COMM_WORLD_SIZE");
  if (!ranks || !strcmp(ranks, "1"))
    return;
  char path[PATH_MAX + sizeof "-ranks"] = "";
  size_t length = PATH_MAX;
  if (uv_exepath(path, &length) == 0)
    memcpy(path + length, "-ranks", sizeof "-ranks");
  execv(path, arguments);
  fprintf(stderr, "yoke-bench: under mpirun it needs %s, which tools/install --mpi builds\n", path);
  exit(2);
}

int main(int count, char **arguments) {
  hand_over_to_ranks(arguments);
  bench_session session = {0};
  const bench_workload *workload;
  yoke_status status =
      bench_parse_options(count, arguments, bench_workloads, &session.options, &workload);
  if (status == YOKE_OK && (session.options.help || session.options.version)) {
    bench_print_about(&session.options, bench_workloads, workload);
    return 0;
  }

  FILE *output = bench_open_report(&session, workload);
  if (status == YOKE_OK && workload) {
    bench_progress_start(workload->name);
    status = run_workload(&session, workload);
    bench_progress_stop();
  }
  int exit_status = bench_conclude(&session, status, output);
  yoke_runtime_release(session.runtime);
  json_decref(session.report);
  return exit_status;
}
