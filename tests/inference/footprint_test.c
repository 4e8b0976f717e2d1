// The analyser and the evaluator, with no driver: each pattern gives just the words that it should.
#include "base/text.h"
#include "compiler/footprint/footprints.h"
#include "compiler/footprint/touches.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>

extern const char patterns_source[];
static yk_analyser analyser = {.path = "compiler/analyser/yoke-analyser"};
static yk_footprints footprints;

static void begin(void) {
  yk_footprints_init(&footprints);
}

static void end(void) {
  yk_footprints_destroy(&footprints);
}

TestSuite(footprint, .init = begin, .fini = end, .timeout = 60);

static const yk_footprint *find(yk_reading reading, const char *name) {
  const yk_footprint *footprint = yk_footprints_find(&footprints, &analyser, reading, name);
  cr_assert(footprint);
  return footprint;
}

static const yk_footprint *pattern(const char *name) {
  const yk_footprint *footprint = find((yk_reading){patterns_source, "", "", 64}, name);
  cr_assert_null(footprint->failure, "%s", footprint->failure);
  return footprint;
}

// Of 1,024 work-items in groups of 8, or with `rows` of 128 in each of 20 rows, of which the box
// then has some. `x` has 20,000 words.
static yk_touches evaluate(const char *name, size_t first, size_t end, bool has_rows) {
  static const int numbers[] = {1000, 100}, shape[] = {0, 0, 5, 2};
  yk_actual actuals[] = {{.end = 80000},
                         {.end = 80000},
                         {(const char *)numbers, sizeof(int), .end = 0},
                         {(const char *)(numbers + 1), sizeof(int), .end = 0},
                         {(const char *)shape, sizeof shape, .end = 0}};
  yk_evaluation launch = {
      pattern(name),      actuals,           2, {has_rows ? 128 : 1024, has_rows ? 20 : 1, 1},
      .local = {8, 1, 1}, .end = {128, 1, 1}};
  launch.first[has_rows] = first;
  launch.end[has_rows] = end;
  yk_evaluator *evaluator = yk_evaluator_create(&launch);
  yk_touches touches = yk_no_touches();
  yk_touches_add(&touches, evaluator, 0);
  free(evaluator);
  return touches;
}

static int compare_offsets(const void *a, const void *b) {
  return YK_COMPARE(((const yoke_region *)a)->offset, ((const yoke_region *)b)->offset);
}

// In words: "8-16" for a range, and "8-16x3/100" for three such rows that far apart.
static yk_name describe(yk_region_set set) {
  yk_name name = {""};
  qsort(set.regions, set.count, sizeof *set.regions, compare_offsets);
  for (const yoke_region *own = set.regions; own < set.regions + set.count; own++) {
    size_t length = strlen(name.text);
    snprintf(name.text + length, sizeof name.text - length,
             own->rows > 1 ? "%s%zu-%zux%zu/%zu" : "%s%zu-%zu", length ? " " : "", own->offset / 4,
             (own->offset + own->row_bytes) / 4, own->rows, own->pitch / 4);
  }
  return name;
}

#define ALL "0-20000"

Test(footprint, each_pattern_gives_what_its_work_items_touch) {
  static const struct {
    const char *name;
    size_t first, end;
    const char *read, *written, *overwritten;
  } all[] = {{"guard", 0, 1024, "", "10-1000", "10-1000"},
             {"guard", 1000, 1024, "", "", ""},
             {"early_return", 0, 16, "0-17", "", ""},
             {"early_return", 992, 1024, "991-1000", "", ""},
             {"clamped", 0, 8, "0-38", "", ""},
             {"clamped", 800, 1024, "770-1000", "", ""},
             {"counted", 8, 16, "", "32-64", "32-64"},
             {"walking", 8, 16, "", "24-48", "24-48"},
             {"grid_stride", 0, 1024, "", "0-5000", "0-5000"},
             {"grid_stride", 896, 912, "", "896-912x4/1024 4992-5000", "896-912x4/1024"},
             {"three_lanes", 8, 16, "", "32-64", ""},
             {"one_lane", 8, 16, "32-64", "32-64", ""},
             {"vectors", 8, 16, "", "32-64", "32-64"},
             {"fields", 8, 16, "", "16-32", "16-32"},
             {"one_field", 8, 16, "", "17-32", "17-18x8/2"},
             {"by_group", 16, 40, "", "2-5", "2-5"},
             {"halving", 8, 16, "9-16", "", ""},
             {"columns", 8, 16, "", "8-16x10/2000", "8-16x10/2000"},
             {"recovered", 152, 728, "", "252-828", "252-828"},
             {"transposed", 80, 160, "", "10-20x8/1000", ""},
             {"periodic", 0, 8, "0-9 999-1000", "", ""},
             {"periodic", 992, 1024, "0-1 991-1000", "", ""},
             {"bordered", 16, 32, "", "8-16", "8-16"},
             {"pivot", 8, 16, "0-100 900-1700", "", ""},
             {"unsigned_wrap", 0, 1024, "", "1-999", "1-999"},
             {"narrow_wrap", 240, 256, "0-10 250-256", "", ""},
             {"overflow", 8, 16, ALL, "", ""},
             {"table", 8, 16, "6-21", "", ""},
             {"indirect", 8, 16, ALL, "", ""},
             {"masked", 8, 16, "", "128-256", ""},
             {"on_data", 8, 16, "", "8-16", ""},
             {"both_branches", 8, 16, "", "8-16", "8-16"},
             {"breaking", 8, 16, "", "32-64", ""},
             {"on_float", 8, 16, "", "8-16", "8-16"},
             {"chosen", 8, 16, "", "", ""},
             {"summed", 8, 16, "0-16", "0-16", ""}};
  for (size_t i = 0; i < YK_COUNT(all); i++) {
    yk_touches touches = evaluate(all[i].name, all[i].first, all[i].end, false);
    yk_name found[] = {describe(touches.read), describe(touches.written),
                       describe(touches.overwritten)};
    cr_expect(!strcmp(found[0].text, all[i].read) && !strcmp(found[1].text, all[i].written) &&
                  !strcmp(found[2].text, all[i].overwritten),
              "%s from %zu reads '%s', writes '%s' and overwrites '%s'", all[i].name, all[i].first,
              found[0].text, found[1].text, found[2].text);
  }
  cr_expect_str_eq(describe(evaluate("interior", 0, 4, true).overwritten).text, "101-199x3/100");
  cr_expect_str_eq(describe(evaluate("interior", 4, 8, true).written).text, "401-499x4/100");
}

Test(footprint, what_has_no_bounds_says_why) {
  yk_touches touches = evaluate("indirect", 8, 16, false);
  cr_expect_str_eq(touches.cause, "a value that is read from memory at line 141");
  cr_expect_str_eq(touches.unbounded, "line 141");
  CONTAINS(pattern("escaping")->parameters[0].escape, "used as a number at line");
  cr_expect_null(pattern("escaping")->parameters[1].escape);
  cr_expect(pattern("summed")->parameters[0].is_reducible && !pattern("summed")->atomic);
  cr_expect(pattern("flag")->parameters[0].is_reducible);
  cr_expect(pattern("ticket")->atomic && !pattern("ticket")->parameters[0].is_reducible);
}

Test(footprint, it_is_of_the_code_that_the_device_builds) {
  const char *source =
      "kernel void k(global int *x) {\n"
      "#if defined(SOME_VENDOR) && \\\n ANOTHER\n*x = F(1);\n#else\n(void)*x;\n#endif\n}";
  const yk_footprint *taken = find((yk_reading){source, "-DF(a)=a", "10", 64}, "k");
  cr_assert(taken->parameters->write);
  cr_expect_str_eq(yk_footprint_note(taken, taken->parameters->write->note), "line 4");
  cr_expect_null(find((yk_reading){source, "-DF(a)=a", "01", 64}, "k")->parameters->write);
  source = "kernel void k(global int *x) { x[__OPENCL_C_VERSION__] = 0; }";
  CONTAINS(find((yk_reading){source, "", "", 64}, "k")->failure, "__OPENCL_C_VERSION__");
}

Test(footprint, a_failure_of_the_analyser_is_a_reason) {
  static const char *const scripts[][2] = {{"kill -SEGV $$", "crashed"},
                                           {"echo '{\"kernels\":'", "crashed"},
                                           {"echo '{\"revision\":\"0\"}'", "another release"}};
  for (size_t i = 0; i < YK_COUNT(scripts); i++) {
    char text[128];
    snprintf(text, sizeof text, "#!/bin/sh\n%s\n", scripts[i][0]);
    write_text(analyser.path = (char *)scratch_path("analyser"), text);
    chmod(analyser.path, 0700);
    end();
    begin();
    CONTAINS(find((yk_reading){patterns_source, "", "", 64}, "guard")->failure, scripts[i][1]);
  }
}

// Inlined, each level would double the code of the one below.
static void write_doubling_source(yk_text *source) {
  yk_text_add(source, "int f0(int x) { return x * 3 + 1; }\n");
  for (int i = 1; i <= 40; i++)
    yk_text_add(source, "int f%d(int x) { return f%d(f%d(x)); }\n", i, i - 1, i - 1);
  yk_text_add(source, "kernel void huge(global int *x) { *x = f40(*x); }\n"
                      "kernel void caller(global int *x) { huge(x); }\n"
                      "kernel void small(global int *x) { *x = f3(1); }\n");
}

Test(footprint, a_kernel_too_large_to_inline_costs_the_others_nothing) {
  YK_SCOPED_FREE yk_text source = {0};
  write_doubling_source(&source);
  yk_reading reading = {yk_text_string(&source), "", "", 64};
  CONTAINS(find(reading, "huge")->failure, "too large");
  CONTAINS(find(reading, "caller")->failure, "too large");
  cr_expect_null(find(reading, "small")->failure);
  cr_expect_eq(find(reading, "small")->accesses.count, 1);
}

// The script lowers the limit to a second, and the macros take 2^60 steps to expand.
Test(footprint, running_out_of_time_is_kept_in_the_cache_for_the_same_limit) {
  YK_SCOPED_FREE yk_text script = {0}, source = {0};
  yk_text_add(&script, "#!/bin/sh\nulimit -St 1\nexec %s \"$@\"\n", analyser.path);
  write_text(analyser.path = (char *)scratch_path("analyser"), yk_text_string(&script));
  chmod(analyser.path, 0700);
  analyser.cache_folder = scratch_path("cache");
  yk_text_add(&source, "#define M0\n");
  for (int i = 1; i <= 60; i++)
    yk_text_add(&source, "#define M%d M%d M%d\n", i, i - 1, i - 1);
  yk_text_add(&source, "kernel void slow(void) { M60 }\n");
  for (int i = 0; i < 2; i++) {
    cr_expect_str_eq(find((yk_reading){yk_text_string(&source), "", "", 64}, "slow")->failure,
                     "the analyser passed its limit of time");
    end();
    begin();
    analyser.path = "/no/such/program";
  }
  struct rlimit seconds;
  getrlimit(RLIMIT_CPU, &seconds);
  seconds.rlim_cur = YK_MIN(seconds.rlim_cur - 1, 100000);
  cr_assert_eq(setrlimit(RLIMIT_CPU, &seconds), 0);
  CONTAINS(find((yk_reading){yk_text_string(&source), "", "", 64}, "slow")->failure,
           "cannot be run");
}

Test(footprint, a_result_comes_from_the_cache) {
  analyser.cache_folder = scratch_path("cache");
  size_t count = pattern("pivot")->accesses.count;
  end();
  begin();
  analyser.path = "/no/such/program";
  cr_expect_eq(pattern("pivot")->accesses.count, count);
}
