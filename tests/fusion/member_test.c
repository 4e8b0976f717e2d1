// Which kernels can be members, and what their text becomes.
#include "compiler/fusion/member.h"
#include "tests/support/support.h"

Test(member, what_would_mean_something_else_in_another_place_is_refused) {
  static const char *const cases[][3] = {
      {"kernel void f(global int *x) { *x = __LINE__; }", "", "__LINE__"},
      {"kernel void f(global int *x) { again: if (--*x) goto again; }", "", "goto"},
      {"kernel void f(global int x[]) {}", "", "parameter 0"},
      {"float __attribute__((overloadable)) min(char x); kernel void f() {}", "", "overloadable"},
      {"int packed(); struct __attribute__((packed)) s {int x;}; kernel void f() {}", "", "packed"},
      {"kernel void f() {}\n#pragma OPENCL FP_CONTRACT OFF\n", "", "#pragma"},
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
                    "              volatile global int *e) {\n"
                    "#if X\n  use(a);\n#endif\n"
                    "  a[0] = (b[0]).x + *&(c[0]) + *d + e[0];\n}",
                    "", "0", "f", &member));
  for (size_t i = 0; i < 5; i++)
    cr_expect_str_eq(yk_text_string(&member->parameters[i].element), i ? "" : "int ");
  yk_member_destroy(member);
}

Test(member, the_dialect_follows_the_options_that_change_the_code) {
  static const char *const options[] = {"", "-DX=1 -w -cl-kernel-arg-info", "-cl-mad-enable"};
  yk_member *members[3];
  for (size_t i = 0; i < 3; i++)
    OK(yk_member_read("kernel void f() {}", options[i], "", "f", &members[i]));
  cr_expect(members[0]->dialect.low == members[1]->dialect.low &&
            members[0]->dialect.low != members[2]->dialect.low);
  for (size_t i = 0; i < 3; i++)
    yk_member_destroy(members[i]);
}
