// devices/ opens OpenCL devices and runs commands on them. It knows no graphs.
//
// A machine is a runtime's open devices. Each has a context (context.h) and a thread that enqueues
// its commands (dispatcher.h). Everything above names a device by its index here.
#pragma once

#include "base/text.h"
#include "devices/discovery.h"
#include "devices/dispatcher.h"

// In place of a device's index.
enum {
  YK_ON_HOST = -1
};

// Once it is open, any thread may read all but the losses, which are the loop's.
typedef struct yk_machine {
  yk_log *log;
  double timeout; // After which a silent device is given up, or 0.
  yk_skipped skipped;
  size_t count;
  yk_context *contexts[YOKE_MAX_DEVICES];
  yk_dispatcher *dispatchers[YOKE_MAX_DEVICES];
  atomic_bool is_lost[YOKE_MAX_DEVICES];
  yk_error losses[YOKE_MAX_DEVICES];
  unsigned loss_count;
} yk_machine;

// Opens the devices that the options choose, and fails unless one opens. `machine` is zeroed; close
// it also after a failure. The options have their defaults, and `news` is as for a dispatcher.
yoke_status yk_machine_open(yk_machine *machine, const yoke_runtime_options *options, yk_loop *news,
                            yk_log *log);
void yk_machine_close(yk_machine *machine);

// For the loop: drops a device for good.
void yk_machine_lose(yk_machine *machine, size_t device, const yk_error *cause);

// Waits until no thread of a working device is in its driver, or until the deadline.
void yk_machine_settle(const yk_machine *machine, uint64_t deadline);

// "device 1 (its name)" or "the host", for messages.
yk_name yk_device_name(const yk_machine *machine, int device);

static inline bool yk_machine_is_cpu(const yk_machine *machine, size_t device) {
  return machine->contexts[device]->device->capabilities & YOKE_DEVICE_CPU;
}
