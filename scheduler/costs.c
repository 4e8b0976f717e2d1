#include "scheduler/costs.h"

#include <math.h>

// Until measured.
#define LAUNCH_SECONDS 4e-6
#define LINK_SECONDS 10e-6
#define LINK_SECONDS_PER_BYTE 1e-10

double yk_cost_lanes(const yk_device *device) {
  double each = device->capabilities & YOKE_DEVICE_CPU ? YK_MAX(device->vector_floats, 1) : 64;
  return YK_MAX(device->compute_units, 1) * each;
}

// Only the ratios between devices matter for long.
static double nominal_speed(const yk_station *station) {
  const yk_device *device = station->context->device;
  return yk_cost_lanes(device) * fmax(device->megahertz, 1000) * 1e6;
}

// From another device's samples if there are any, and otherwise from the data sheet.
static double guess(const yk_kernel *kernel, size_t device, double work) {
  const yk_scheduler *scheduler = kernel->scheduler;
  double operations = INFINITY;
  for (size_t i = 0; i < scheduler->station_count; i++) {
    const yk_curve *curve = &kernel->instances[i].curve;
    if (curve->sample_count > 1)
      operations =
          fmin(operations, yk_curve_seconds(curve, work) * nominal_speed(&scheduler->stations[i]));
  }
  return (isinf(operations) ? work : operations) / nominal_speed(&scheduler->stations[device]);
}

double yk_cost_of_kernel(const yk_kernel *kernel, size_t device, double work) {
  kernel = yk_kernel_whole(kernel);
  const yk_curve *curve = &kernel->instances[device].curve;
  if (curve->sample_count > 1)
    return yk_curve_seconds(curve, work);
  // The first launch may have included a compile, so it alone never rules a device out.
  double guessed = guess(kernel, device, work);
  return curve->sample_count ? fmin(guessed, yk_curve_seconds(curve, work)) : guessed;
}

const yk_estimate *yk_cost_estimate(yk_kernel *kernel, size_t device, double work) {
  yk_instance *instance = &yk_kernel_whole(kernel)->instances[device];
  if (instance->estimate.work != work)
    instance->estimate = (yk_estimate){work, yk_cost_of_kernel(kernel, device, work),
                                       yk_curve_is_settled(&instance->curve, work)};
  return &instance->estimate;
}

double yk_cost_of_launch(const yk_station *station) {
  const yk_curve *curve = &station->links[YK_LANE_COMPUTE];
  return curve->sample_count > 1 ? curve->points[0].seconds : LAUNCH_SECONDS;
}

yk_link yk_cost_of_link(const yk_station *station, yk_lane lane) {
  const yk_curve *curve = &station->links[lane];
  yk_link link = {LINK_SECONDS, LINK_SECONDS_PER_BYTE};
  if (curve->sample_count < 2)
    return link;
  // Small copies show the latency, and large ones the rate.
  const yk_point *small = curve->points, *large = small + curve->point_count - 1;
  if (small->size <= 64 * 1024)
    link.latency = small->seconds;
  if (large->size > 64 * 1024)
    link.seconds_per_byte = fmax(large->seconds - link.latency, large->seconds / 2) / large->size;
  return link;
}

void yk_cost_learn_kernel(yk_kernel *kernel, size_t device, double work, double seconds) {
  yk_instance *instance = &yk_kernel_whole(kernel)->instances[device];
  uv_mutex_lock(&kernel->scheduler->costs_mutex);
  yk_curve_add(&instance->curve, work, seconds);
  uv_mutex_unlock(&kernel->scheduler->costs_mutex);
  instance->estimate.work = 0;
}

void yk_cost_learn_lane(yk_scheduler *scheduler, size_t device, yk_lane lane, double size,
                        double seconds) {
  uv_mutex_lock(&scheduler->costs_mutex);
  yk_curve_add(&scheduler->stations[device].links[lane], size, seconds);
  uv_mutex_unlock(&scheduler->costs_mutex);
}

static yk_key lane_key(const yk_station *station, unsigned lane) {
  const yk_device *device = station->context->device;
  unsigned facts[] = {lane, device->compute_units, device->pci.domain, device->pci.bus};
  return yk_key_add(device->build_identity, facts, sizeof facts);
}

void yk_costs_load(yk_scheduler *scheduler) {
  for (size_t i = 0; i < scheduler->station_count; i++)
    for (unsigned lane = 0; lane < YK_LANE_COUNT; lane++)
      yk_curve_load(&scheduler->stations[i].links[lane], scheduler->options.cache_path,
                    lane_key(&scheduler->stations[i], lane));
}

void yk_costs_store(const yk_scheduler *scheduler) {
  for (size_t i = 0; i < scheduler->station_count; i++)
    for (unsigned lane = 0; lane < YK_LANE_COUNT; lane++)
      yk_curve_store(&scheduler->stations[i].links[lane], scheduler->options.cache_path,
                     lane_key(&scheduler->stations[i], lane));
}
