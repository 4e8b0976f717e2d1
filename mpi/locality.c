#include "mpi/locality.h"

#include "base/array.h"

#include <hwloc.h>
#include <hwloc/glibc-sched.h>

// NULL if it cannot be read. It does not move this thread, or open the vendors' libraries.
static hwloc_topology_t load_machine(void) {
  hwloc_topology_t machine;
  if (hwloc_topology_init(&machine) != 0)
    return NULL;
  for (const char *const *name =
           (const char *const[]){"opencl", "cuda", "nvml", "rsmi", "levelzero", "gl", NULL};
       *name; name++)
    hwloc_topology_set_components(machine, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, *name);
  hwloc_topology_set_type_filter(machine, HWLOC_OBJ_PCI_DEVICE, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING);
  if (hwloc_topology_load(machine) == 0)
    return machine;
  hwloc_topology_destroy(machine);
  return NULL;
}

static bool is_near(hwloc_topology_t machine, const char *address, const cpu_set_t *cores) {
  hwloc_obj_t card = machine ? hwloc_get_pcidev_by_busidstring(machine, address) : NULL;
  if (!card)
    return false;
  cpu_set_t near;
  hwloc_cpuset_to_glibc_sched_affinity(
      machine, hwloc_get_non_io_ancestor_obj(machine, card)->cpuset, &near, sizeof near);
  CPU_AND(&near, &near, cores);
  return CPU_COUNT(&near) > 0;
}

// A card with no address is known by its name, and by how many of that name come before it.
static yk_key identify(const yoke_device_info *const *devices, size_t index) {
  const yoke_device_info *own = devices[index];
  size_t same_names = 0;
  for (size_t i = 0; i < index && !*own->pci_address; i++)
    same_names += strcmp(devices[i]->name, own->name) == 0;
  return yk_key_add_text(yk_key_of(&same_names, sizeof same_names),
                         *own->pci_address ? own->pci_address : own->name);
}

void yk_rank_view_describe(const cpu_set_t *cores, const yoke_device_info *const *devices,
                           size_t count, yk_rank_view *out_view) {
  *out_view = (yk_rank_view){.cores = *cores, .device_count = count};
  hwloc_topology_t machine = NULL;
  for (size_t i = 0; i < count; i++) {
    if (devices[i]->capabilities & YOKE_DEVICE_CPU)
      continue;
    if (!machine && *devices[i]->pci_address)
      machine = load_machine();
    out_view->devices[i].card = identify(devices, i);
    out_view->devices[i].is_card = true;
    out_view->devices[i].is_near = is_near(machine, devices[i]->pci_address, cores);
  }
  if (machine)
    hwloc_topology_destroy(machine);
}

typedef struct assignment {
  const yk_rank_view *views;
  size_t ranks;
  uint64_t *taken;
} assignment;

// A selector may name a card twice.
static uint64_t devices_on(const yk_rank_view *view, yk_key card) {
  uint64_t devices = 0;
  for (size_t i = 0; i < view->device_count; i++)
    if (view->devices[i].is_card && memcmp(&view->devices[i].card, &card, sizeof card) == 0)
      devices |= UINT64_C(1) << i;
  return devices;
}

static size_t count_holders(const assignment *self, yk_key card) {
  size_t holders = 0;
  for (size_t rank = 0; rank < self->ranks; rank++)
    holders += self->taken[rank] && self->taken[rank] & devices_on(&self->views[rank], card);
  return holders;
}

// The first card that has just that many holders, if there is one.
static void take(assignment *self, size_t rank, size_t holders, bool must_be_near) {
  const yk_rank_view *own = &self->views[rank];
  for (size_t i = 0; i < own->device_count; i++)
    if (own->devices[i].is_card && (own->devices[i].is_near || !must_be_near) &&
        count_holders(self, own->devices[i].card) == holders) {
      self->taken[rank] |= devices_on(own, own->devices[i].card);
      return;
    }
}

static size_t count_cards(const assignment *self, size_t rank) {
  return (size_t)__builtin_popcountll(self->taken[rank]);
}

// Each rank that has `cards` takes one more. None takes a far card that is near another of them.
static void assign_round(assignment *self, size_t cards, size_t holders) {
  for (int must_be_near = 1; must_be_near >= 0; must_be_near--)
    for (size_t rank = 0; rank < self->ranks; rank++)
      if (count_cards(self, rank) == cards)
        take(self, rank, holders, must_be_near);
}

void yk_assign_cards(const yk_rank_view *views, size_t ranks, uint64_t *out_taken) {
  assignment self = {views, ranks, memset(out_taken, 0, ranks * sizeof *out_taken)};
  for (size_t cards = 0; cards < YOKE_MAX_DEVICES; cards++)
    assign_round(&self, cards, 0);
  for (size_t holders = 1; holders < ranks; holders++)
    assign_round(&self, 0, holders);
}

uint32_t yk_assign_cores(const yk_rank_view *views, size_t ranks, size_t rank) {
  double share = 1e-6; // For the rounding errors of the sum.
  for (int core = 0; core < CPU_SETSIZE; core++) {
    if (!CPU_ISSET(core, &views[rank].cores))
      continue;
    size_t users = 1;
    for (size_t other = 0; other < ranks; other++)
      users += other != rank && CPU_ISSET(core, &views[other].cores);
    share += 1 / (double)users;
  }
  return YK_MAX((uint32_t)share, 1);
}
