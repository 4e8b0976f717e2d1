// yoke coalesces only short launches that it holds back. The test driver's take about as long as
// the longest of those, and longer on a busy machine. A test that links this can have them
// coalesced anyway, and count them. Its devices also need modelled clocks.
#ifndef YOKE_TESTS_SUPPORT_COALESCING_H
#define YOKE_TESTS_SUPPORT_COALESCING_H

#include <stdint.h>

// Nothing is coalesced while the device has fallen far behind, so a test waits for it after one to
// two times this many launches.
#define COALESCING_BURST 64

// From now on yoke is told that a launch costs what a real driver's does. With no cores to spare,
// it then holds back the launches of a long burst.
void coalescing_allow(void);

// From now on it holds launches back whatever their pace, which a sanitizer makes slow.
void coalescing_force(void);

// How many launches have been coalesced since the last call.
uint64_t coalescing_take_count(void);

#endif
