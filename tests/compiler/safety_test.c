// State that devices or work-groups would wrongly share or copy, and alignment.
#include "tests/compiler/fixture.h"

#include <stdlib.h>

TestSuite(safety, .init = start, .fini = stop);

#define X "x[get_global_id(0)]"

Test(safety, a_written_variable_is_refused_and_read_only_data_work) {
  const char *options = "-cl-std=CL3.0";
  if (!compiler_has(options, "defined(__opencl_c_program_scope_global_variables)") &&
      !compiler_has(options = "-cl-std=CL2.0", "__OPENCL_C_VERSION__ == 200"))
    cr_skip_test("the driver has no program-scope variables");
#define VARIABLES                                                                                  \
  "global int total; global int table[2] = {1, 2}; global const int four = 4;\n"                   \
  "#ifndef __OPENCL_VERSION__\nvoid on_host(void) { table[0] = 0; }\n#endif\n"                     \
  "int next(void) { return ++total; }\n"
  expect_refusal(create(VARIABLES "kernel void k(global int *x) { " X " = next(); }", options),
                 "'total'");
  expect_refusal(
      create("kernel void k(global int *x) { static global int calls; " X " = calls++; }", options),
      "'calls'");
  expect_all(create(VARIABLES "kernel void k(global int *x) { " X " = table[1] + four; }", options),
             YOKE_SPLIT_X, NULL, 6);
  expect_all(create(VARIABLES "kernel void k(global int *total) { total[get_global_id(0)] = 3; }",
                    options),
             YOKE_SPLIT_X, NULL, 3);
}

// The race needs many groups, each with work between its write and its read.
static void expect_own_locals(const char *source, const char *name, const char *options,
                              const char *refusal) {
  enum {
    COUNT = 1 << 16
  };
  int *x = calloc(COUNT, sizeof *x);
  yoke_buffer *buffer;
  yoke_graph *graph;
  OK(yoke_buffer_wrap(runtime, x, COUNT * sizeof *x, NULL, &buffer));
  OK(yoke_graph_create(runtime, &graph));
  yoke_arg arg = yoke_whole(buffer, YOKE_READ_WRITE);
  yoke_launch launch = {.range = {.global = {COUNT}, .local = {64}}, .args = &arg, .arg_count = 1};
  OK(yoke_kernel_create(runtime, source, name, options, &launch.kernel));
  int rounds = is_platform("Oclgrind") ? 1 : 100;
  for (int i = 0; i < rounds; i++)
    OK(yoke_graph_launch(graph, &launch, NULL));
  if (refusal)
    FAILS(yoke_graph_run(graph), YOKE_ERROR_BUILD, refusal);
  else
    OK(yoke_graph_run(graph));
  OK(yoke_buffer_release(buffer));
  for (int i = 0; i < COUNT && !refusal; i++)
    cr_assert_eq(x[i], rounds * (i ^ 63), "item %d of %s has %d", i, name, x[i]);
  yoke_kernel_release(launch.kernel);
  yoke_graph_release(graph);
  free(x);
}

#define MIRROR                                                                                     \
  "typedef local int shared;\n"                                                                    \
  "kernel void inner(global int *x) { shared tile[64]; tile[get_local_id(0)] = get_global_id(0);"  \
  "  barrier(CLK_LOCAL_MEM_FENCE); " X " += tile[63 - get_local_id(0)]; }\n"                       \
  "kernel void outer(global int *x) { inner(x); }"

static void start_on_whole_device(void) {
  stop();
  start_with((yoke_runtime_options){.devices = getenv("YOKE_TEST_DEVICES") ? NULL : "portable"});
}

Test(safety, a_called_kernels_locals_are_right_or_refused) {
  start_on_whole_device();
  bool shares = is_platform("Portable") || is_platform("Oclgrind");
  expect_own_locals(MIRROR, "inner", NULL, NULL);
  expect_own_locals(MIRROR, "outer", NULL, shares ? "calls kernel 'inner'" : NULL);
  expect_own_locals("#undef inner\n" MIRROR, "inner", NULL, NULL);
  expect_own_locals("#define inner(x) x\nint f(int a) { return inner(a); }\n#undef inner\n"
                    "#ifndef inner\n#if 0\n#endif\n" MIRROR "\n#endif",
                    "inner", NULL, NULL);
  expect_own_locals("kernel void (inner)(global int *x);\n" MIRROR, "inner", NULL,
                    shares ? "`local` variables" : NULL);
}

Test(safety, locals_are_right_in_cpp) {
  start_on_whole_device();
  if (!compiler_has("-cl-std=CLC++", "defined(__cplusplus)"))
    cr_skip_test("the driver does not build C++ for OpenCL");
  expect_own_locals(MIRROR, "inner", "-cl-std=CLC++", NULL);
}

// Each kernel gives its pointer's address modulo 32, which is 16 only where it works in place.
static int misalignment(const char *source) {
  int *memory = aligned_alloc(128, 2 * sizeof(int[ITEMS])), *x = memory + 4;
  memset(memory, 0, 2 * sizeof(int[ITEMS]));
  yoke_kernel *kernel = create(source, NULL);
  OK(run(kernel, YOKE_SPLIT_NONE, NULL, x));
  int result = x[ITEMS - 1];
  yoke_kernel_release(kernel);
  free(memory);
  return result;
}

Test(safety, memory_from_malloc_is_used_in_place_only_where_it_is_aligned_enough) {
  if (!is_platform("Portable"))
    cr_skip_test("the case needs a device that shares the host's memory");
#define ADDRESS "(int)((size_t)x % 32)"
#define ONCE "if (get_global_id(0) == 0) "
  cr_expect_eq(misalignment("typedef struct s cell; struct s { int8 v; };\n"
                            "kernel void k(global cell *x) { " ONCE "x[7].v += " ADDRESS " + 1; }"),
               1);
  cr_expect_eq(misalignment("#define WIDE(n) int##n\n"
                            "void add(global int *x) { ((global WIDE(8) *)x)[7] += " ADDRESS
                            " + 1; }\n"
                            "kernel void k(global int *x) { " ONCE "add(x); }"),
               1);
  cr_expect_eq(misalignment("typedef struct { global int8 *cells; } view;\n"
                            "kernel void k(global int *x) { view v = {(global void *)x};"
                            "  " ONCE "v.cells[7] += " ADDRESS " + 1; }"),
               1);
  cr_expect_eq(
      misalignment("kernel void k(x) global int8 *x; { " ONCE "x[7] += " ADDRESS " + 1; }"), 1);
  cr_expect_eq(misalignment("kernel void other(global int16 *x) {}\n"
                            "kernel void k(global int4 *x) { int8 v = vload8(7, (global int *)x);"
                            "  " ONCE "vstore8(v + " ADDRESS ", 7, (global int *)x); }"),
               16);
}
