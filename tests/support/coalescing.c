#include "tests/support/coalescing.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

// Their order is relaxed, so that they hide no race.
static atomic_bool is_allowed, is_forced;
static _Atomic uint64_t joined;

void coalescing_allow(void) {
  atomic_store_explicit(&is_allowed, true, memory_order_relaxed);
}

void coalescing_force(void) {
  atomic_store_explicit(&is_forced, true, memory_order_relaxed);
}

uint64_t coalescing_take_count(void) {
  return atomic_exchange_explicit(&joined, 0, memory_order_relaxed);
}

// Declares the linker's two names for a function, and begins the definition of the wrapper.
#define WRAP(result, name, parameters)                                                             \
  result __real_##name parameters;                                                                 \
  result __wrap_##name parameters;                                                                 \
  result __wrap_##name parameters

// NOLINTBEGIN(clang-diagnostic-reserved-identifier): the linker's names
WRAP(double, yk_cost_of_launch, (void *costs, size_t device)) {
  return atomic_load_explicit(&is_allowed, memory_order_relaxed)
             ? 4e-6
             : __real_yk_cost_of_launch(costs, device);
}

WRAP(bool, yk_burst_is_held_back, (const void *engine, size_t device)) {
  return atomic_load_explicit(&is_forced, memory_order_relaxed) ||
         __real_yk_burst_is_held_back(engine, device);
}

WRAP(bool, yk_job_join, (void *job, const void *given)) {
  bool has_joined = __real_yk_job_join(job, given);
  atomic_fetch_add_explicit(&joined, has_joined, memory_order_relaxed);
  return has_joined;
}
// NOLINTEND(clang-diagnostic-reserved-identifier)
