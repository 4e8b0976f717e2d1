// What one fault must lead to, for each OpenCL call and each kind of command.
#ifndef TESTS_FAULTS_VERDICTS_H
#define TESTS_FAULTS_VERDICTS_H

#include "tests/faults/scenario.h"

typedef enum verdict {
  UNHARMED,   // Right bytes, and every device is still in use.
  SKIPPED,    // Right bytes. A device was not opened, and yoke_runtime_skipped gives the error.
  NO_RUNTIME, // yoke_runtime_create fails, since the selector names what could not be had.
  DROPPED,    // Right bytes. One device is marked as lost.
  DATA_LOST,  // One device is marked as lost, and the first error says so. No byte is wrong.
  SUSPECTED,  // A GPU is lost, and a kernel that it was running is not risked on the CPUs left.
  UNEXPECTED, // Anything else, such as a run that is refused although two devices are sound.
  VERDICTS
} verdict;

extern const char *const verdict_names[VERDICTS];

// Whether the table has a row for it.
bool verdict_is_stated(driver_moment moment);

// Fails the test unless the table allows what came of a play on three devices, in which the fault
// struck once.
verdict verdict_check(const scenario *played, driver_fault fault, const outcome *result);

#endif
