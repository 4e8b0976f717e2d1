#include "devices/machine.h"

#include "base/tuning.h"
#include "devices/selector.h"
#include "devices/share.h"
#include "devices/signals.h"

#include <stdio.h>

// A device that does not open is passed over, like one that a broken platform never listed.
static yoke_status open_each(yk_machine *machine, const yoke_runtime_options *options,
                             yk_loop *news, const yk_devices *chosen, const yk_topology *topology) {
  yk_error first = {0};
  yoke_status status = YOKE_OK;
  for (size_t i = 0; i < chosen->count && status == YOKE_OK; i++) {
    yk_device *device = chosen->items[i];
    yk_context *context = NULL;
    yoke_status opened = yk_context_create(device, options, topology, &context);
    if (opened == YOKE_OK)
      opened =
          yk_dispatcher_start(context, news, machine->log, &machine->dispatchers[machine->count]);
    yk_context_release(context);
    if (opened == YOKE_OK) {
      machine->contexts[machine->count++] = context; // The dispatcher's reference serves.
      continue;
    }
    yk_error_keep(&first, yoke_fail(opened, "%s of platform %s: %s", device->name,
                                    device->platform->name, yoke_last_error()));
    yk_log_write(machine->log, YOKE_LOG_WARNING, "cannot open %s", yoke_last_error());
    status = yk_skipped_add(&machine->skipped, "%s", yoke_last_error());
  }
  if (status == YOKE_OK && !machine->count)
    status = yoke_fail(first.status, "cannot open %s", yk_error_message(&first));
  yk_error_clear(&first);
  return status;
}

yoke_status yk_machine_open(yk_machine *machine, const yoke_runtime_options *options, yk_loop *news,
                            yk_log *log) {
  machine->log = log;
  machine->timeout = options->device_timeout;
  yk_devices found = {0}, chosen = {0};
  yk_topology *topology = NULL;
  size_t objects = yk_signals_claim_objects(SIZE_MAX);
  yk_signals_guard();
  yoke_status status = yk_discover(options->drivers, &found, &machine->skipped);
  bool has_cards = false;
  YK_EACH (device, found)
    has_cards |= (*device)->pci.known;
  if (status == YOKE_OK)
    status = yk_topology_create(has_cards, &topology);
  if (status == YOKE_OK)
    status = yk_select(options->devices, &found, topology, &chosen, &machine->skipped);
  if (status == YOKE_OK && options->share)
    status = yk_share(options, &chosen, &machine->skipped);
  if (status == YOKE_OK)
    status = open_each(machine, options, news, &chosen, topology);
  yk_topology_destroy(topology);
  yk_devices_clear(&chosen);
  yk_devices_clear(&found);
  yk_signals_claim_objects(objects);
  yk_signals_restore();
  return status;
}

void yk_machine_close(yk_machine *machine) {
  for (size_t i = 0; i < machine->count; i++) {
    double patience = machine->is_lost[i]    ? YK_LOST_DEVICE_SECONDS
                      : machine->timeout > 0 ? machine->timeout + YK_LOST_DEVICE_SECONDS
                                             : YOKE_FOREVER;
    yk_dispatcher_stop(machine->dispatchers[i], yk_deadline_after(patience));
    yk_error_clear(&machine->losses[i]);
  }
  yk_skipped_clear(&machine->skipped);
}

void yk_machine_lose(yk_machine *machine, size_t device, const yk_error *cause) {
  yk_error_keep(&machine->losses[device],
                yoke_fail(YOKE_ERROR_DEVICE, "%s was lost: %s",
                          yk_device_name(machine, (int)device).text, yk_error_message(cause)));
  yk_log_write(machine->log, YOKE_LOG_WARNING, "%s", yoke_last_error());
  machine->is_lost[device] = true;
  machine->loss_count++;
}

void yk_machine_settle(const yk_machine *machine, uint64_t deadline) {
  for (size_t i = 0; i < machine->count; i++)
    if (!machine->is_lost[i])
      yk_dispatcher_settle(machine->dispatchers[i], deadline);
}

yk_name yk_device_name(const yk_machine *machine, int device) {
  yk_name name = {"the host"};
  if (device != YK_ON_HOST)
    snprintf(name.text, sizeof name.text, "device %d (%s)", device,
             machine->contexts[device]->device->name);
  return name;
}
