#include "devices/topology.h"

#include <errno.h>
#include <hwloc.h>
#include <hwloc/glibc-sched.h>
#include <string.h>

struct yk_topology {
  hwloc_topology_t machine;
  hwloc_cpuset_t allowed;
};

static bool load(yk_topology *topology, bool with_pci) {
  // Loading must not move this thread, nor have hwloc's plugins open the vendors' libraries.
  static const char *const unwanted[] = {"opencl", "cuda", "nvml", "rsmi", "levelzero", "gl"};
  hwloc_topology_t machine = topology->machine;
  hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  for (size_t i = 0; i < YK_COUNT(unwanted); i++)
    hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, unwanted[i]);
  if (with_pci)
    hwloc_topology_set_type_filter(machine, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
  return hwloc_topology_load(machine) == 0 && (topology->allowed = hwloc_bitmap_alloc()) &&
         hwloc_get_cpubind(machine, topology->allowed, HWLOC_CPUBIND_THREAD) == 0 &&
         hwloc_bitmap_and(topology->allowed, topology->allowed,
                          hwloc_topology_get_allowed_cpuset(machine)) == 0;
}

yoke_status yk_topology_create(bool with_pci, yk_topology **out_topology) {
  yk_topology *topology = calloc(1, sizeof *topology);
  if (!topology)
    return YK_OUT_OF_MEMORY();
  if (hwloc_topology_init(&topology->machine) != 0 || !load(topology, with_pci)) {
    yoke_status status =
        YK_FAIL(YOKE_ERROR_SYSTEM, "hwloc cannot read the machine's topology: %s", strerror(errno));
    yk_topology_destroy(topology);
    return status;
  }
  *out_topology = topology;
  return YOKE_OK;
}

void yk_topology_destroy(yk_topology *topology) {
  if (!topology)
    return;
  hwloc_bitmap_free(topology->allowed);
  if (topology->machine)
    hwloc_topology_destroy(topology->machine);
  free(topology);
}

size_t yk_topology_core_count(const yk_topology *topology) {
  int count = hwloc_bitmap_weight(topology->allowed);
  return count > 0 ? (size_t)count : 1;
}

size_t yk_topology_numa_count(const yk_topology *topology) {
  size_t count = 0;
  for (hwloc_obj_t node = NULL;
       (node = hwloc_get_next_obj_by_type(topology->machine, HWLOC_OBJ_NUMANODE, node));)
    count += hwloc_bitmap_intersects(node->cpuset, topology->allowed) != 0;
  return count;
}

yk_affinity yk_topology_place(const yk_topology *topology, yk_pci_address address) {
  hwloc_topology_t machine = topology->machine;
  hwloc_obj_t card = address.known ? hwloc_get_pcidev_by_busid(machine, address.domain, address.bus,
                                                               address.device, address.function)
                                   : NULL;
  hwloc_obj_t near =
      card ? hwloc_get_non_io_ancestor_obj(machine, card) : hwloc_get_root_obj(machine);
  yk_affinity affinity = {.numa_node = hwloc_bitmap_weight(near->nodeset) == 1
                                           ? hwloc_bitmap_first(near->nodeset)
                                           : -1};
  if (!hwloc_bitmap_isincluded(topology->allowed, near->cpuset)) {
    cpu_set_t allowed;
    hwloc_cpuset_to_glibc_sched_affinity(machine, topology->allowed, &allowed, sizeof allowed);
    hwloc_cpuset_to_glibc_sched_affinity(machine, near->cpuset, &affinity.cores, sizeof allowed);
    CPU_AND(&affinity.cores, &affinity.cores, &allowed);
  }
  return affinity;
}

void yk_affinity_enter(const yk_affinity *affinity) {
  if (CPU_COUNT(&affinity->cores))
    sched_setaffinity(0, sizeof affinity->cores, &affinity->cores);
}
