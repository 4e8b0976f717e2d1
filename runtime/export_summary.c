// The totals as two tables, for people.
#include "runtime/export.h"
#include "runtime/profile.h"

#include <inttypes.h>

// A name keeps to its line, and sends nothing to a terminal.
static void write_name(FILE *file, const char *name) {
  for (const unsigned char *at = (const unsigned char *)name; *at; at++)
    fprintf(file, *at < ' ' || *at == 0x7f ? "\\x%02x" : "%c", *at);
  fputc('\n', file);
}

static void write_device(FILE *file, size_t device) {
  if (device == YOKE_HOST)
    fprintf(file, "%6s", "host");
  else
    fprintf(file, "%6zu", device);
}

bool yk_export_summary(FILE *file, const void *profile) {
  static const char *const timings[] = {"", "off", "sampled", "full"};
  const yoke_profile *own = profile;
  fprintf(file, "yoke profile: %.3f s, timing %s\n\n", own->seconds, timings[own->tally.timing]);
  fprintf(file, "%6s %12s %11s %11s %14s %14s %14s  name\n", "device", "nodes", "busy s",
          "transfer s", "bytes in", "bytes out", "peak bytes");
  for (size_t device = 0; device < own->tally.device_count; device++) {
    const yoke_device_totals *totals = &own->tally.devices[device].totals;
    write_device(file, device);
    fprintf(file, " %12" PRIu64 " %11.6f %11.6f %14" PRIu64 " %14" PRIu64 " %14" PRIu64 "  ",
            totals->nodes, totals->busy_seconds, totals->transfer_seconds, totals->bytes_in,
            totals->bytes_out, totals->peak_bytes);
    write_name(file, totals->name);
  }
  fprintf(file, "\n%6s %12s %11s %11s  kernel\n", "device", "nodes", "busy s", "timed");
  YK_EACH (kernel, own->kernels) {
    write_device(file, kernel->device);
    fprintf(file, " %12" PRIu64 " %11.6f %11" PRIu64 "  ", kernel->nodes, kernel->seconds,
            kernel->timed_nodes);
    write_name(file, kernel->name);
  }
  return true;
}
