// Which kernels can be members, and what their text becomes.
#include "compiler/fusion/member.h"
#include "tests/support/support.h"

#include <stdio.h>

Test(member, what_would_mean_something_else_in_another_place_is_refused) {
  static const char *const cases[][3] = {
      {"kernel void f(global int *x) { *x = __LINE__; }", "", "__LINE__"},
      {"kernel void f(global int *x) { again: if (--*x) goto again; }", "", "goto"},
      {"kernel void f(global int x[]) {}", "", "parameter 0"},
      {"float __attribute__((overloadable)) min(char x); kernel void f() {}", "", "overloadable"},
      {"int packed(); struct __attribute__((packed)) s {int x;}; kernel void f() {}", "", "packed"},
      {"kernel void f() {}\n#pragma OPENCL FP_CONTRACT OFF\n", "", "#pragma"},
      {"kernel void f() {\n#pragma clang loop vectorize(enable)\nfor (;;); }", "", "#pragma clang"},
      {"constant int W = 4; kernel void f() { const int W = 64; local int t[W]; }", "", "shadowed"},
      {"enum { W }; kernel void f(int W) { local int t[sizeof W]; }", "", "shadowed"},
      {"kernel __attribute__((intel_reqd_sub_group_size(8))) void f() {}", "", "sub_group"},
      {"#pragma pack(1)\nkernel void f() {}", "", "#pragma pack"},
      {"kernel void f() { _Pragma(\"OPENCL FP_CONTRACT OFF\") }", "", "_Pragma"},
      {"kernel void f() {}", "-cl-fast-relaxed-math", "-cl-fast-relaxed-math"},
      {"kernel void f() {}", "-cl-std=CLC++", "CLC++"}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    FAILS(yk_member_read(cases[i][0], cases[i][1], "", "f", &(yk_member *){0}), YOKE_ERROR_BUILD,
          cases[i][2]);
}

Test(member, only_a_pointer_whose_whole_elements_are_named_can_have_a_variable) {
  yk_member *member;
  OK(yk_member_read("kernel void f(global int *a, global int2 *b, global int *c, global int *d,\n"
                    "              volatile global int *e, global int *g) {\n{ int g[2]; }\n"
                    "#if X\n  use(a);\n#endif\n"
                    "  a[0] = (b[0]).x + *&(c[0]) + *d + e[0] + get_global_size(a[0]--);\n}",
                    "", "0", "f", &member));
  for (size_t i = 0; i < 6; i++)
    cr_expect_str_eq(yk_text_string(&member->parameters[i].element), i ? "" : "int ");
  cr_expect(member->needs_its_size, "a macro would evaluate the dimension twice");
  yk_member_destroy(member);
}

static bool dialects_agree(const char *source, const char *options, const char *other_options) {
  yk_member *one, *other;
  OK(yk_member_read(source, options, "", "f", &one));
  OK(yk_member_read("kernel void g() {}", other_options, "", "g", &other));
  bool agree = yk_dialects_agree(&one->dialect, &other->dialect);
  yk_member_destroy(one);
  yk_member_destroy(other);
  return agree;
}

Test(member, only_options_that_may_change_a_result_keep_kernels_apart) {
  static const struct {
    const char *one, *other;
    bool agree;
  } cases[] = {
      {"", "-DX=1 -w -cl-kernel-arg-info -cl-strict-aliasing -cl-nv-maxrregcount=32", true},
      {"-cl-std=CL1.2", "", true},
      {"-cl-std=CL3.0", "-cl-std=CL1.2 -cl-uniform-work-group-size", true},
      {"-cl-mad-enable -cl-no-signed-zeros", "-cl-no-signed-zeros -cl-mad-enable -cl-mad-enable",
       true},
      {"-cl-mad-enable", "", false},
      {"-cl-denorms-are-zero", "-cl-single-precision-constant", false},
      {"-cl-of-some-vendor", "", false},
      {"-ffp-contract=off", "", false},
      {"-D X=\"1 -O0\" -I folder -Werror -g", "", true},
      {"-O0 -O3", "-O3 -O0", false},
      {"-cl-std=CL1.1", "-cl-std=CL1.1", false}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    cr_expect_eq(dialects_agree("kernel void f() {}", cases[i].one, cases[i].other), cases[i].agree,
                 "'%s' and '%s'", cases[i].one, cases[i].other);
  cr_expect_not(dialects_agree("kernel void f(global int *x) { *x = __OPENCL_C_VERSION__; }",
                               "-cl-std=CL1.2", "-cl-std=CL3.0"));
}

#define HEAD "for (int i = get_global_id(0); i < n; i += get_global_size(0))"

static size_t limit_of(const char *helpers, const char *body) {
  char source[512];
  snprintf(source, sizeof source, "%s kernel void f(global int *x, int m, uint n) { %s }", helpers,
           body);
  yk_member *member;
  OK(yk_member_read(source, "", "", "f", &member));
  size_t limit = member->limit;
  yk_member_destroy(member);
  return limit;
}

Test(member, a_grid_stride_loop_is_one_whose_turns_know_only_their_index) {
  static const char *const loops[] = {
      HEAD "x[i] = twice(m);",
      "const int a = x[m] + 1; ; " HEAD "{ int b = a; b++; if (b) continue; x[i] += b; } ;",
      "int l = get_local_id(0); size_t s = get_local_size(0); long i; for (i = (int)(s * "
      "get_group_id(0)) + l; i < n; i += get_num_groups(0) * s) x[i] = 0;"};
  static const char *const others[] = {
      HEAD "x[i] = m++;",
      HEAD "x[i] = (m) += 2;",
      HEAD "x[i++] = 0;",
      HEAD "x[i] = frexp(1.f, &m);",
      HEAD "x[i] = get_local_id(0);",
      HEAD "{ if (x[i]) break; x[i] = 1; }",
      HEAD "{ if (x[i]) return; x[i] = 1; }",
      HEAD "{ barrier(0); x[i] = 1; }",
      HEAD "x[i] = 1; x[0] = 2;",
      "x[0]++; " HEAD "x[i] = 1;",
      "int a = x[0]++; " HEAD "x[i] = a;",
      "int a = atomic_inc(x); " HEAD "x[i] = a;",
      "int a = 0; " HEAD "x[i] = a += x[i];",
      "int a = get_global_id(0) / 2; int b = a; " HEAD "x[i] = b;",
      "int a = 0; int *b = &a; " HEAD "x[i] = b[0] += 1;",
      "int a[1] = {0}; " HEAD "x[i] = a[0] += 1;",
      "if (m) return; " HEAD "x[i] = 1;",
      "for (int i = get_local_id(0); i < n; i += get_global_size(0)) x[i]++;",
      "for (int i = get_global_id(0); i < n; i += get_local_size(0)) x[i]++;",
      "for (int i = get_global_id(1); i < n; i += get_global_size(0)) x[i]++;",
      "for (int i = get_global_id(0) + 1; i < n; i += get_global_size(0)) x[i]++;",
      "for (int i = get_global_id(0); i <= n; i += get_global_size(0)) x[i]++;",
      "for (int i = get_global_id(0); i < n + 1; i += get_global_size(0)) x[i]++;",
      "for (char i = get_global_id(0); i < n; i += get_global_size(0)) x[i]++;",
      "for (int i = (char)get_global_id(0); i < n; i += get_global_size(0)) x[i]++;",
      "for (;;) x[0]++;",
      "for (;;);",
      ""};
  for (size_t i = 0; i < sizeof loops / sizeof *loops; i++)
    cr_expect_eq(limit_of("int twice(int a) { return 2 * a; }", loops[i]), 3, "%s", loops[i]);
  for (size_t i = 0; i < sizeof others / sizeof *others; i++)
    cr_expect_eq(limit_of("", others[i]), 0, "%s", others[i]);
  cr_expect_eq(limit_of("int twice(int a) { return get_local_id(0); }", loops[0]), 0);
}
