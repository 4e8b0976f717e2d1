// Turns a selector such as "gpu,portable/2" into devices. yoke.h has the grammar.
#pragma once

#include "devices/discovery.h"
#include "devices/topology.h"

// Appends an entry to `chosen` for each context to open. A device that several terms match goes to
// the first of them.
yoke_status yk_select(const char *selector, const yk_devices *found, const yk_topology *topology,
                      yk_devices *chosen, yk_skipped *skipped);
