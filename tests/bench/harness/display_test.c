// What yoke-bench shows people: its tables, and its line of progress.
#include "bench/harness/progress.h"
#include "bench/harness/tables.h"
#include "tests/support/support.h"

#include <fcntl.h>
#include <pty.h>
#include <stdlib.h>
#include <unistd.h>

static void expect_tables(const char *json, const char *expected) {
  json_t *report = json_loads(json, 0, NULL);
  cr_assert(report);
  char *text;
  size_t size;
  FILE *stream = open_memstream(&text, &size);
  bench_print_tables(report, stream);
  fclose(stream);
  cr_assert_str_eq(text, expected);
  free(text);
  json_decref(report);
}

Test(tables, give_units_and_compare_the_peers) {
  expect_tables("{\"seconds\": 0.002, \"peers\": {\"raw\": 0.003}, \"bytes\": 1536, \"none\": {},"
                " \"alone_seconds\": [4.0, null], \"gbytes_per_second\": 2.5}",
                "seconds            2 ms\n"
                "bytes              1.5 KiB\n"
                "alone_seconds      4 s, -\n"
                "gbytes_per_second  2.5\n"
                "\n"
                "peers\n"
                "  raw  3 ms (1.50 times yoke's)\n");
}

Test(tables, line_up_by_characters_and_send_no_controls) {
  expect_tables("{\"rows\": [{\"task\": \"é\\u001b[2J\\n\", \"busy_seconds\": 5e-6, \"n\": 7},"
                " {\"task\": \"b\", \"busy_seconds\": 0.0, \"n\": 1000}]}",
                "\nrows\n"
                "  task    busy_seconds     n\n"
                "  é?[2J?          5 µs     7\n"
                "  b                0 s  1000\n");
}

static const char *next_from(int descriptor) {
  static char text[256];
  ssize_t size = read(descriptor, text, sizeof text - 1);
  text[size > 0 ? size : 0] = '\0';
  return text;
}

Test(progress, shows_on_a_terminal_and_is_erased) {
  int screen, terminal;
  cr_assert_not(openpty(&screen, &terminal, NULL, NULL, NULL));
  dup2(terminal, STDERR_FILENO);
  setenv("TERM", "xterm", 1);
  bench_progress_start("gemm");
  bench_progress("round %d", 3);
  const char *line = next_from(screen);
  CONTAINS(line, "gemm, ");
  CONTAINS(line, " s: round 3");
  bench_progress_stop();
  CONTAINS(next_from(screen), "\033[K");
}

Test(progress, stays_out_of_a_pipe) {
  int ends[2];
  cr_assert_not(pipe2(ends, O_NONBLOCK));
  dup2(ends[1], STDERR_FILENO);
  bench_progress_start("gemm");
  usleep(1200000);
  bench_progress_stop();
  cr_assert_str_empty(next_from(ends[0]));
}
