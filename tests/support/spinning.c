#include "tests/support/spinning.h"

#include <stdatomic.h>

enum {
  SCARCE_CORES = 2, // The scheduler and one device's thread take them both.
  AMPLE_CORES = 4096
};

static atomic_uint cores; // 0 means the machine's.
static _Atomic uint64_t spins, alerts;

void spinning_force(bool is_wanted) {
  cores = is_wanted ? AMPLE_CORES : SCARCE_CORES;
  spins = alerts = 0;
}

uint64_t spinning_device_count(void) {
  return spins;
}

uint64_t spinning_alert_count(void) {
  return alerts;
}

// Declares the linker's two names for a function, and begins the definition of the wrapper.
#define WRAP(result, name, parameters)                                                             \
  result __real_##name parameters;                                                                 \
  result __wrap_##name parameters;                                                                 \
  result __wrap_##name parameters

// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker's names
WRAP(unsigned, uv_available_parallelism, (void)) {
  return cores ? cores : __real_uv_available_parallelism();
}

WRAP(void, yk_wakeup_spin, (void *wakeup, uint64_t deadline)) {
  atomic_fetch_add_explicit(&spins, 1, memory_order_relaxed); // So that it hides no race.
  __real_yk_wakeup_spin(wakeup, deadline);
}

WRAP(void, yk_dispatcher_alert, (void *dispatcher, uint64_t end)) {
  atomic_fetch_add_explicit(&alerts, 1, memory_order_relaxed);
  __real_yk_dispatcher_alert(dispatcher, end);
}
// NOLINTEND(clang-diagnostic-reserved-identifier)
