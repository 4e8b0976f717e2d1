#include "scheduler/cost/costs.h"

#include "base/tuning.h"
#include "scheduler/cost/model.h"

#include <math.h>
#include <stdlib.h>

struct yk_costs {
  const yk_machine *machine;
  const char *cache_folder;
  // What the queues' models come to. Each operation asks, so reading them takes no lock.
  struct {
    _Atomic double latency, seconds_per_byte;
  } sums[YOKE_MAX_DEVICES][YK_QUEUE_COUNT];
  uv_mutex_t mutex;                  // Guards these models and the kernels'.
  yk_model queues[][YK_QUEUE_COUNT]; // By device, and by bytes.
};

struct yk_kernel_costs {
  yk_costs *costs;
  struct {
    yk_model model; // By work.
    yk_key key;
    bool has_key;
    yk_estimate estimate; // The last one that the loop asked for, or of work 0.
  } devices[];
};

static yk_key queue_key(const yk_costs *costs, size_t index, unsigned queue) {
  const yk_device *device = costs->machine->contexts[index]->device;
  unsigned facts[] = {queue, device->compute_units, device->pci.domain, device->pci.bus};
  return yk_key_add(device->build_identity, facts, sizeof facts);
}

// Small copies show the latency, and large ones the rate.
static void sum_up(yk_costs *costs, size_t device, unsigned queue) {
  const yk_model *model = &costs->queues[device][queue];
  yk_transfer_cost cost = {queue == YK_QUEUE_COMPUTE ? YK_GUESSED_LAUNCH_SECONDS
                                                     : YK_GUESSED_TRANSFER_SECONDS,
                           YK_GUESSED_SECONDS_PER_BYTE};
  if (model->sample_count > 1) {
    const yk_point *small = model->points, *large = small + model->point_count - 1;
    if (small->size <= YK_LATENCY_BOUND_BYTES)
      cost.latency = small->seconds;
    if (large->size > YK_LATENCY_BOUND_BYTES)
      cost.seconds_per_byte = fmax(large->seconds - cost.latency, large->seconds / 2) / large->size;
  }
  costs->sums[device][queue].latency = cost.latency;
  costs->sums[device][queue].seconds_per_byte = cost.seconds_per_byte;
}

yk_costs *yk_costs_create(const yk_machine *machine, const char *cache_folder) {
  yk_costs *costs = calloc(1, sizeof *costs + machine->count * sizeof *costs->queues);
  if (!costs)
    return NULL;
  *costs = (yk_costs){.machine = machine, .cache_folder = cache_folder};
  uv_mutex_init(&costs->mutex);
  for (size_t i = 0; i < machine->count; i++)
    for (unsigned queue = 0; queue < YK_QUEUE_COUNT; queue++) {
      yk_model_load(&costs->queues[i][queue], cache_folder, queue_key(costs, i, queue));
      sum_up(costs, i, queue);
    }
  return costs;
}

void yk_costs_destroy(yk_costs *costs) {
  if (!costs)
    return;
  for (size_t i = 0; i < costs->machine->count; i++)
    for (unsigned queue = 0; queue < YK_QUEUE_COUNT; queue++)
      yk_model_store(&costs->queues[i][queue], costs->cache_folder, queue_key(costs, i, queue));
  uv_mutex_destroy(&costs->mutex);
  free(costs);
}

double yk_cost_width(const yk_device *device) {
  double each = device->capabilities & YOKE_DEVICE_CPU ? YK_MAX(device->vector_floats, 1) : 64;
  return YK_MAX(device->compute_units, 1) * each;
}

double yk_cost_of_launch(yk_costs *costs, size_t device) {
  return costs->sums[device][YK_QUEUE_COMPUTE].latency;
}

double yk_cost_of_launch_after(yk_costs *costs, size_t device, size_t last) {
  double own = yk_cost_of_launch(costs, device);
  return costs->queues[device][YK_QUEUE_COMPUTE].sample_count > 1
             ? own
             : fmax(own, yk_cost_of_launch(costs, last));
}

yk_transfer_cost yk_cost_of_transfer(yk_costs *costs, size_t device, yk_queue_kind queue) {
  return (yk_transfer_cost){costs->sums[device][queue].latency,
                            costs->sums[device][queue].seconds_per_byte};
}

static void learn(yk_costs *costs, yk_model *model, double size, double seconds) {
  uv_mutex_lock(&costs->mutex);
  yk_model_add(model, size, seconds);
  uv_mutex_unlock(&costs->mutex);
}

void yk_cost_learn_queue(yk_costs *costs, size_t device, yk_queue_kind queue, double size,
                         double seconds) {
  learn(costs, &costs->queues[device][queue], size, seconds);
  sum_up(costs, device, queue);
}

yk_kernel_costs *yk_kernel_costs_create(yk_costs *costs) {
  yk_kernel_costs *kernel =
      calloc(1, sizeof *kernel + costs->machine->count * sizeof *kernel->devices);
  if (kernel)
    kernel->costs = costs;
  return kernel;
}

void yk_kernel_costs_destroy(yk_kernel_costs *kernel) {
  for (size_t i = 0; kernel && i < kernel->costs->machine->count; i++)
    if (kernel->devices[i].has_key)
      yk_model_store(&kernel->devices[i].model, kernel->costs->cache_folder,
                     kernel->devices[i].key);
  free(kernel);
}

void yk_kernel_costs_load(yk_kernel_costs *kernel, size_t device, yk_key key) {
  kernel->devices[device].key = key;
  kernel->devices[device].has_key = true;
  yk_model_load(&kernel->devices[device].model, kernel->costs->cache_folder, key);
}

// Only the ratios between devices matter for long.
static double nominal_speed(const yk_machine *machine, size_t index) {
  const yk_device *device = machine->contexts[index]->device;
  return yk_cost_width(device) * fmax(device->megahertz, 1000) * 1e6;
}

// Whether some size has been measured twice.
static bool is_confirmed(const yk_model *model) {
  return model->sample_count > model->point_count;
}

// From the devices that have several samples if there are any, and otherwise from the data sheet.
static double guess(const yk_kernel_costs *kernel, size_t device, double work) {
  const yk_machine *machine = kernel->costs->machine;
  double operations = INFINITY;
  for (size_t i = 0; i < machine->count; i++) {
    const yk_model *model = &kernel->devices[i].model;
    if (model->sample_count > 1)
      operations = fmin(operations, yk_model_seconds(model, work) * nominal_speed(machine, i));
  }
  return (isinf(operations) ? work : operations) / nominal_speed(machine, device);
}

yk_estimate yk_cost_of_kernel(const yk_kernel_costs *kernel, size_t device, double work) {
  const yk_model *model = &kernel->devices[device].model;
  uv_mutex_lock(&kernel->costs->mutex);
  yk_estimate estimate = {work, model->sample_count ? yk_model_seconds(model, work) : INFINITY,
                          model->sample_count, yk_model_is_settled(model, work)};
  // The first launch of a size may have included a compile, so those never rule a device out.
  if (!is_confirmed(model))
    estimate.seconds = fmin(estimate.seconds, guess(kernel, device, work));
  uv_mutex_unlock(&kernel->costs->mutex);
  return estimate;
}

const yk_estimate *yk_cost_estimate(yk_kernel_costs *kernel, size_t device, double work) {
  yk_estimate *estimate = &kernel->devices[device].estimate;
  if (estimate->work != work)
    *estimate = yk_cost_of_kernel(kernel, device, work);
  return estimate;
}

void yk_cost_learn_kernel(yk_kernel_costs *kernel, size_t device, double work, double seconds) {
  learn(kernel->costs, &kernel->devices[device].model, work, seconds);
  for (size_t i = 0; i < kernel->costs->machine->count; i++)
    if (i == device || !is_confirmed(&kernel->devices[i].model))
      kernel->devices[i].estimate.work = 0;
}

void yk_cost_doubt_kernel(yk_kernel_costs *kernel, size_t device) {
  uv_mutex_lock(&kernel->costs->mutex);
  yk_model_doubt(&kernel->devices[device].model);
  uv_mutex_unlock(&kernel->costs->mutex);
  kernel->devices[device].estimate.work = 0;
}
