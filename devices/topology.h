// Where devices sit in the machine, by hwloc, and within the cores that the calling thread may use.
#pragma once

#include "devices/device.h"

#include <sched.h>

typedef struct yk_topology yk_topology;

// Reading the PCI tree is slow, so it is left out unless a device has an address in it.
yoke_status yk_topology_create(bool with_pci, yk_topology **out_topology);
void yk_topology_destroy(yk_topology *topology);

// Hardware threads, which is what CPU drivers count as compute units.
size_t yk_topology_core_count(const yk_topology *topology);
size_t yk_topology_numa_count(const yk_topology *topology);

typedef struct yk_affinity {
  int numa_node;   // -1 unless exactly one is near.
  cpu_set_t cores; // Near the device. Empty if that says nothing, or the process has none of them.
} yk_affinity;

yk_affinity yk_topology_place(const yk_topology *topology, yk_pci_address address);

// Moves the calling thread there. Memory that it then touches first is near the device too.
void yk_affinity_enter(const yk_affinity *affinity);
