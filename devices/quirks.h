// Every workaround for a driver, in one table.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <yoke.h>

typedef enum yk_quirk {
  YK_QUIRK_HOST_CLOCK = 1 << 0,
  YK_QUIRK_NO_CALLBACKS = 1 << 1,
  YK_QUIRK_NO_BINARIES = 1 << 2,
  YK_QUIRK_HOST_WAITS = 1 << 3,
  YK_QUIRK_ONE_QUEUE = 1 << 4,
  YK_QUIRK_PRIVATE_MEMORY = 1 << 5,
  YK_QUIRK_LOCAL_NAMES = 1 << 6,
  YK_QUIRK_OWN_BUILDS = 1 << 7,
  YK_QUIRK_DUMMY_PARAMETER = 1 << 8,
  YK_QUIRK_INNER_RECTANGLES = 1 << 9,
  YK_QUIRK_DEVICE_GROUP_SIZE = 1 << 10,
  YK_QUIRK_REQUIRED_GROUP_SIZE = 1 << 11,
  YK_QUIRK_LOCAL_MEMORY = 1 << 12,
  YK_QUIRK_NO_RESTRICT = 1 << 13,
  YK_QUIRK_ONE_AT_A_TIME = 1 << 14,
  YK_QUIRK_TRUE_LINES = 1 << 15,
  YK_QUIRK_UNTIMED_QUEUE = 1 << 16,
  YK_QUIRK_COSTLY_MARKERS = 1 << 17,
  YK_QUIRK_ROOT_IMAGES = 1 << 18,
  YK_QUIRK_PLAIN_TYPES = 1 << 19,
  YK_QUIRK_LATE_EVENTS = 1 << 20,
  YK_QUIRK_COSTLY_ENTRIES = 1 << 21,
  YK_QUIRK_FEW_FLUSHES = 1 << 22,
  YK_QUIRK_LATE_RELEASES = 1 << 23
} yk_quirk;

typedef struct yk_quirks {
  unsigned active;
  char names[256];
} yk_quirks;

yk_quirks yk_quirks_for(const char *platform_name, const char *driver_version, yoke_quirks level);

// Why the device is known to compute wrongly, or NULL.
const char *yk_quirks_wrong_results(const char *device_name, const char *driver_version);

// Whether the device runs a command inside the call that enqueues, flushes or polls it.
bool yk_quirks_runs_in_calls(const char *platform_name, const char *device_name);

// Whether a kernel that divides by zero, which OpenCL allows, would end the process without the
// platform's handler for SIGFPE.
bool yk_quirks_traps_division(const char *platform_name);

// Whether there is a folder without which the platform lists no device. The path ends with a slash.
bool yk_quirks_cache_folder(const char *platform_name, char out_path[PATH_MAX]);
