// Workload `unchanged`: plain OpenCL programs (bench/driver/), each run on the strongest device's
// own driver and under yoke-run. They check their own results.
#include "bench/harness/raw.h"
#include "bench/harness/report.h"
#include "bench/harness/timing.h"

#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

enum {
  MOST_ROUNDS = 51
};

// Beside this program once it is installed, and otherwise where Bazel puts it.
static yoke_status find_program(const char *name, const char *built, char out_path[PATH_MAX]) {
  char own[PATH_MAX / 2] = "";
  uv_exepath(own, &(size_t){sizeof own});
  const char *folder = dirname(own);
  snprintf(out_path, PATH_MAX, "%s/%s", folder, name);
  if (access(out_path, X_OK) != 0)
    snprintf(out_path, PATH_MAX, "%s/%s/%s", folder, built, name);
  return access(out_path, X_OK) == 0
             ? YOKE_OK
             : yoke_fail(YOKE_ERROR_INVALID, "%s is not installed beside yoke-bench", name);
}

static void set_number(const char *name, uint64_t number) {
  char text[32];
  snprintf(text, sizeof text, "%" PRIu64, number);
  if (number)
    setenv(name, text, true);
}

static void pass_on_options(const bench_options *options) {
  if (options->runtime.devices)
    setenv("YOKE_DEVICES", options->runtime.devices, true);
  if (options->runtime.policy == YOKE_POLICY_ROUND_ROBIN)
    setenv("YOKE_POLICY", "round-robin", true);
  set_number("YOKE_DISCRETE", options->runtime.discrete != 0);
  set_number("YOKE_MEMORY", options->runtime.memory_limit);
  set_number("YOKE_MAX_ALLOC", options->runtime.allocation_limit);
}

static yoke_status run_program(char *const *arguments, double *out_seconds) {
  FILE *output = tmpfile();
  if (!output)
    return yoke_fail(YOKE_ERROR_SYSTEM, "there is no room for a temporary file");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
  pid_t child;
  int status = 1;
  char text[64] = "";
  if (posix_spawn(&child, *arguments, &actions, NULL, arguments, environ) == 0)
    waitpid(child, &status, 0);
  *out_seconds = pread(fileno(output), text, sizeof text - 1, 0) > 0 ? strtod(text, NULL) : 0;
  posix_spawn_file_actions_destroy(&actions);
  fclose(output);
  return status == 0 && *out_seconds > 0 ? YOKE_OK : bench_wrong("%s failed", *arguments);
}

static yoke_status compare(bench_session *session, const char *name, double *total) {
  const bench_options *options = &session->options;
  char run[PATH_MAX], plain[PATH_MAX], size[32];
  BENCH_TRY(find_program("yoke-run", "../icd", run));
  BENCH_TRY(find_program("yoke-bench-plain", "driver", plain));
  snprintf(size, sizeof size, "%" PRIu64,
           strcmp(name, "triad") == 0 ? options->bytes : options->size);
  char *platform = (char *)bench_device(session, bench_strongest_device(session, 0)).platform;
  char *const commands[][5] = {{run, plain, (char *)name, size, NULL},
                               {plain, (char *)name, size, platform, NULL}};
  size_t rounds = BENCH_MIN(bench_or(options->repeats, 3), MOST_ROUNDS);
  double seconds[2][MOST_ROUNDS] = {0}, ratios[MOST_ROUNDS];
  for (size_t round = 0; round < rounds; round++) {
    for (size_t side = 0; side <= options->peers; side++)
      BENCH_TRY(run_program(commands[side], &seconds[side][round]));
    ratios[round] = options->peers ? seconds[0][round] / seconds[1][round] : 0;
  }
  *total += bench_median(seconds[0], rounds);
  bench_set_number(bench_section(session, "step_seconds"), name, bench_median(seconds[0], rounds));
  if (options->peers) {
    bench_set_number(bench_section(session, "bare_seconds"), name,
                     bench_median(seconds[1], rounds));
    bench_set_number(bench_section(session, "over_bare"), name, bench_median(ratios, rounds));
  }
  return YOKE_OK;
}

static yoke_status run_unchanged(bench_session *session) {
  static const char *const names[] = {"nbody", "stencil", "cg", "triad"};
  const char *wanted = session->options.pattern;
  double total = 0;
  pass_on_options(&session->options);
  for (size_t i = 0; i < BENCH_COUNT(names); i++)
    if (wanted ? strcmp(wanted, names[i]) == 0 : strcmp(names[i], "triad") != 0)
      BENCH_TRY(compare(session, names[i], &total));
  if (total == 0)
    return yoke_fail(YOKE_ERROR_INVALID, "--pattern takes nbody, stencil, cg or triad");
  bench_set_number(session->report, "seconds", total);
  return YOKE_OK;
}

const bench_workload bench_unchanged_workload = {
    .name = "unchanged",
    .summary = "Times plain OpenCL programs under yoke-run, and with --peers on their own driver.",
    .kind = BENCH_TIMED,
    .flags = {{"pattern", "nbody, stencil, cg or triad (the first three)"},
              {"size", "the bodies (4096), or a side of the grid (4096, and 1024 for cg)"},
              {"bytes", "of the triad's buffers together (256M)"}},
    .run = run_unchanged,
};
