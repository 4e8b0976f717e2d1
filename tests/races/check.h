// The assertions of the programs here, which cannot use Criterion's.
#ifndef TESTS_RACES_CHECK_H
#define TESTS_RACES_CHECK_H

#include <stdio.h>
#include <stdlib.h>
#include <yoke.h>

// Ends the process unless the condition holds.
#define CHECK(condition) ((condition) ? (void)0 : fail_check(__FILE__, __LINE__, #condition))
#define OK(call) CHECK((call) == YOKE_OK)

_Noreturn static inline void fail_check(const char *file, int line, const char *condition) {
  fprintf(stderr, "%s:%d: not true: %s\nthe latest error: %s\n", file, line, condition,
          yoke_last_error());
  abort();
}

#endif
