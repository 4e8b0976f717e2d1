// Where the seeded tests start.
#ifndef YOKE_TESTS_SUPPORT_SEED_H
#define YOKE_TESTS_SUPPORT_SEED_H

#include <stdint.h>
#include <stdlib.h>

// What a test adds to its own seeds: 0, unless YOKE_TEST_SEED asks for fresh ones. Consecutive
// values give ranges that lie far apart. It is below 2^31, so the sums fit an `unsigned`.
static inline uint32_t seed_offset(void) {
  const char *text = getenv("YOKE_TEST_SEED");
  return text ? (uint32_t)(strtoull(text, NULL, 10) * 2654435761U) & INT32_MAX : 0;
}

#endif
