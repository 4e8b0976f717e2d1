#include "tests/api/fixture.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static const char source[] = "#include \"outer.h\"\n"
                             "kernel void set(global int *x) { *x = VALUE + EXTRA; }";

static void write_headers(int value) {
  char text[64];
  snprintf(text, sizeof text, "#define VALUE %d\n", value);
  write_text(scratch_path("inner.h"), text);
  write_text(scratch_path("outer.h"), "#  include <inner.h>\n");
}

// Runs the kernel in a new runtime, and says whether its program came from the cache.
static bool run_once(const char *devices, const char *cache, int extra, int expected) {
  char options[4200];
  snprintf(options, sizeof options, "-I %s -DEXTRA=%d", scratch_path(""), extra);
  open_with((yoke_runtime_options){.devices = devices, .cache_path = cache, .log = collect_log});
  LAUNCH(kernel_from(source, "set", options), 1, yoke_whole(numbers, YOKE_READ_WRITE));
  LAUNCH(kernel_from(source, "set", options), 1, yoke_whole(numbers, YOKE_READ_WRITE));
  OK(yoke_graph_run(graph));
  cr_assert_eq(value_at(numbers, 0), expected);
  close_all();
  cr_assert_eq(occurrences(logged, "built a program"), 1, "%s", logged);
  return strstr(logged, "from the cache") != NULL;
}

static glob_t entries(const char *pattern) {
  glob_t found;
  cr_assert_eq(glob(scratch_path(pattern), 0, NULL, &found), 0, "nothing matches %s", pattern);
  return found;
}

// yoke keeps binaries for rusticl, and only signatures for PoCL.
Test(cache, a_program_is_kept_by_source_headers_options_and_device) {
  const char *devices[] = {"rusticl", "portable"};
  for (size_t i = 0; i < 2; i++) {
    write_headers(10);
    cr_assert_not(run_once(devices[i], scratch_path("cache"), 1, 11));
    cr_assert(run_once(devices[i], scratch_path("cache"), 1, 11));
    cr_assert_not(run_once(devices[i], scratch_path("cache"), 2, 12));
    write_headers(20);
    cr_assert_not(run_once(devices[i], scratch_path("cache"), 1, 21));
  }
}

Test(cache, damage_costs_only_time) {
  write_headers(10);
  cr_assert_not(run_once("rusticl", scratch_path("cache"), 1, 11));
  for (int damage = 0; damage < 3; damage++) {
    glob_t found = entries("cache/v1/*");
    for (size_t i = 0; i < found.gl_pathc; i++) {
      FILE *file = fopen(found.gl_pathv[i], "r+b");
      cr_assert(file && fseek(file, -5, SEEK_END) == 0);
      cr_assert_eq(damage == 2 ? fputs("junk", file) < 0 : ftruncate(fileno(file), damage ? 40 : 0),
                   0);
      fclose(file);
    }
    globfree(&found);
    cr_assert_not(run_once("rusticl", scratch_path("cache"), 1, 11));
  }
  cr_assert(run_once("rusticl", scratch_path("cache"), 1, 11));
  // Not even root can make a folder inside a file.
  cr_assert_not(run_once("rusticl", scratch_path("inner.h/cache"), 1, 11));
}

Test(cache, processes_can_fill_it_at_once) {
  write_headers(10);
  for (int i = 0; i < 4; i++)
    if (fork() == 0) {
      yoke_kernel *kernel;
      char options[4200];
      snprintf(options, sizeof options, "-I %s -DEXTRA=1", scratch_path(""));
      yoke_runtime_create(
          &(yoke_runtime_options){.devices = "rusticl", .cache_path = scratch_path("cache")},
          &runtime);
      yoke_kernel_create(runtime, source, "set", options, &kernel);
      _exit((int)yoke_kernel_build(kernel));
    }
  for (int i = 0, status; i < 4; i++)
    cr_assert(wait(&status) > 0 && status == 0);
  glob_t found = entries("cache/v1/*");
  cr_assert_eq(found.gl_pathc, 1);
  globfree(&found);
  cr_assert(run_once("rusticl", scratch_path("cache"), 1, 11));
}

// Nothing but a measurement could tell the planner that this much work takes no time.
Test(cache, learned_costs_reach_the_next_runtime) {
  for (int round = 0; round < 2; round++) {
    open_with((yoke_runtime_options){.devices = "portable", .cache_path = scratch_path("cache")});
    yoke_arg args[] = {yoke_whole(numbers, YOKE_READ_WRITE), INT(1)};
    launch(kernel_named("add"), (yoke_range){.global = {COUNT}, .work = 1e20}, args, 2);
    yoke_plan *plan;
    OK(yoke_graph_plan(graph, &plan));
    cr_assert_eq(yoke_plan_seconds(plan) < 1e5, round == 1);
    yoke_plan_release(plan);
    for (int i = 0; i < 3; i++)
      OK(yoke_graph_run(graph));
    close_all();
  }
}
