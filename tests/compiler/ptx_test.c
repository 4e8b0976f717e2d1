#include "compiler/ptx.h"

#include <criterion/criterion.h>
#include <string.h>

Test(ptx, marked_lines_become_instructions_for_their_target) {
  yk_text text = {0};
  cr_assert_eq(yk_ptx_retarget("//\n.target sm_90, texmode_independent\n"
                               "\t//sm_90a one %r1;\n// two;\n//sm_90a three;",
                               &text),
               YOKE_OK);
  cr_expect_str_eq(yk_text_string(&text),
                   "//\n.target sm_90a, texmode_independent\n\tone %r1;\n// two;\nthree;");
  free(text.bytes.items);
}

Test(ptx, another_generation_is_refused_only_with_a_mark) {
  yk_text text = {0};
  cr_expect_eq(yk_ptx_retarget("//\n.target sm_80\none;", &text), YOKE_OK);
  cr_expect_eq(yk_ptx_retarget("//\n.target sm_80\n//sm_90a one;", &text), YOKE_ERROR_BUILD);
  cr_expect_not_null(strstr(yoke_last_error(), "compute capability 9.0"));
  cr_expect_eq(text.bytes.count, 0);
}
