#include "scheduler/graph/geometry.h"

#include "base/tuning.h"
#include "compiler/piece.h"

#include <math.h>

enum {
  WARP = 32,
};

const size_t *yk_geometry_fixed_local(const yk_instance *instance, const yk_node *node) {
  const size_t *required = instance->function->required;
  if (instance->variant->local[0])
    return instance->variant->local;
  return node->range.local[0] && !(node->has_chosen_local && required[0]) ? node->range.local
                                                                          : required;
}

// The largest divisor up to `limit`, preferring whole warps.
static size_t best_divisor(size_t size, size_t limit) {
  for (size_t divisor = YK_MIN(size, limit) / WARP * WARP; divisor; divisor -= WARP)
    if (size % divisor == 0)
      return divisor;
  size_t divisor = YK_MAX(YK_MIN(size, limit), 1);
  while (size % divisor)
    divisor--;
  return divisor;
}

// The groups are kept small enough for every compute unit to get one.
static size_t room_in_group(const size_t global[3], double compute_units, bool has_gpu) {
  double share = (double)global[0] * (double)global[1] * (double)global[2] / fmax(compute_units, 1);
  return (size_t)fmin(fmax(share, has_gpu ? 2 * WARP : 1), YK_PREFERRED_GROUP);
}

static void fill_group(const size_t global[3], size_t room, const size_t limits[3],
                       size_t out_local[3]) {
  for (size_t i = 0; i < 3; i++) {
    out_local[i] = best_divisor(global[i], YK_MIN(room, limits[i]));
    room /= out_local[i];
  }
}

static const yk_device *device_of(const yk_node *node, size_t device) {
  return node->kernel->machine->contexts[device]->device;
}

// Drivers choose slowly, and at every launch.
static const size_t *choose_local(yk_instance *instance, const yk_device *device,
                                  const size_t global[3]) {
  if (memcmp(instance->chosen_global, global, sizeof instance->chosen_global) != 0) {
    size_t room =
        room_in_group(global, device->compute_units, !(device->capabilities & YOKE_DEVICE_CPU));
    memcpy(instance->chosen_global, global, sizeof instance->chosen_global);
    fill_group(global, YK_MIN(room, instance->function->reported_group_size),
               device->work_item_sizes, instance->chosen_local);
  }
  return instance->chosen_local;
}

void yk_geometry_common_local(const yk_node *node, uint64_t devices, size_t longest,
                              size_t out_local[3]) {
  const size_t *global = node->range.global;
  size_t limits[] = {SIZE_MAX, SIZE_MAX, SIZE_MAX}, most = SIZE_MAX;
  limits[yk_split_dimension(node)] =
      YK_MIN(YK_MAX(global[yk_split_dimension(node)] / YK_LEAST_CUTS, 1), longest);
  double compute_units = 0;
  bool has_gpu = false;
  for (; devices; devices &= devices - 1) {
    size_t index = (size_t)__builtin_ctzll(devices);
    const yk_device *device = device_of(node, index);
    compute_units += device->compute_units;
    has_gpu |= !(device->capabilities & YOKE_DEVICE_CPU);
    most = YK_MIN(most, node->kernel->instances[index].function->reported_group_size);
    for (size_t i = 0; i < 3; i++)
      limits[i] = YK_MIN(limits[i], device->work_item_sizes[i]);
  }
  fill_group(global, YK_MIN(room_in_group(global, compute_units, has_gpu), most), limits,
             out_local);
}

size_t yk_geometry_group_indices(const yk_node *node, size_t device) {
  const yk_instance *instance = &node->kernel->instances[device];
  uint32_t dimension = yk_split_dimension(node);
  return yk_geometry_fixed_local(instance, node)[dimension] *
         YK_MAX(instance->variant->block[dimension], 1);
}

static size_t divide_up(size_t size, size_t unit) {
  return (size + unit - 1) / unit;
}

// Adds groups in the first two dimensions, up to a whole number of rounds. Many rounds of groups
// even out by themselves.
static void fill_units(yk_geometry *geometry, size_t units) {
  size_t x = geometry->global[0] / geometry->local[0], y = geometry->global[1] / geometry->local[1];
  size_t z = geometry->global[2] / geometry->local[2];
  size_t wanted = divide_up(x * y * z, units) * units, best_x = x, best_y = y;
  if (wanted > YK_MOST_FILLED_ROUNDS * units)
    return;
  for (size_t wider = x; wider * y * z <= wanted && wider <= YK_MOST_FILLED_GROWTH * x; wider++) {
    size_t higher =
        geometry->dimensions > 1 ? YK_MIN(wanted / (wider * z), YK_MOST_FILLED_GROWTH * y) : y;
    if (wider * higher > best_x * best_y) {
      best_x = wider;
      best_y = higher;
    }
  }
  geometry->global[0] = best_x * geometry->local[0];
  geometry->global[1] = best_y * geometry->local[1];
}

yk_geometry yk_geometry_of(const yk_node *node, size_t device) {
  yk_instance *instance = &node->kernel->instances[device];
  const yoke_range *range = &node->range;
  const size_t *block = instance->variant->block, *local = yk_geometry_fixed_local(instance, node);
  yk_geometry geometry = {.dimensions = range->dimensions};
  for (size_t i = 0; i < 3; i++)
    geometry.global[i] = block[i] ? divide_up(range->global[i], block[i]) : range->global[i];
  if (!local[0] && !instance->function->callback)
    local = choose_local(instance, device_of(node, device), geometry.global);
  for (cl_uint i = 0; i < 3; i++) {
    geometry.local[i] = local[i];
    geometry.offset[i] = range->offset[i];
    if (block[i] && local[i])
      geometry.global[i] = divide_up(geometry.global[i], local[i]) * local[i];
    if (local[i] > 1)
      geometry.dimensions = YK_MAX(geometry.dimensions, i + 1);
  }
  if (instance->variant->fills_units && local[0] && local[1] && local[2])
    fill_units(&geometry, YK_MAX(device_of(node, device)->compute_units, 1));
  return geometry;
}

yk_geometry yk_geometry_to_enqueue(const yk_node *node, size_t device) {
  yk_geometry geometry = yk_geometry_of(node, device);
  if (node->kernel->is_for_pieces) {
    size_t group = yk_geometry_group_indices(node, device);
    yk_piece_locate(&geometry, yk_split_dimension(node), node->first_index / group,
                    divide_up(node->all_indices, group));
  }
  return geometry;
}
