#include "base/tuning.h"
#include "scheduler/memory/memory.h"

typedef struct survey {
  yk_locality *locality;
  const yk_machine *machine;
  yk_costs *costs;
  size_t pieces, bytes_left;
} survey;

static double leg_seconds(const survey *self, size_t device, yk_queue_kind queue, double bytes) {
  yk_transfer_cost cost = yk_cost_of_transfer(self->costs, device, queue);
  return cost.latency + cost.seconds_per_byte * bytes;
}

// The last piece that counts stands for the rest.
static bool add_piece(void *context, yoke_region piece, yk_marks *marks) {
  survey *self = context;
  bool goes_on = ++self->pieces < YK_MOST_PIECES;
  double bytes = (double)(goes_on ? yk_region_bytes(piece) : self->bytes_left);
  self->bytes_left -= yk_region_bytes(piece);
  uint64_t holders = 0;
  bool is_on_host = !marks->count;
  YK_EACH (mark, *marks) {
    is_on_host |= yk_mark_device(mark) == YK_ON_HOST;
    holders |= yk_mark_device(mark) == YK_ON_HOST ? 0 : UINT64_C(1) << yk_mark_device(mark);
  }
  double down = is_on_host
                    ? 0
                    : leg_seconds(self, (size_t)__builtin_ctzll(holders), YK_QUEUE_DOWNLOAD, bytes);
  for (size_t i = 0; i < self->machine->count; i++) {
    if (holders >> i & 1)
      continue;
    bool needs_copy = !self->machine->contexts[i]->shares_memory;
    self->locality->stale_bytes[i] += needs_copy ? bytes : 0;
    self->locality->seconds[i] +=
        down + (needs_copy ? leg_seconds(self, i, YK_QUEUE_UPLOAD, bytes) : 0);
  }
  return goes_on;
}

void yk_locality_add(yk_locality *locality, yk_data *data, yoke_region region, yk_costs *costs,
                     const yk_access_class *class, void *context) {
  const yk_machine *machine = data->memory->machine;
  survey self = {locality, machine, costs, 0, yk_region_bytes(region)};
  yk_region_map_visit(&data->scoreboard, region, add_piece, &self);
  for (int device = YK_ON_HOST; class && device < (int)machine->count; device++)
    if (device == YK_ON_HOST || data->sets[device].copied_bytes)
      yk_accesses_follow(&data->accesses, device, region, class, context);
}
