// Finds the usable devices of every platform.
#pragma once

#include "devices/device.h"

// Why platforms and devices were passed over.
typedef YK_ARRAY(char *) yk_skipped;

yoke_status yk_skipped_add(yk_skipped *skipped, const char *format, ...) YK_PRINTF(2);
void yk_skipped_clear(yk_skipped *skipped);

// Appends to both lists. `drivers` is as in yoke_runtime_options, or NULL to ask the loader. It
// fails, saying what to install, when there is no usable device.
yoke_status yk_discover(const char *drivers, yk_devices *devices, yk_skipped *skipped);
