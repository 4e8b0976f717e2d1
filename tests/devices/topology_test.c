#include "devices/topology.h"
#include "tests/support/support.h"

// Two NUMA nodes of one core each, with a card beside the second.
static void describe_machine(void) {
#define SETS(cpus, nodes)                                                                          \
  " cpuset='" cpus "' complete_cpuset='" cpus "' nodeset='" nodes "' complete_nodeset='" nodes "'"
#define PACKAGE(index, bit, more)                                                                  \
  "<object type='Package' os_index='" index                                                        \
  "'" SETS(bit, bit) ">"                                                                           \
                     "<object type='NUMANode' os_index='" index                                    \
                     "'" SETS(bit, bit) "/>"                                                       \
                                        "<object type='PU' os_index='" index                       \
                                        "'" SETS(bit, bit) "/>" more "</object>"
  // clang-format off
  char text[] = "<topology version='2.0'>"
      "<object type='Machine' os_index='0' allowed_cpuset='0x3' allowed_nodeset='0x3'" SETS("0x3", "0x3") ">"
      PACKAGE("0", "0x1", "")
      PACKAGE("1", "0x2", "<object type='PCIDev' pci_busid='0000:81:00.0' pci_type='0302 [10de:2330] [10de:16c1] a1'/>")
      "</object></topology>";
  // clang-format on
  for (char *quote; (quote = strchr(text, '\''));)
    *quote = '"';
  write_text(scratch_path("machine.xml"), text);
  setenv("HWLOC_XMLFILE", scratch_path("machine.xml"), 1);
  setenv("HWLOC_THISSYSTEM", "1", 1);
}

static yk_affinity place_card(const int *cores, size_t core_count) {
  cpu_set_t allowed;
  CPU_ZERO(&allowed);
  for (size_t i = 0; i < core_count; i++)
    CPU_SET(cores[i], &allowed);
  cpu_set_t granted;
  if (sched_setaffinity(0, sizeof allowed, &allowed) != 0 ||
      sched_getaffinity(0, sizeof granted, &granted) != 0 || !CPU_EQUAL(&allowed, &granted))
    cr_skip_test("this process may not use cores 0 and 1");
  describe_machine();
  yk_topology *topology = NULL;
  OK(yk_topology_create(true, &topology));
  cr_assert_eq(yk_topology_place(topology, (yk_pci_address){0}).numa_node, -1);
  yk_affinity placement = yk_topology_place(topology, (yk_pci_address){.known = true, .bus = 0x81});
  yk_topology_destroy(topology);
  return placement;
}

Test(topology, a_thread_goes_to_the_cores_near_its_card) {
  yk_affinity placement = place_card((int[]){0, 1}, 2);
  cr_assert_eq(placement.numa_node, 1);
  yk_affinity_enter(&placement);
  cr_assert_eq(sched_getcpu(), 1);
  cr_assert_eq(CPU_COUNT(&placement.cores), 1);
}

Test(topology, but_never_outside_the_cores_that_it_was_given) {
  yk_affinity placement = place_card((int[]){0}, 1);
  yk_affinity_enter(&placement);
  cr_assert(placement.numa_node == 1 && sched_getcpu() == 0);
}
