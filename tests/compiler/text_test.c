#include "compiler/text/analysis.h"
#include "compiler/text/includes.h"
#include "compiler/text/rewriter.h"
#include "tests/support/support.h"

#include <stdio.h>
#include <unistd.h>

// A driver's answers to yoke's two questions, for a text with no conditions.
#define C12 "__yoke_report_0_0_00"
#define C20 "__yoke_report_0_0_01"
#define CPP "__yoke_report_0_0_11"

static yk_preprocessor preprocessor;
static yk_analysis analysis;

static void forget(void) {
  yk_analysis_destroy(&analysis);
  yk_preprocessor_destroy(&preprocessor);
}

TestSuite(text, .fini = forget);

static yk_kernel_text read_kernel(const char *source, const char *report) {
  forget();
  OK(yk_preprocessor_init(&preprocessor, source, "-DGIVEN=float8 -D \"F(x)=x\" -DGONE -UGONE"));
  OK(yk_preprocessor_run(&preprocessor, report));
  OK(yk_analysis_init(&analysis, &preprocessor));
  return yk_analysis_kernel(&analysis, "k");
}

Test(text, macros_expand_as_in_c) {
  static const char *const cases[][2] = {
      {"#define a a b\n#define b a\na b", "a a a b "},
      {"#define f(x) x g\n#define g f\nf(1)(2) f", "1 f ( 2 ) f "},
      {"#define f(a) a*g\n#define g(a) f(a)\nf(2)(9)", "2 * 9 * g "},
      {"#define J(a, b, c) a##b##c\nJ(x,,z) J(,,) J(,y,) J(1 2,3,4 5)", "xz y 1 234 5 "},
      {"#define S(x) #x\n#define E(x) S(x)\nS(GIVEN) E( a  GIVEN/b )", "\"GIVEN\" \"a float8/b\" "},
      {"#define V(a, ...) f(a, ##__VA_ARGS__)\nV(1) V(1, (2, 3), 4)",
       "f ( 1 ) f ( 1 , ( 2 , 3 ) , 4 ) "},
      {"#define V(rest...) [rest]\n#define O(...) 0 __VA_OPT__(, 1)\nV(1, 2) O() O(x)",
       "[ 1 , 2 ] 0 0 , 1 "},
      {"#define N (x)\n#define C(x) x\nN C\n(\nGONE)", "( x ) GONE "},
      {"#define a 1\n#pragma push_macro(\"a\")\n#undef a\na\n#pragma pop_macro(\"a\")\na", "a 1 "},
      {"R\"x(\n#define a 1\n)\" /*)x\" a R\"b\"", "R\"x(\n#define a 1\n)\" /*)x\" a R \"b\" "},
      {"#define\u00a0a\u3000b\u00e9\nint\u00a0a\u2003\"\u00a0\"", "int b\u00e9 \"\u00a0\" "},
      {"_Pragma(\"unroll\") <% ?\?( '\"' \"/*\" 1e+3 a\\\nb", "{ [ '\"' \"/*\" 1e+3 ab "}};
  for (size_t i = 0; i < YK_COUNT(cases); i++) {
    read_kernel(cases[i][0], C12);
    yk_text text = {0};
    const yk_tokens *tokens = &preprocessor.tokens;
    yk_tokens_write(tokens->items + 1, tokens->items + tokens->count - 1, &text);
    cr_expect_str_eq(yk_text_string(&text), cases[i][1]);
    free(text.bytes.items);
  }
}

Test(text, only_the_branches_that_the_driver_took_count) {
  const char *source = "#if A\n#if B\n#endif\n#define T float16\n#elif C\n#define T float2\n#else\n"
                       "#define T float4\n#endif\nkernel void k() { (global T *)0; }";
  cr_expect_eq(read_kernel(source, C12 "1000").effects.alignment, 64);
  cr_expect_eq(read_kernel(source, C12 "0010").effects.alignment, 8);
  cr_expect_eq(read_kernel(source, C12 "0001").effects.alignment, 16);
}

#define K(body) "kernel void k(global char *p) { " body " }"

static yk_type first_parameter(const yk_kernel_text *kernel) {
  cr_assert(kernel->definition);
  yk_declaration parameter = yk_parameter_at(kernel->parameters, 0);
  yk_declarator declarator = {0};
  cr_assert(yk_declarator_next(&parameter, &declarator));
  return yk_type_declared(&analysis.types, &parameter, &declarator);
}

Test(text, alignment_is_followed_through_types_casts_and_calls) {
  static const struct {
    size_t alignment;
    const char *report, *source;
  } cases[] = {
      {32, C12, "typedef GIVEN a, *c; typedef a b; kernel void k(global const b *p) {}"},
      {32, C12, "typedef global double3 *wide; kernel void k(wide p) {}"},
      {64, C12,
       "struct a { float16 v; }; union b { struct a a; }; kernel void k(global union b *p){}"},
      {64, C12, "struct a { int i; } __attribute__((aligned(64))); " K("(global struct a *)p;")},
      {128, C12, "typedef struct { int i __attribute__((aligned)); } a; " K("(a global *)p;")},
      {32, C12, "typedef int a __attribute__((ext_vector_type(8))); " K("(global a *)p;")},
      {32, C12, "typedef char a __attribute__((vector_size(32))); " K("(global a *)p;")},
      {32, C12, "void f(global long4 q[]); " K("f((global void *)p);")},
      {32, C12,
       "void f(global char *); " K("f(p);") "void f(global char *p) { (global int8 *)p; }"},
      {32, C12, "struct a { global int8 *q; }; " K("struct a a = {(global void *)p};")},
      {32, C12, "typedef struct { global int8 *q; } a; " K("a v = {(global void *)p};")},
      {32, C12, "struct __attribute__((packed)) a { global int8 *q; }; " K("struct a v;")},
      {32, C12, "struct a { struct b { global int8 *q; } b; }; " K("struct b v;")},
      {32, C12, K("union { global char *c; global int8 *q; } u = {p};")},
      {32, C12, K("global struct a { int8 v; } *q = (global void *)p;")},
      {32, CPP, K("int m = 0xff'ff; (global int8 *)p;")},
      {32, C12, K("__typeof__((global int8 *)0) q = (global void *)p;")},
      {32, C12, K("(__attribute__((opencl_global)) int8 *)p;")},
      {32, C12, K("(global int8 (*)[2])p;")},
      {32, C12, K("(global struct { int8 v; } *)p;")},
      {32, C12, K("int8 v; (global __typeof__(v) *)p;")},
      {32, C12, K("vloada_half16(0, (global half *)p);")},
      {128, C12, K("__builtin_assume_aligned(p, 64);")},
      {32, C12,
       "int g(int); void f(p, n) global char *p; int n; { (global int8 *)p; }" K("f(p, 1);")},
      {32, C20, K("(float8 *)p;")},
      {32, CPP,
       "template <class T> T at(global void *p) { return *(global T *)p; }" K("at<int8>(p);")},
      {32, CPP, "namespace n { using w = int8; }" K("reinterpret_cast<global n::w *>(p);")},
      {4, C12,
       "typedef float f; typedef float8 __attribute__((aligned(sizeof(f)))) a; " K(
           "(global a *)p;")},
      {4, C12,
       K("float16 v[2] __attribute__((aligned(64))); (float16 *)v; vload16(0, (global float "
         "*)p);")},
      {1, C20, K("local float8 t[2]; (local float8 *)t; (private int8 *)0; 2 * sizeof(int8) * 2;")},
      {1, C12, "constant int8 t[1] = {0}; void f(global int8 *q) {} " K("int f = t[0].s0;")}};
  for (size_t i = 0; i < YK_COUNT(cases); i++) {
    yk_kernel_text kernel = read_kernel(cases[i].source, cases[i].report);
    size_t found = YK_MAX(kernel.effects.alignment, first_parameter(&kernel).alignment);
    cr_expect_eq(found, cases[i].alignment, "%zu for %s", found, cases[i].source);
  }
}

Test(text, a_parameters_scalar_is_found_behind_typedefs) {
  static const char *const cases[][2] = {
      {"float", "typedef F(GIVEN) a; typedef a b; kernel void k(global const b *restrict p) {}"},
      {"uchar", "typedef unsigned char a[4]; kernel void k(global a *p) {}"},
      {"uint", "kernel void k(unsigned n) {}"},
      {"ulong", "kernel void k(long unsigned int n) {}"},
      {"short", "typedef global short int *a; kernel void k(a p) { typedef float a; }"},
      {"int", "typedef enum { A } a; kernel void k(a p) {}"},
      {"uint", "kernel void k(global atomic_uint *p) {}"},
      {"ulong", "kernel void k(global size_t *p) {}"},
      {"half", "kernel void k(global half p[]) {}"},
      {"", "typedef struct { float x; } a; kernel void k(global a *p) {}"},
      {"", "typedef float a; struct a { int x; }; kernel void k(struct a v) {}"},
      {"", "kernel void k(global void *p) {}"}};
  for (size_t i = 0; i < YK_COUNT(cases); i++) {
    yk_kernel_text kernel = read_kernel(cases[i][1], C12);
    const char *scalar = first_parameter(&kernel).scalar;
    cr_expect_str_eq(scalar ? scalar : "", cases[i][0], "%s for %s", scalar, cases[i][1]);
  }
}

static void expect_variable(const char *source, const char *report, bool is_written) {
  const yk_token *variable = read_kernel(source, report).effects.variable;
  cr_expect(is_written ? variable && yk_token_is(variable, "v") : !variable, "%s", source);
}

Test(text, variables_that_may_be_written_are_found) {
  static const char *const written[] = {
      "int a = 1, v; " K("v = a;"),
      "global int v[2]; " K("(v[0])++;"),
      "global int v[2][2]; " K("f(v[0]);"),
      "volatile global int v; " K("atomic_inc((global int *)&v);"),
      "global int v; int f(a) int a; { return v += a; } " K("f(1);"),
      "global int v; " K("{ int v; } for (int v;;) { f(); } for (int v;;) f(); v = 1;"),
      "global int v; " K("int v; { extern global int v; v = 1; }"),
      "global int v; " K("*p = v++; int v;"),
      "global int v; " K("*p = sizeof(int) * v++;"),
      "global int2 v; " K("v.x |= 1;"),
      "global struct { int a[2]; } v; " K("f(v.a);"),
      "constant char *v; " K("v = 0;"),
      "global int (v) = 0; " K("--v;"),
      "global int v; global int *const q = &v; " K("*q = 1;"),
      "global int *const v = (global int[]){0, 0}; " K("v[0]++;"),
      "global int v; kernel void set() { v = 1; } " K("*p = v;"),
      "extern global int v; " K("*p = v++;") "global int v;",
      "int f(void); " K("f();") "int f(void) { if (1) { int static v = 0; return v++; } }"};
  static const char *const others[] = {
      "constant int v[] = {1}; const global int w = 2; " K("f(v, &w);"),
      "constant int *constant v = (constant int[]){1, 2}; " K("f(v);"),
      "typedef const int a; global a v; " K("f(&v);"),
      "global float v[2] = {1, 2}; " K("*p = 1 & v[0] + f(v[1]) + sizeof(v);"),
      "global int v; kernel void set() { v = 1; } " K("s.v = 1; int set;"),
      "global int v; void set() { v = 1; } kernel void k(global int *restrict v) { *v = 1; }",
      "global int v; void set() { v = 1; } " K("int v = 0; if (f()) { g(v++); }"),
      "global int v = 1; void f(int v) { v++; } " K("f(v);"),
      "struct v; struct w { int v; }; enum { A = 1, B }; int f(int v); " K("int v; v = A;"),
      "void f() { int v; v = 1; } " K("static int v = 1; static constant int w = 1; g(v, &w);")};
  for (size_t i = 0; i < YK_COUNT(written); i++)
    expect_variable(written[i], C20, true);
  for (size_t i = 0; i < YK_COUNT(others); i++)
    expect_variable(others[i], C20, false);
  expect_variable("namespace n { global int v{0}; } void f(int &r); " K("f(n::v);"), CPP, true);
  expect_variable("global int v; " K("int v; ::v = 1;"), CPP, true);
  expect_variable("struct s { mutable int n; }; const s v = {0}; " K("v.n++;"), CPP, true);
  expect_variable("struct s { int n; }; const s v = {0}; " K("f(v, []() mutable {});"), CPP, false);
  expect_variable("struct s { int f() { static int v; return v++; } }; " K("s().f();"), CPP, true);
  expect_variable("template <class T> struct s { T n; }; s<const int *> v; " K("v.n = 0;"), CPP,
                  true);
  expect_variable("struct s : t, u { static int f() { return 1; } }; constexpr int v = 1;"
                  "using namespace n; template <class T = int> T g(); " K("s::f(); g(v, n, u);"),
                  CPP, false);
}

Test(text, local_variables_are_told_from_pointers_to_local_memory) {
  static const char *const with[] = {K("local int a[4];"),
                                     K("int __local a;"),
                                     K("local int *q, a;"),
                                     K("global int *local q;"),
                                     K("__attribute__((aligned(8))) volatile local struct s a;"),
                                     "typedef local int l; " K("f(); l a;")};
  static const char *const without[] = {K("local int *q = 0, (*r)[2];"), K("f((local int *)0);"),
                                        K("typedef local int l; l *q;"),
                                        "kernel void k(local int a[]) {}"};
  for (size_t i = 0; i < YK_COUNT(with); i++)
    cr_expect(read_kernel(with[i], C12).has_locals, "%s", with[i]);
  for (size_t i = 0; i < YK_COUNT(without); i++)
    cr_expect_not(read_kernel(without[i], C12).has_locals, "%s", without[i]);
#define SUM "kernel void sum(global char *p) { local int a; } "
  cr_expect(read_kernel(SUM "void f() { sum(0); } " K("f();"), C12).effects.local_callee);
  cr_expect_not(read_kernel(SUM K("int sum = 0; f(sum);"), C12).effects.local_callee);
}

// The sanitizers judge this one.
Test(text, any_sequence_of_tokens_is_read_within_bounds) {
  static const char *const parts[] = {"(",
                                      ")",
                                      "{",
                                      "}",
                                      "[",
                                      "]",
                                      "<",
                                      ">",
                                      ",",
                                      ";",
                                      "=",
                                      "*",
                                      ":",
                                      ".",
                                      "k",
                                      "k(",
                                      "v",
                                      "T",
                                      "1",
                                      "int8",
                                      "local",
                                      "global",
                                      "static",
                                      "typedef",
                                      "struct",
                                      "using",
                                      "kernel",
                                      "template",
                                      "operator",
                                      "namespace",
                                      "extern",
                                      "\"",
                                      "__attribute__",
                                      "aligned",
                                      "#",
                                      "##",
                                      "...",
                                      "\\",
                                      "/*",
                                      "\n",
                                      "\n#define T",
                                      "\n#define v(",
                                      "\n#include ",
                                      "__has_include",
                                      "__VA_OPT__",
                                      "R\"(",
                                      ")\"",
                                      "\n#pragma push_macro(",
                                      "\n#line"};
  unsigned short state[3] = {1, 2, 3};
  for (int round = 0; round < 20000; round++) {
    yk_text source = {0}, text, options;
    for (long length = nrand48(state) % 24; length >= 0; length--)
      yk_text_add(&source, "%s ", parts[(size_t)nrand48(state) % YK_COUNT(parts)]);
    yk_kernel_text kernel = read_kernel(yk_text_string(&source), round % 2 ? CPP : C12);
    cr_assert_leq(kernel.effects.alignment, YK_MOST_ALIGNMENT);
    OK(yk_includes_resolve(
        &(yoke_source){.text = yk_text_string(&source), .build_options = yk_text_string(&source)},
        &text, &options));
    free(source.bytes.items);
    free(text.bytes.items);
    free(options.bytes.items);
  }
}

Test(text, a_log_with_true_lines_is_given_the_headers_own) {
  yk_text log = {0};
  OK(yk_log_relocate("<k>:1:2: a\n<k>:4:1: b\n<k>:6:1: c",
                     "<k>:", "a\n#line 7 \"x.h\"\n/*\n*/ b\n#line 2\nc", &log));
  cr_expect_str_eq(yk_text_string(&log), "<source>:1:2: a\nx.h:8:1: b\nx.h:2:1: c");
  free(log.bytes.items);
}

Test(text, headers_that_all_include_each_other_are_written_about_once) {
  enum {
    COUNT = 60
  };
  cr_assert_eq(chdir(scratch_path("")), 0);
  for (int i = 0; i < COUNT; i++) {
    yk_text header = {0};
    yk_text_add(&header, i % 2 ? "#pragma once // %d %d\n" : "#ifndef H%d\n#define H%d\n", i, i);
    for (int j = 0; j < COUNT; j++)
      yk_text_add(&header, "#include \"%d.h\"\n", j);
    yk_text_add(&header, "contents\n%s", i % 2 ? "" : "#endif\n");
    char name[16];
    snprintf(name, sizeof name, "%d.h", i);
    write_text(name, yk_text_string(&header));
    free(header.bytes.items);
  }
  yk_text text, options;
  OK(yk_includes_resolve(
      &(yoke_source){.text = "#if A\n#include \"0.h\"\n#endif\n#include \"1.h\"\n#include \"2.h\"",
                     .build_options = "-I . -DA"},
      &text, &options));
  size_t copies = 0;
  for (const char *at = yk_text_string(&text); (at = strstr(at, "contents")); at++)
    copies++;
  cr_expect_eq(copies, (size_t)2 * COUNT);
  cr_expect_str_eq(yk_text_string(&options), "-DA");
  free(text.bytes.items);
  free(options.bytes.items);
}
