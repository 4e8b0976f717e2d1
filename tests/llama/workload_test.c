// The workload `llama` of yoke-bench.
#include "tests/bench/support.h"

#include <criterion/criterion.h>
#include <stdlib.h>

Test(workload, decodes_beside_a_bare_loop_and_moves_no_weights) {
  if (!getenv("YOKE_TEST_LONG"))
    cr_skip_test("it builds the kernels twice more; set YOKE_TEST_LONG=1");
  json_t *report = report_of(
      0, "llama --shape tiny --steps 4 --repeats 1 --devices portable --discrete --peers");
  cr_expect_gt(number_in(report, "synchronous_seconds"), 0);
  cr_expect_gt(number_in(json_object_get(report, "peers"), "raw"), 0);
  cr_expect_gt(number_in(json_object_get(report, "peers"), "raw_synchronous"), 0);
  cr_expect_lt(number_in(device_in(report, 0), "bytes_in"), 1024);
}

Test(workload, times_a_prompt_and_decodes_after_a_context) {
  if (!getenv("YOKE_TEST_LONG"))
    cr_skip_test("it builds the kernels twice more; set YOKE_TEST_LONG=1");
  json_t *report = report_of(0, "llama --shape tiny --prompt 150 --repeats 1 --devices portable");
  cr_expect_float_eq(number_in(report, "tokens_per_second") * number_in(report, "seconds"), 150, 1);
  report =
      report_of(0, "llama --shape tiny --context 150 --steps 4 --repeats 1 --devices portable");
  cr_expect_eq(number_in(report, "context"), 150);
  cr_expect_gt(number_in(report, "gbytes_per_second"), 0);
}
