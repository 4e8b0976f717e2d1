#include "tests/mpi/launch.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

enum {
  TIMED_OUT = 124
};

job launch(const char *format, ...) {
  static char *texts[2];
  char *words, *command;
  va_list arguments;
  va_start(arguments, format);
  cr_assert_geq(vasprintf(&words, format, arguments), 0);
  va_end(arguments);
  // Open MPI leaks, often by way of the C library, where no suppression can tell it from yoke.
  setenv("LSAN_OPTIONS", "detect_leaks=0", 1);
  // read_text takes no empty file.
  cr_assert_geq(
      asprintf(&command,
               "(echo; echo >&2; YOKE_CACHE=\"$TEST_TMPDIR/cache\" timeout -k 5 %d tools/ranks %s) "
               "</dev/null >'%s' 2>'%s'",
               is_long_run() ? 1500 : 120, words, scratch_path("out"), scratch_path("err")),
      0);
  int status = WEXITSTATUS(system(command));
  for (int i = 0; i < 2; i++) {
    free(texts[i]);
    texts[i] = read_text(scratch_path(i ? "err" : "out"));
  }
  cr_assert_neq(status, TIMED_OUT, "%s hung after:\n%s", words, texts[1]);
  free(words);
  free(command);
  return (job){status, texts[0], texts[1]};
}
