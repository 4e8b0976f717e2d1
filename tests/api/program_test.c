// Programs: building, linking, headers, direct launches and the saved form.
#include "compiler/driver.h"
#include "tests/api/fixture.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>
#include <yoke_program.h>

extern const char fixture_source[];

static yoke_stream *stream;
static yoke_program *programs[64];
static size_t program_count;

static void open_stream_with(yoke_runtime_options options) {
  options.log = collect_log;
  open_with(options);
  OK(yoke_stream_create(runtime, &stream));
}

static void open_stream(void) {
  open_stream_with((yoke_runtime_options){.devices = "portable", .discrete = 1});
}

static void close_stream(void) {
  while (program_count)
    yoke_program_release(programs[--program_count]);
  yoke_stream_release(stream);
  stream = NULL;
  close_all();
}

TestSuite(program, .init = open_stream, .fini = close_stream, .timeout = 300);

static void reopen_with(yoke_runtime_options options) {
  close_stream();
  open_stream_with(options);
}

static yoke_program *create(yoke_source source) {
  OK(yoke_program_create(runtime, &source, &programs[program_count]));
  return programs[program_count++];
}

static yoke_program *from_text(const char *text) {
  return create((yoke_source){.text = text});
}

static yoke_program *link_two(yoke_program *first, yoke_program *second) {
  OK(yoke_program_link((yoke_program *[]){first, second}, 2, &programs[program_count]));
  return programs[program_count++];
}

static yoke_kernel *kernel_of(yoke_program *program, const char *name) {
  yoke_kernel *kernel;
  OK(yoke_program_kernel(program, name, &kernel));
  return keep_kernel(kernel);
}

static yoke_status build(yoke_program *program) {
  return yoke_program_build(program, 0, &(yoke_program_info){0});
}

static yoke_status run_on_stream(yoke_kernel *kernel, size_t items, yoke_arg first,
                                 yoke_arg second) {
  yoke_stream_launch(stream, &(yoke_launch){.kernel = kernel,
                                            .range = {.global = {items}, .local = {1}},
                                            .args = (yoke_arg[]){first, second},
                                            .arg_count = 2});
  return yoke_stream_finish(stream);
}

static size_t builds(void) {
  return occurrences(logged, "built a program");
}

// ---- Building

Test(program, a_build_lists_the_kernels_and_has_the_warnings) {
  yoke_program *program = from_text("#warning mind the gap\n"
                                    "int helper(void) { return 1; }\n"
                                    "kernel void first(void) {}\n"
                                    "#ifdef ABSENT\nkernel void absent(void) {}\n#endif\n"
                                    "kernel void second(int n) {}");
  cr_assert_eq(builds(), 0);
  for (int turn = 0; turn < 2; turn++) {
    yoke_program_info info = {0};
    OK(yoke_program_build(program, 0, &info));
    cr_assert_eq(info.kernel_count, 2);
    cr_assert_str_eq(info.kernel_names[0], "first");
    cr_assert_str_eq(info.kernel_names[1], "second");
    CONTAINS(info.log, "mind the gap");
  }
  OK(yoke_kernel_build(kernel_of(program, "first")));
  FAILS(yoke_kernel_build(kernel_of(program, "third")), YOKE_ERROR_BUILD,
        "no kernel 'third'; it has: first second");
  cr_assert_eq(builds(), 1);
}

Test(program, a_failure_has_the_compilers_log) {
  yoke_program *broken = from_text("kernel void f(void) {\n  oops;\n}");
  for (int turn = 0; turn < 2; turn++) {
    FAILS(build(broken), YOKE_ERROR_BUILD, ":2:3: use of undeclared identifier 'oops'");
    FAILS(yoke_program_compile(broken, 0), YOKE_ERROR_BUILD, "undeclared identifier 'oops'");
  }
  FAILS(yoke_kernel_build(kernel_of(broken, "f")), YOKE_ERROR_BUILD, "oops");
  yoke_program *unknown = create((yoke_source){.text = "", .build_options = "--nonsense"});
  FAILS(build(unknown), YOKE_ERROR_INVALID, "nonsense");
  FAILS(yoke_program_compile(unknown, 0), YOKE_ERROR_INVALID, "the build options are not valid");
}

Test(program, it_keeps_its_runtime_alive_and_its_kernels_outlive_it) {
  yoke_program *program = from_text(fixture_source);
  yoke_program_retain(program);
  close_stream();
  yoke_kernel *kernel;
  yoke_kernel_info info = {0};
  OK(yoke_program_kernel(program, "sum", &kernel));
  yoke_program_release(program);
  OK(yoke_kernel_query(kernel, 0, &info));
  cr_assert_eq(info.required_size[0], 8);
  yoke_kernel_release(kernel);
}

// ---- Direct launches

static void check_direct_launches(void) {
  yoke_kernel *kernel = kernel_of(from_text(fixture_source), "add");
  size_t devices = yoke_runtime_device_count(runtime);
  for (int round = 0; round < 50; round++)
    OK(run_on_stream(kernel, 8, yoke_part(numbers, yoke_bytes(0, 32), YOKE_READ_WRITE), INT(1)));
  cr_assert_eq(builds(), devices, "%s", logged);
  OK(run_on_stream(kernel, 8, yoke_part(numbers, yoke_bytes(16, 32), YOKE_READ_WRITE), INT(100)));
  cr_assert_eq(builds(), 2 * devices);
  OK(run_on_stream(kernel, COUNT, yoke_whole(numbers, YOKE_READ_WRITE), INT(1000)));
  for (size_t i = 0; i < COUNT; i++)
    cr_assert_eq(value_at(numbers, i), (i < 8 ? 50 : 0) + (i >= 4 && i < 12 ? 100 : 0) + 1000);
}

Test(program, only_a_launch_with_an_offset_needs_a_second_build) {
  check_direct_launches();
  reopen_with((yoke_runtime_options){.devices = "portable"});
  check_direct_launches();
  reopen_with((yoke_runtime_options){.discrete = 1, .policy = YOKE_POLICY_ROUND_ROBIN});
  check_direct_launches();
}

Test(program, a_direct_launch_works_on_wrapped_memory_at_any_address) {
  reopen_with((yoke_runtime_options){.devices = "portable"});
  yoke_kernel *kernel = kernel_of(from_text(fixture_source), "add");
  static _Alignas(4096) int memory[2048];
  const size_t starts[] = {0, 1, 32, 1023};
  for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
    yoke_buffer *wrap;
    memset(memory, 0, sizeof memory);
    OK(yoke_buffer_wrap(runtime, memory + starts[i], 32, NULL, &wrap));
    OK(run_on_stream(kernel, 8, yoke_whole(wrap, YOKE_READ_WRITE), INT(7)));
    OK(yoke_buffer_release(wrap));
    for (size_t at = 0; at < 2048; at++)
      cr_assert_eq(memory[at], at - starts[i] < 8 ? 7 : 0, "%zu from %zu", at, starts[i]);
  }
}

Test(program, a_recording_of_direct_launches_runs_as_a_graph) {
  yoke_kernel *kernel = kernel_of(from_text(fixture_source), "add");
  OK(yoke_stream_record(stream, graph));
  OK(run_on_stream(kernel, 8, yoke_whole(numbers, YOKE_READ_WRITE), INT(1)));
  OK(yoke_node_set_arg(graph, 0, 0, yoke_part(numbers, yoke_bytes(16, 32), YOKE_READ_WRITE)));
  OK(yoke_graph_run(graph));
  cr_assert(value_at(numbers, 3) == 1 && value_at(numbers, 4) == 2 && value_at(numbers, 11) == 1);
}

Test(program, a_direct_launch_takes_a_struct_and_checks_other_sizes) {
  yoke_program *program = from_text(fixture_source);
  const struct {
    char tag;
    int offsets[20];
    _Alignas(16) float scale[4];
  } settings = {3, {[19] = 7}, {[3] = 10}};
  yoke_arg all = yoke_whole(numbers, YOKE_READ_WRITE);
  OK(run_on_stream(kernel_of(program, "apply"), 1, all, yoke_value(&settings, sizeof settings)));
  cr_assert_eq(value_at(numbers, 0), 73);
  FAILS(run_on_stream(kernel_of(program, "add"), 1, all, yoke_value(&settings, 8)),
        YOKE_ERROR_INVALID, "has 4 bytes, and was given 8");
  cr_assert_eq(builds(), 1);
}

// ---- Headers

static const char *const includer =
    "#include \"outer/first.h\"\n#include <third.h>\n#include <third.h>\n"
    "kernel void put(global int *x, int n) { *x = FIRST + SECOND + third() + OPTION + n; }";
static const yoke_header headers[] = {
    {"outer/first.h", "#include \"second.h\"\n#define FIRST 10"},
    {"outer/second.h", "#define SECOND 200"},
    {"third.h", "#pragma once\nint third(void) { return 3000; }"}};

static yoke_program *with_headers(const char *options) {
  return create((yoke_source){
      .text = includer, .build_options = options, .headers = headers, .header_count = 3});
}

static int result_of(yoke_program *program) {
  OK(run_on_stream(kernel_of(program, "put"), 1, yoke_whole(numbers, YOKE_READ_WRITE), INT(1)));
  return value_at(numbers, 0);
}

Test(program, a_given_header_comes_before_a_file_of_its_name) {
  char options[4096];
  write_text(scratch_path("third.h"), "#error the file was read");
  write_text(scratch_path("option.h"), "#define OPTION 40000");
  snprintf(options, sizeof options, "-I %s -include option.h", scratch_path(""));
  yoke_program *program = with_headers(options);
  write_text(scratch_path("option.h"), "#error it was read late");
  cr_assert_eq(result_of(program), 43211);
}

Test(program, an_error_in_a_header_names_its_line) {
  yoke_program *program = create((yoke_source){.text = "#include \"mine.h\"",
                                               .headers = &(yoke_header){"mine.h", "\n\noops x;"},
                                               .header_count = 1});
  FAILS(build(program), YOKE_ERROR_BUILD, "mine.h:3:1");
  FAILS(build(from_text("#include \"mine.h\"")), YOKE_ERROR_BUILD, "\"mine.h\" file not found");
}

// ---- Linking

// Each has a function of its own called `factor`, and its own options.
static const char *const caller =
    "int scaled(int n); static int factor(void) { return FACTOR; }\n"
    "kernel void put(global int *x, int n) { x[get_global_id(0)] = scaled(n) + factor(); }";
static const char *const callee =
    "static int factor(void) { return FACTOR; } int scaled(int n) { return n * factor(); }\n"
    "kernel void negate(global int *x, int n) { x[get_global_id(0)] = -scaled(n); }";

static yoke_program *linked(void) {
  return link_two(create((yoke_source){.text = caller, .build_options = "-DFACTOR=5"}),
                  create((yoke_source){.text = callee, .build_options = "-DFACTOR=100"}));
}

static void check_linked(yoke_program *program) {
  yoke_program_info info = {0};
  OK(yoke_program_build(program, 0, &info));
  cr_assert_eq(info.kernel_count, 2);
  cr_assert_eq(result_of(program), 105);
  LAUNCH(kernel_of(program, "put"), 1, yoke_part(numbers, yoke_bytes(4, 4), YOKE_DISCARD), INT(2));
  LAUNCH(kernel_of(program, "negate"), 1, yoke_part(numbers, yoke_bytes(8, 4), YOKE_DISCARD),
         INT(3));
  OK(yoke_graph_run(graph));
  cr_assert(value_at(numbers, 1) == 205 && value_at(numbers, 2) == -300);
}

Test(program, linked_sources_call_each_other_and_come_from_the_cache) {
  for (size_t turn = 0; turn < 2; turn++) {
    reopen_with((yoke_runtime_options){.devices = "portable", .cache_path = scratch_path("cache")});
    check_linked(linked());
    cr_assert_eq(occurrences(logged, "from the cache"), 2 * turn, "%s", logged);
  }
}

// It opens nothing first, so that Mesa's drivers are loaded.
TestSuite(program_on_rusticl, .fini = close_stream, .timeout = 300);

Test(program_on_rusticl, linked_sources_run) {
  for (size_t turn = 0; turn < 2; turn++) {
    reopen_with((yoke_runtime_options){.devices = "rusticl", .cache_path = scratch_path("cache")});
    check_linked(linked());
  }
}

Test(program, a_source_compiles_without_the_functions_that_it_calls) {
  yoke_program *alone = create((yoke_source){.text = caller, .build_options = "-DFACTOR=5"});
  OK(yoke_program_compile(alone, 0));
  FAILS(build(alone), YOKE_ERROR_BUILD, "scaled");
  FAILS(build(link_two(alone, from_text("int other(void) { return 0; }"))), YOKE_ERROR_BUILD, "");
  FAILS(yoke_program_compile(link_two(alone, from_text("oops")), 0), YOKE_ERROR_BUILD, "oops");
}

// rusticl links several times as fast as PoCL.
Test(program_on_rusticl, a_linked_kernel_is_not_split) {
  reopen_with((yoke_runtime_options){.devices = "rusticl*2", .policy = YOKE_POLICY_ROUND_ROBIN});
  yoke_arg args[] = {yoke_sliced(numbers, YOKE_DISCARD, &(yoke_slices){.bytes = 4}), INT(1)};
  OK(yoke_graph_launch(graph,
                       &(yoke_launch){.kernel = kernel_of(linked(), "put"),
                                      .range = {.global = {COUNT}, .local = {1}},
                                      .args = args,
                                      .arg_count = 2,
                                      .split = YOKE_SPLIT_X},
                       NULL));
  yoke_plan *plan;
  yoke_plan_step step = {0};
  OK(yoke_graph_plan(graph, &plan));
  OK(yoke_plan_node(plan, 0, &step));
  CONTAINS(step.why_whole, "linked from several sources");
  yoke_plan_release(plan);
  OK(yoke_graph_run(graph));
  cr_assert(value_at(numbers, 0) == 105 && value_at(numbers, COUNT - 1) == 105);
}

// ---- Saving

static char saved[4096];

static size_t save(const yoke_program *program) {
  size_t size;
  OK(yoke_program_save(program, saved, sizeof saved, &size));
  cr_assert_leq(size, sizeof saved);
  return size;
}

// From a copy that has no byte to spare, so that a read past its end shows.
static yoke_status load(const char *bytes, size_t size) {
  char *copy = memcpy(malloc(size + !size), bytes, size);
  yoke_status status = yoke_program_load(runtime, copy, size, &programs[program_count]);
  cr_assert_eq(programs[program_count] != NULL, status == YOKE_OK);
  program_count += status == YOKE_OK;
  free(copy);
  return status;
}

Test(program, a_saved_one_has_its_headers_and_options) {
  size_t size = save(with_headers("-DOPTION=40000"));
  reopen_with((yoke_runtime_options){.devices = "portable"});
  OK(load(saved, size));
  cr_assert_eq(result_of(programs[0]), 43211);
}

static atomic_int driver_builds, failing_builds;

// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker's names
__typeof__(yk_executable_build) __real_yk_executable_build, __wrap_yk_executable_build;

yoke_status __wrap_yk_executable_build(yk_executable *executable, const yk_source *source,
                                       const char *options) {
  driver_builds++;
  return __real_yk_executable_build(executable, source, failing_builds ? "-Dput=+" : options);
}
// NOLINTEND(clang-diagnostic-reserved-identifier)

static yoke_kernel_info info_of(yoke_program *program) {
  yoke_kernel_info info = {0};
  OK(yoke_kernel_query(kernel_of(program, "put"), 0, &info));
  return info;
}

// PoCL takes long over a source even if it has the result.
Test(program, a_saved_one_that_is_in_the_cache_reaches_pocl_at_its_first_launch) {
  const yoke_runtime_options options = {.devices = "portable", .cache_path = scratch_path("cache")};
  reopen_with(options);
  size_t size = save(from_text("kernel void put(global int *x, int n) {\n"
                               "  local int own[8];\n  own[n] = 7;\n  *x = own[n * n];\n}\n"
                               "kernel void negate(global int *x, int n) { *x = -n; }"));
  const yoke_kernel_info built = info_of(programs[0]);
  for (int fails = 0; fails < 2; fails++) {
    reopen_with(options);
    driver_builds = 0;
    OK(load(saved, size));
    OK(build(programs[0]));
    const yoke_kernel_info loaded = info_of(programs[0]);
    cr_expect_eq(loaded.work_group_size, built.work_group_size);
    cr_expect_eq(loaded.work_group_multiple, built.work_group_multiple);
    cr_expect_eq(loaded.local_memory_bytes, built.local_memory_bytes);
    cr_expect_eq(loaded.private_memory_bytes, built.private_memory_bytes);
    cr_expect_eq(driver_builds, 0);
    const yoke_arg all = yoke_whole(numbers, YOKE_READ_WRITE);
    failing_builds = fails;
    if (fails) {
      FAILS(run_on_stream(kernel_of(programs[0], "put"), 1, all, INT(1)), YOKE_ERROR_BUILD,
            "error");
      continue;
    }
    cr_expect_eq(result_of(programs[0]), 7);
    OK(run_on_stream(kernel_of(programs[0], "negate"), 1, all, INT(3)));
    cr_expect(value_at(numbers, 0) == -3 && driver_builds == 1);
  }
}

Test(program, a_saved_one_is_built_at_once_under_a_timeout_which_covers_no_build) {
  const yoke_runtime_options options = {
      .devices = "portable", .cache_path = scratch_path("cache"), .device_timeout = 100};
  reopen_with(options);
  size_t size = save(with_headers("-DOPTION=40000"));
  OK(build(programs[0]));
  reopen_with(options);
  driver_builds = 0;
  OK(load(saved, size));
  OK(build(programs[0]));
  cr_expect(driver_builds == 1 && occurrences(logged, "from the cache") == 1);
}

// PoCL reads the variable once, so the cache is filled by a child.
Test(program_unopened, a_saved_one_takes_no_limits_from_a_device_that_had_others,
     .fini = close_stream, .timeout = 300) {
  const yoke_runtime_options options = {.devices = "portable", .cache_path = scratch_path("cache")};
  const pid_t child = fork();
  int status = -1;
  if (child)
    waitpid(child, &status, 0);
  else
    setenv("POCL_MAX_WORK_GROUP_SIZE", "64", true);
  open_stream_with(options);
  size_t size = save(with_headers("-DOPTION=40000"));
  OK(load(saved, size));
  const size_t most = info_of(programs[1]).work_group_size;
  if (!child)
    _exit(most != 64);
  cr_assert_eq(status, 0);
  cr_expect_gt(most, 64);
}

Test(program, saving_copies_nothing_unless_it_all_fits) {
  yoke_program *program = linked();
  size_t size, again;
  OK(yoke_program_save(program, NULL, 0, &size));
  OK(yoke_program_save(program, saved, size - 1, &again));
  cr_assert(again == size && !saved[0]);
  saved[size] = '!';
  OK(yoke_program_save(program, saved, size, &again));
  cr_assert_eq(saved[size], '!');
  OK(load(saved, size));
  char copy[sizeof saved];
  OK(yoke_program_save(programs[program_count - 1], copy, sizeof copy, &again));
  cr_assert(again == size && memcmp(copy, saved, size) == 0);
}

Test(program, bytes_that_are_cut_short_or_changed_are_refused) {
  size_t size = save(linked());
  for (size_t i = 0; i < size; i++) {
    cr_assert_eq(load(saved, i), YOKE_ERROR_INVALID, "%zu bytes", i);
    saved[i] ^= 1;
    cr_assert_eq(load(saved, size), YOKE_ERROR_INVALID, "byte %zu", i);
    saved[i] ^= 1;
  }
  FAILS(load(saved, size - 1), YOKE_ERROR_INVALID, "cut short or changed");
  FAILS(load(saved, size + 2), YOKE_ERROR_INVALID, "cut short or changed");
  FAILS(load(caller, strlen(caller)), YOKE_ERROR_INVALID, "not a saved program");

  char text[2 * sizeof saved], *end = text;
  for (size_t i = 0; i < size; i++) {
    if (saved[i] == '\n')
      *end++ = '\r';
    *end++ = saved[i];
  }
  FAILS(load(text, (size_t)(end - text)), YOKE_ERROR_INVALID, "as text");
  saved[strlen("yoke program ")] = '2';
  FAILS(load(saved, size), YOKE_ERROR_INVALID, "a later release");
}

// ---- Bad input

static yoke_status try_create(yoke_source source) {
  return yoke_program_create(runtime, &source, &(yoke_program *){NULL});
}

Test(program, a_wrong_argument_is_named) {
  yoke_program *program = from_text(""), *out;
  const yoke_status invalid = YOKE_ERROR_INVALID;
  FAILS(yoke_program_create(NULL, &(yoke_source){.text = ""}, &out), invalid, "runtime");
  FAILS(yoke_program_create(runtime, NULL, &out), invalid, "the source is NULL");
  FAILS(yoke_program_create(runtime, &(yoke_source){.text = ""}, NULL), invalid, "NULL");
  FAILS(try_create((yoke_source){.text = "", .header_count = 1}), invalid, "header 0 has no name");
  FAILS(try_create((yoke_source){.text = "", .headers = &(yoke_header){"a", NULL}, 1}), invalid,
        "header 0: the source is NULL");
  FAILS(yoke_program_link(NULL, 1, &out), invalid, "1 to 4096");
  FAILS(yoke_program_link(&program, 0, &out), invalid, "1 to 4096");
  FAILS(yoke_program_link((yoke_program *[]){program, NULL}, 2, &out), invalid, "program");
  FAILS(yoke_program_compile(NULL, 0), invalid, "program");
  FAILS(yoke_program_compile(program, 1), invalid, "device 1");
  FAILS(yoke_program_build(program, 1, &(yoke_program_info){0}), invalid, "device 1");
  FAILS(yoke_program_build(program, 0, NULL), invalid, "NULL");
  FAILS(yoke_program_kernel(program, NULL, &(yoke_kernel *){NULL}), invalid, "name");
  FAILS(yoke_program_kernel(NULL, "f", &(yoke_kernel *){NULL}), invalid, "program");
  FAILS(yoke_program_save(program, NULL, 0, NULL), invalid, "out_size");
  FAILS(yoke_program_load(runtime, NULL, 100, &out), invalid, "not a saved program");
  FAILS(yoke_program_load(NULL, saved, save(program), &out), invalid, "runtime");
  yoke_program_retain(NULL);
  yoke_program_release(NULL);

  for (size_t sources = 1; sources < YOKE_MAX_SOURCES; sources *= 2)
    program = link_two(program, program);
  FAILS(yoke_program_link((yoke_program *[]){program, programs[0]}, 2, &out), invalid,
        "at most 4096 sources");

  yoke_program *foreign = programs[0];
  yoke_program_retain(foreign);
  reopen_with((yoke_runtime_options){.devices = "portable"});
  FAILS(yoke_program_link((yoke_program *[]){from_text(""), foreign}, 2, &out), invalid,
        "program 1 belongs to another runtime");
  yoke_program_release(foreign);
}
