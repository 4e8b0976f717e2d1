// Which of a host's devices each of its ranks takes. Nothing here calls MPI or a driver.
#pragma once

#include "base/table.h"

#include <sched.h>
#include <yoke.h>

// What one rank sees. A batch system may show each rank other cards.
typedef struct yk_rank_view {
  cpu_set_t cores;
  size_t device_count;
  struct {
    yk_key card; // The same on every rank. It means nothing for a CPU.
    bool is_card, is_near;
  } devices[YOKE_MAX_DEVICES];
} yk_rank_view;

// For a rank that is bound to `cores`. If hwloc cannot place a card, it is not near.
void yk_rank_view_describe(const cpu_set_t *cores, const yoke_device_info *const *devices,
                           size_t count, yk_rank_view *out_view);

// Gives each rank a bit for each of its devices that it takes. The ranks take cards in turn, near
// ones first. One that is left without shares the card that has the fewest ranks.
void yk_assign_cards(const yk_rank_view *views, size_t ranks, uint64_t *out_taken);

// Each core is divided among the ranks that may use it. A rank gets at least one.
uint32_t yk_assign_cores(const yk_rank_view *views, size_t ranks, size_t rank);
