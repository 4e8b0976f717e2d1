// Bad usage and bad input end with status 2 and a message that names the cause.
#include "tests/bench/support.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <string.h>

static void expect_cause(const json_t *report, const char *cause) {
  const char *error = text_in(report, "error");
  cr_expect(strstr(error, cause), "'%s' lacks '%s'", error, cause);
}

Test(usage, help_lists_the_workloads_and_their_own_flags) {
  outcome general = run_bench("--help");
  cr_expect_eq(general.status, 0);
  cr_expect(strstr(general.output, "taskgraph") && strstr(general.output, "--devices"));
  outcome stencil = run_bench("stencil --help");
  cr_expect_eq(stencil.status, 0);
  cr_expect(strstr(stencil.output, "--steps") && !strstr(stencil.output, "--matrix"));
}

#define DEVICES "devices discrete policy memory max-alloc trace "
#define TIMED "peers repeats ranks "

// Scripts depend on these, so the table only grows.
Test(usage, each_workload_keeps_its_released_flags) {
  static const char *const released[][2] = {
      {"cholesky", DEVICES TIMED "matrix size tile precision resident peer scaling"},
      {"gemm", DEVICES TIMED "size tile precision peer scaling"},
      {"blocksparse", DEVICES TIMED "matrix size block fill threshold precision scaling"},
      {"stack", DEVICES TIMED "block products precision scaling"},
      {"stencil", DEVICES TIMED "size steps unroll scaling"},
      {"nbody", DEVICES TIMED "size steps scaling"},
      {"inferred", DEVICES TIMED "pattern"},
      {"unchanged", DEVICES TIMED "pattern size bytes"},
      {"stream", DEVICES "steps bytes"},
      {"llama", DEVICES TIMED "shape steps prompt context"},
      {"overhead", DEVICES TIMED "nodes width scaling"},
      {"chain", DEVICES TIMED "bytes"},
      {"taskgraph", DEVICES TIMED "graph task-us scaling"},
      {"plan", "graph shape gpus nodes devices discrete"},
      {"transfer", DEVICES TIMED "bytes"},
      {"idle", DEVICES "kernel-ms"},
      {"tune", DEVICES "size precision trials"},
      {"devices", DEVICES},
  };
  for (size_t i = 0; i < sizeof released / sizeof *released; i++) {
    const char *help = run_bench("%s --help", released[i][0]).output;
    char flags[256], wanted[64], *rest;
    snprintf(flags, sizeof flags, "json help version %s", released[i][1]);
    for (char *flag = strtok_r(flags, " ", &rest); flag; flag = strtok_r(NULL, " ", &rest)) {
      snprintf(wanted, sizeof wanted, "\n  --%s ", flag);
      cr_expect(strstr(help, wanted), "%s has lost --%s", released[i][0], flag);
    }
  }
}

Test(usage, a_refusal_goes_to_standard_error_alone) {
  outcome result = run_bench("gemm --size");
  cr_expect_eq(result.status, 2);
  cr_expect_str_empty(result.output);
  cr_expect(strstr(result.errors, "--size needs a value"));
}

Test(usage, bad_flags_are_named) {
  static const char *const cases[][2] = {
      {"nonsense", "no workload 'nonsense'"},
      {"gemm --steps 3", "gemm does not take '--steps'"},
      {"gemm stray", "does not take 'stray'"},
      {"gemm --siz 8", "does not take '--siz'"},
      {"gemm -- --size 8", "does not take '--'"},
      {"gemm -x", "does not take '-x'"},
      {"cholesky --matrix --absent.mtx", "--absent.mtx"},
      {"gemm --size", "--size needs a value"},
      {"gemm --size 0", "whole number"},
      {"gemm --size -5", "whole number"},
      {"gemm --size=12x", "'12x'"},
      {"gemm --size 99999999999999999999", "whole number"},
      {"gemm --size 1000000", "too large"},
      {"cholesky --size 1000000", "too large"},
      {"stencil --size 1000000", "too large"},
      {"transfer --bytes 100T", "too large"},
      {"gemm --size 1000 --tile 1", "larger --tile"},
      {"gemm --precision f8", "f32 or f64"},
      {"cholesky --precision f16", "cholesky has no f16"},
      {"gemm --size 8 --peer mkl", "no peer 'mkl'"},
      {"cholesky --resident --size 8 --peer lapack", "there is no peer"},
      {"gemm --policy fastest", "auto or round-robin"},
      {"gemm --memory 64X", "64M"},
      {"gemm --peers=no", "no value"},
      {"gemm --trace out.png", ".csv"},
      {"gemm --trace absent/out.json", "absent/out.json"},
      {"gemm --devices no-such-device", "Portable"},
      {"cholesky --matrix a.mtx --size 4", "not both"},
      {"cholesky --matrix absent.mtx", "absent.mtx"},
      {"cholesky --matrix '\xff\"\\.mtx'", "?\"\\.mtx"},
      {"cholesky --devices rusticl", "double precision"},
      {"taskgraph", "--graph"},
      {"taskgraph --graph absent.json", "absent.json"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    expect_cause(report_of(2, "%s", cases[i][0]), cases[i][1]);
}

Test(usage, a_matrix_that_has_no_factor_is_told_why) {
  static const char *const cases[][2] = {
      {"%%MatrixMarket matrix array real general\n2 1\n1\n1\n", "not square"},
      {"%%MatrixMarket matrix array real general\n2 2\n4\n1\n2\n4\n", "not symmetric: (2, 1) is 1"},
      {"%%MatrixMarket matrix array real skew-symmetric\n2 2\n1\n", "not symmetric"},
      {"%%MatrixMarket matrix array real symmetric\n2 2\n4\n1\n-4\n", "not positive definite"},
      {"%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n1\n",
       "not positive definite: pivot 2"},
      {"%%MatrixMarket matrix array real symmetric\n2 2\n1\nx\n1\n", "line 4"},
      {"%%MatrixMarket matrix coordinate real general\n3000000 3000000 1\n1 1 1\n", "too large"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    expect_cause(report_of(2, "cholesky --devices portable --matrix '%s'",
                           scratch_file("a.mtx", cases[i][0])),
                 cases[i][1]);
}
