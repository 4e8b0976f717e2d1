// What the application is told of a device, and its say in which ones are opened.
#pragma once

#include "devices/discovery.h"

// Without what depends on a context. Its strings last as long as the device.
yoke_device_info yk_device_describe(const yk_device *device);

// Replaces `chosen` by what the options' `share` function takes of it.
yoke_status yk_share(const yoke_runtime_options *options, yk_devices *chosen, yk_skipped *skipped);
