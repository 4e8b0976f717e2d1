#include "scheduler/plan/residency.h"

#include "base/tuning.h"

#include <math.h>

bool yk_residency_pays(const yk_dependencies *dependencies, const yk_link *uploads,
                       size_t device_count, double seconds) {
  double input_bytes = 0, read_bytes = 0, held_bytes = 0, held_by[YOKE_MAX_DEVICES] = {0};
  uint64_t discrete = 0;
  double seconds_per_byte = 0, most_held = 0;
  for (size_t i = 0; i < device_count; i++) {
    discrete |= (uint64_t)(uploads[i].seconds_per_byte > 0) << i;
    seconds_per_byte = fmax(seconds_per_byte, uploads[i].seconds_per_byte);
  }
  YK_EACH (value, dependencies->values) {
    input_bytes += value->size;
    held_bytes += value->holders & discrete ? value->size : 0;
    for (uint64_t left = value->holders & discrete; left; left &= left - 1)
      most_held = fmax(most_held, held_by[__builtin_ctzll(left)] += value->size);
  }
  YK_EACH (input, dependencies->inputs)
    read_bytes +=
        fmax(dependencies->values.items[*input].size, dependencies->values.items[*input].bytes);
  bool is_spread = held_bytes >= YK_NEARLY_ALL * input_bytes && most_held < held_bytes;
  return read_bytes <= YK_RESIDENT_PASSES * input_bytes &&
         input_bytes * seconds_per_byte >=
             (is_spread ? YK_LEAST_LINK_SHARE_ONCE_SPREAD : YK_LEAST_LINK_SHARE) *
                 (seconds - YK_DOUBTFUL_SECONDS);
}

bool yk_residency_needs_several(const yk_dependencies *dependencies,
                                const yk_planner_device *devices, size_t device_count) {
  double input_bytes = 0, most = 0;
  YK_EACH (value, dependencies->values)
    input_bytes += value->size;
  for (size_t i = 0; i < device_count; i++)
    most = isfinite(devices[i].capacity) ? fmax(most, devices[i].capacity) : most;
  return most > 0 && input_bytes > most;
}
