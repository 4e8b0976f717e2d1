// scheduler/cost/ says what launches and transfers are expected to take, from what they have taken.
//
// Each kernel on each device has a performance model (model.h), and so has each of a device's
// queues. They are kept in the cache between processes. Any thread may ask, and the loop teaches.
#pragma once

#include "devices/machine.h"

typedef struct yk_costs yk_costs;

// It loads the queues' models, and stores them when it is destroyed. NULL when out of memory.
yk_costs *yk_costs_create(const yk_machine *machine, const char *cache_folder);
void yk_costs_destroy(yk_costs *costs);

// Operations a cycle, from the data sheet.
double yk_cost_width(const yk_device *device);

// What each launch adds to a busy queue.
double yk_cost_of_launch(yk_costs *costs, size_t device);

// For the engine, when work would come from the `last` device. Much of the cost is the host's, so a
// device on which it has not been measured is not taken to be cheaper.
double yk_cost_of_launch_after(yk_costs *costs, size_t device, size_t last);

typedef struct yk_transfer_cost {
  double latency, seconds_per_byte;
} yk_transfer_cost;

// For the upload or the download queue.
yk_transfer_cost yk_cost_of_transfer(yk_costs *costs, size_t device, yk_queue_kind queue);

// In the compute queue, `size` is 1 and `seconds` the cost of a launch.
void yk_cost_learn_queue(yk_costs *costs, size_t device, yk_queue_kind queue, double size,
                         double seconds);

// One kernel's models. Those that were loaded are stored when it is destroyed.
typedef struct yk_kernel_costs yk_kernel_costs;

// NULL when out of memory, which the destructor accepts.
yk_kernel_costs *yk_kernel_costs_create(yk_costs *costs);
void yk_kernel_costs_destroy(yk_kernel_costs *kernel);

// Before the first question.
void yk_kernel_costs_load(yk_kernel_costs *kernel, size_t device, yk_key key);

typedef struct yk_estimate {
  double work, seconds;  // The time inside the kernel.
  uint32_t sample_count; // On this device, of any work.
  bool is_settled;       // There are enough near this work to outvote a bad one.
} yk_estimate;

yk_estimate yk_cost_of_kernel(const yk_kernel_costs *kernel, size_t device, double work);

// The same, remembered until the next sample. For the loop only.
const yk_estimate *yk_cost_estimate(yk_kernel_costs *kernel, size_t device, double work);
void yk_cost_learn_kernel(yk_kernel_costs *kernel, size_t device, double work, double seconds);

// For the loop, before a device is measured again: see yk_model_doubt.
void yk_cost_doubt_kernel(yk_kernel_costs *kernel, size_t device);
