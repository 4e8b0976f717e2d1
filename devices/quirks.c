#include "devices/quirks.h"

#include "base/array.h"

#include <stdio.h>
#include <string.h>

static const struct {
  yk_quirk quirk;
  const char *name;
  const char *platform; // Part of the name of the platform known to need it; NULL for none.
} table[] = {
    // rusticl's timestamps are constants. Commands are timed by when the host sees them complete.
    {YK_QUIRK_HOST_CLOCK, "host-clock", "rusticl"},
    // On NVIDIA a pending callback keeps a core busy, and comes later than a poll would see it.
    {YK_QUIRK_NO_CALLBACKS, "no-callbacks", "NVIDIA"},
    // Asked for a binary, PoCL compiles every kernel once more, for any work-group size. It has a
    // cache of its own, so yoke keeps only the kernels' signatures.
    {YK_QUIRK_NO_BINARIES, "no-binaries", "Portable Computing Language"},
    // Wait lists between queues are where drivers most often hang or run ahead.
    {YK_QUIRK_HOST_WAITS, "host-waits", NULL},
    // OpenCL leaves it undefined when two queues write one allocation, even at different bytes.
    {YK_QUIRK_ONE_QUEUE, "one-queue", NULL},
    // OpenCL lets a driver work on a copy of host memory until it is mapped.
    {YK_QUIRK_PRIVATE_MEMORY, "private-memory", NULL},
};

yk_quirks yk_quirks_for(const char *platform_name, yoke_quirks level) {
  yk_quirks quirks = {0};
  for (size_t i = 0; i < YK_COUNT(table) && level != YOKE_QUIRKS_NONE; i++) {
    if (level != YOKE_QUIRKS_PARANOID &&
        !(table[i].platform && strstr(platform_name, table[i].platform)))
      continue;
    size_t length = strlen(quirks.names);
    snprintf(quirks.names + length, sizeof quirks.names - length, "%s%s", length ? "," : "",
             table[i].name);
    quirks.active |= table[i].quirk;
  }
  return quirks;
}
