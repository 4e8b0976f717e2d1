// What the Criterion suites on the public API share.
#ifndef YOKE_TESTS_SUPPORT_SUPPORT_H
#define YOKE_TESTS_SUPPORT_SUPPORT_H

#include "tests/support/seed.h"

#include <criterion/criterion.h>
#include <stdbool.h>
#include <string.h>
#include <yoke.h>

#define OK(call) cr_assert_eq(call, YOKE_OK, "%s: %s", #call, yoke_last_error())

// The call gives this status, and a message that contains `text`.
#define FAILS(call, status, text)                                                                  \
  do {                                                                                             \
    yoke_status given = (call);                                                                    \
    cr_assert_eq(given, status, "%s gave %d: %s", #call, given, yoke_last_error());                \
    SAYS(text);                                                                                    \
  } while (0)

#define SAYS(text) CONTAINS(yoke_last_error(), text)
#define CONTAINS(whole, text) cr_assert(strstr(whole, text), "'%s' is not in: %s", text, whole)

// Whether YOKE_TEST_LONG asks for the long sweeps.
bool is_long_run(void);

// Loading Mesa's drivers takes as long as most cases. Before a case's first OpenCL call, this has
// the loader find PoCL alone if the devices are all PoCL's, unless the environment has chosen
// drivers.
void load_drivers_for(const char *devices);

// A path in a folder of this case's own. It lasts until the next call but three.
const char *scratch_path(const char *name);

// For the caller to free.
char *read_text(const char *path);
void write_text(const char *path, const char *text);

// The seconds that a profile's summary gives for `cause` in the paragraph under `heading`, or 0.
double summary_seconds(const char *summary, const char *heading, const char *cause);

#endif
