// With cores to spare, yoke's threads spin where they would otherwise sleep. A test that links this
// chooses which they do, whatever the machine, by changing the number of cores that yoke sees.
#ifndef YOKE_TESTS_SUPPORT_SPINNING_H
#define YOKE_TESTS_SUPPORT_SPINNING_H

#include <stdbool.h>
#include <stdint.h>

// For the runtimes that are created from now on. It zeroes the counts.
void spinning_force(bool is_wanted);

// How often a device's thread began to spin.
uint64_t spinning_device_count(void);

// How often a thread that waited for a run woke a device's thread ahead of the expected end.
uint64_t spinning_alert_count(void);

#endif
