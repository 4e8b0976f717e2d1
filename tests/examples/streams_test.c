// The examples that introduce streams.
#include "tests/support/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

// Returns all that the command prints.
static const char *output_of(int status, const char *program, const char *argument) {
  static char output[4096];
  char command[1024];
  setenv("YOKE_CACHE", "off", 1);
  snprintf(command, sizeof command, "%s '%s' 2>&1", program, argument);
  FILE *pipe = popen(command, "r");
  cr_assert_not_null(pipe);
  output[fread(output, 1, sizeof output - 1, pipe)] = '\0';
  cr_assert_eq(pclose(pipe), W_EXITCODE(status, 0), "%s: %s", command, output);
  return output;
}

// For a b of ones, (-1, 2, -1) has x(i) = i (n + 1 - i) / 2, which sums to n (n + 1) (n + 2) / 12.
// By symmetry that takes n / 2 iterations. With a smaller `diagonal` it is not positive definite.
static const char *write_chain(int n, int diagonal, const char *symmetry) {
  const char *path = scratch_path("chain.mtx");
  const int is_general = !strcmp(symmetry, "general");
  FILE *file = fopen(path, "w");
  cr_assert_not_null(file);
  fprintf(file, "%%%%MatrixMarket matrix coordinate real %s\n%d %d %d\n", symmetry, n, n,
          n + (1 + is_general) * (n - 1));
  for (int i = n; i > 0; i--) {
    fprintf(file, "%d %d %d\n", i, i, diagonal);
    if (i > 1)
      fprintf(file, "%d %d -1\n", i, i - 1);
    if (i > 1 && is_general)
      fprintf(file, "%d %d -1\n", i - 1, i);
  }
  cr_assert_eq(fclose(file), 0);
  return path;
}

Test(examples, saxpy) {
  cr_assert_str_eq(output_of(0, "examples/saxpy", ""), "12 24 36 48\n");
}

Test(examples, cg_solves_a_file_with_one_triangle_or_both) {
  setenv("YOKE_DEVICES", "portable", 1);
  CONTAINS(output_of(0, "examples/cg", write_chain(100, 2, "symmetric")),
           "50 iterations, sum of x 85850,");
  setenv("YOKE_DEVICES", "portable/2", 1);
  setenv("YOKE_POLICY", "round-robin", 1);
  setenv("YOKE_DISCRETE", "1", 1);
  CONTAINS(output_of(0, "examples/cg", write_chain(100, 2, "general")),
           "50 iterations, sum of x 85850,");
}

Test(examples, cg_has_no_race_and_stays_in_bounds) {
  setenv("YOKE_DEVICES", "oclgrind", 1);
  setenv("YOKE_MAX_ALLOC", "1M", 1); // This keeps the staging, which it tracks, small.
  const char *output = output_of(0, "oclgrind --data-races --check-api examples/cg",
                                 write_chain(66, 2, "symmetric"));
  cr_expect_eq(strstr(output, "33 iterations, sum of x 25058,"), output, "%s", output);
  cr_expect_str_eq(strchr(output, '\n'), "\n", "%s", output);
}

Test(examples, cg_says_why_it_fails) {
  setenv("YOKE_DEVICES", "portable", 1);
  CONTAINS(output_of(1, "examples/cg", "absent.mtx"), "cannot read absent.mtx");
  CONTAINS(output_of(1, "examples/cg", write_chain(10, 1, "symmetric")), "not positive definite");
  setenv("YOKE_DEVICES", "absent", 1);
  CONTAINS(output_of(1, "examples/cg", write_chain(10, 2, "symmetric")), "no device matches");
}
