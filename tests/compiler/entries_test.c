// Whatever the driver builds works behind an entry kernel, and behind the preamble of pieces.
#include "tests/compiler/fixture.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

TestSuite(entries, .init = start, .fini = stop);

#define X "x[get_global_id(0)]"
#define VALUE(...)                                                                                 \
  (yoke_arg[]) {                                                                                   \
    yoke_value(&(__VA_ARGS__), sizeof(__VA_ARGS__))                                                \
  }

// Each item takes its neighbour's value through a local variable, and gives 7.
#define SEVEN_BY_LOCAL                                                                             \
  "local int tile[8]; int l = get_local_id(0), g = get_group_id(0); tile[l] = g + 7;"              \
  "barrier(CLK_LOCAL_MEM_FENCE); " X " = tile[(l + 1) % 8] - g;"

Test(entries, macros_do_not_reach_the_generated_text) {
  expect_all(create("typedef float real;\n"
                    "int yoke_0(void), yoke_entry_k(void), yoke_get_global_id(void);\n"
                    "enum { YOKE_SPLIT = 1, YOKE_SIZE = 2 };\n"
                    "kernel void k(global int *restrict x, real r) { " X " = r + YOKE_SIZE; }\n"
                    "#define real double\n#define char int\n#define long short\n#define void int\n"
                    "#define __kernel\n#define __global\n#define k(...) oops\n#define sizeof(x) 1\n"
                    "#define flatten 1\n// The last line is continued. \\",
                    "-Dunused=1 -Dd=2 -Dinline=3 -Dyoke_1=4"),
             YOKE_SPLIT_X, VALUE((float){5}), 7);
}

Test(entries, a_type_may_be_defined_in_a_parameter) {
  struct {
    int a;
    short b[4];
  } pair = {3, {0, 0, 0, 4}};
  expect_all(create("kernel void k(global int *x, const struct { int a; short b[4]; } s) {"
                    "  " SEVEN_BY_LOCAL X " += s.a + s.b[3]; }",
                    NULL),
             YOKE_SPLIT_NONE, VALUE(pair), 14);
  expect_all(create("kernel void k(global struct { int a; } *x, enum { A, B = 9 } e) {"
                    "  " X ".a = e + B; }",
                    NULL),
             YOKE_SPLIT_NONE, VALUE((int){9}), 18);
}

Test(entries, parameters_may_have_any_declarator) {
  yoke_arg scratch = yoke_local(sizeof(int[GROUP][2]));
  expect_all(create("typedef global int (*rows)[1];\n"
                    "kernel void k(rows x, local int (*t)[2]) {"
                    "  t[get_local_id(0)][1] = 7; " X "[0] = t[get_local_id(0)][1]; }",
                    NULL),
             YOKE_SPLIT_NONE, &scratch, 7);
  expect_all(create("constant short model = 0;\n"
                    "kernel void (k)(global int x[], __typeof__(model + 1) n) { " X " = n; }",
                    "-Werror"),
             YOKE_SPLIT_NONE, VALUE((int){8}), 8);
}

Test(entries, definitions_may_be_in_the_style_of_k_and_r) {
  if (!is_platform("Portable"))
    cr_skip_test("not every driver builds them");
  expect_all(create("int twice(a) int a; { return 2 * a; }\n"
                    "kernel void k(x, n) int n; global int *x; { " X " = twice(n); }",
                    "-w"),
             YOKE_SPLIT_X, VALUE((int){4}), 8);
}

Test(entries, the_source_keeps_its_lines_and_sees_no_macro_of_the_kernels_name) {
  expect_all(create("#ifdef k\n#define MORE 100\n#else\n#define MORE 0\n#endif\n"
                    "kernel void k(global int *x) { " SEVEN_BY_LOCAL X " += MORE + __LINE__; }",
                    NULL),
             YOKE_SPLIT_NONE, NULL, 13);
}

Test(entries, a_value_of_the_wrong_size_is_refused_behind_a_typedef) {
  yoke_kernel *kernel = create(
      "typedef short2 pair; kernel void k(global int *x, pair p) {}\n#define pair long", NULL);
  int out[ITEMS];
  FAILS(run(kernel, YOKE_SPLIT_NONE, VALUE((int64_t){1}), out), YOKE_ERROR_INVALID, "4 bytes");
  yoke_kernel_release(kernel);
}

Test(entries, a_kernel_may_have_the_name_of_a_built_in_function) {
  if (!is_platform("Portable"))
    cr_skip_test("only PoCL renames kernels");
  yoke_kernel *kernel;
  OK(yoke_kernel_create(runtime, "kernel void step(global int *x) { " SEVEN_BY_LOCAL " }", "step",
                        NULL, &kernel));
  expect_all(kernel, YOKE_SPLIT_NONE, NULL, 7);
}

Test(entries, prototypes_and_calls_of_kernels_print_nothing) {
  int saved = dup(STDERR_FILENO), file = open("errors", O_WRONLY | O_CREAT, 0600);
  cr_assert(saved >= 0 && file >= 0 && dup2(file, STDERR_FILENO) >= 0);
  expect_all(create("kernel void k(global int *x);\n"
                    "kernel void nothing(void) {}\n"
                    "kernel void add(global int *x) { " X " += 1; }\n"
                    "kernel void again(global int *x) { k(x); }\n"
                    "kernel void k(global int *x) { " SEVEN_BY_LOCAL " add(x); }",
                    "-Werror"),
             YOKE_SPLIT_X, NULL, 8);
  dup2(saved, STDERR_FILENO);
  struct stat about;
  cr_assert_eq(fstat(file, &about), 0);
  cr_assert_eq(about.st_size, 0, "%s", read_text("errors"));
}

Test(entries, cpp_has_namespaces_templates_and_no_conversion_from_void) {
  if (!compiler_has("-cl-std=CLC++", "defined(__cplusplus)"))
    cr_skip_test("the driver does not build C++ for OpenCL");
  expect_all(create("namespace outer { namespace inner {\n"
                    "template <class T, int N = 2> struct box { T parts[N]; };\n"
                    "template <class T> T twice(T value) { return 2 * value; }\n"
                    "using word = int;\n"
                    "kernel void k(global word *x, box<int, 2> b) {"
                    "  " X " = twice(b.parts[0]) + b.parts[1]; } } }",
                    "-cl-std=CLC++"),
             YOKE_SPLIT_X, VALUE((int[]){3, 1}), 7);
}
