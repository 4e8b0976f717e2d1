// Where the time went, for people.
#include "profile/profile.h"
#include "profile/writers.h"

#include <inttypes.h>
#include <math.h>

// Causes below this share of the time in runs are not listed.
#define LEAST_SHARE 0.0005

typedef struct cause {
  double seconds;
  const char *text;
} cause;

static const char *const activity_texts[YK_ACTIVITY_COUNT] = {
    [YK_ACTIVITY_WORKING] = "launching: the scheduler, the driver, compiles at a first launch",
    [YK_ACTIVITY_BUILDS] = "idle: kernels were being built",
    [YK_ACTIVITY_PLANNING] = "idle: a graph was being planned",
    [YK_ACTIVITY_TRANSFERS] = "idle: waiting for transfers",
    [YK_ACTIVITY_OTHER_DEVICES] = "idle: waiting for nodes on other devices",
    [YK_ACTIVITY_HOST] = "idle: waiting for a host node, or for the host to release a region",
    [YK_ACTIVITY_ROOM] = "idle: waiting for room in its memory",
    [YK_ACTIVITY_NO_NODES] = "idle: the remaining nodes were placed elsewhere",
    [YK_ACTIVITY_LOST] = "idle: it failed or timed out",
};

// A name keeps to its line, and sends nothing to a terminal.
static void write_name(FILE *file, const char *name) {
  for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
    bool is_high_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0; // U+0080 to U+009F.
    at += is_high_control;
    fprintf(file, is_high_control || *at < ' ' || *at == 0x7f ? "\\x%02x" : "%c", *at);
  }
  fputc('\n', file);
}

static double ratio(double part, double whole) {
  return whole > 0 ? part / whole : 0;
}

// It is the same for all devices of one runtime.
static double seconds_in_runs(const yk_device_counters *own) {
  uint64_t time = 0;
  for (int activity = YK_ACTIVITY_NO_RUN + 1; activity < YK_ACTIVITY_COUNT; activity++)
    time += own->activity_times[activity];
  return yk_seconds(time);
}

static void write_devices(FILE *file, const yk_counters *counters) {
  fprintf(file, "\n%6s %12s %11s %11s %14s  name\n", "device", "nodes", "busy s", "utilisation",
          "peak bytes");
  for (size_t device = 0; device < counters->device_count; device++) {
    const yoke_device_totals *totals = &counters->devices[device].totals;
    double in_runs = seconds_in_runs(&counters->devices[device]);
    fprintf(file, "%6zu %12" PRIu64 " %11.6f %10.1f%% %14" PRIu64 "  ", device, totals->nodes,
            totals->busy_seconds, 100 * fmin(ratio(totals->busy_seconds, in_runs), 1),
            totals->peak_bytes);
    write_name(file, totals->name);
  }
}

static void write_link(FILE *file, uint64_t bytes, double seconds) {
  fprintf(file, " %14" PRIu64 " %11.6f %7.2f", bytes, seconds, ratio((double)bytes, seconds) / 1e9);
}

static void write_transfers(FILE *file, const yk_counters *counters) {
  bool has_heading = false;
  for (size_t device = 0; device < counters->device_count; device++) {
    const yk_device_counters *own = &counters->devices[device];
    if (!own->totals.bytes_in && !own->totals.bytes_out)
      continue;
    if (!has_heading)
      fprintf(file, "\n%6s %14s %11s %7s %14s %11s %7s\n", "device", "bytes in", "s", "GB/s",
              "bytes out", "s", "GB/s");
    has_heading = true;
    fprintf(file, "%6zu", device);
    write_link(file, own->totals.bytes_in, own->queue_seconds[YK_QUEUE_UPLOAD]);
    write_link(file, own->totals.bytes_out, own->queue_seconds[YK_QUEUE_DOWNLOAD]);
    fputc('\n', file);
  }
  if (!has_heading)
    fputs("\nThere were no transfers to or from a device.\n", file);
}

static void write_kernels(FILE *file, const yoke_profile *profile) {
  fprintf(file, "\n%6s %12s %11s %11s  kernel\n", "device", "nodes", "busy s", "timed");
  YK_EACH (kernel, profile->kernels) {
    if (kernel->device == YOKE_HOST)
      fprintf(file, "%6s", "host");
    else
      fprintf(file, "%6zu", kernel->device);
    fprintf(file, " %12" PRIu64 " %11.6f %11" PRIu64 "  ", kernel->nodes, kernel->seconds,
            kernel->timed_nodes);
    write_name(file, kernel->name);
  }
}

static int longest_first(const void *left, const void *right) {
  return YK_COMPARE(((const cause *)right)->seconds, ((const cause *)left)->seconds);
}

static void write_causes(FILE *file, cause *causes, size_t count, double in_runs) {
  qsort(causes, count, sizeof *causes, longest_first);
  for (size_t i = 0; i < count && causes[i].seconds > LEAST_SHARE * in_runs; i++)
    fprintf(file, "%12.6f s %5.1f%%  %s\n", causes[i].seconds, 100 * causes[i].seconds / in_runs,
            causes[i].text);
}

static void write_activities(FILE *file, const yk_counters *counters, size_t device) {
  const yk_device_counters *own = &counters->devices[device];
  cause causes[YK_ACTIVITY_COUNT + 2] = {
      [YK_ACTIVITY_COUNT] = {own->totals.busy_seconds, "running nodes"},
      {own->queue_seconds[YK_QUEUE_COMPUTE], "repacking regions"}};
  for (int activity = YK_ACTIVITY_NO_RUN + 1; activity < YK_ACTIVITY_COUNT; activity++)
    causes[activity] = (cause){yk_seconds(own->activity_times[activity]), activity_texts[activity]};
  // A command that is chained to a transfer starts before the loop hears that the transfer ended,
  // so what the working time cannot hold was counted as waiting for one.
  double *launching = &causes[YK_ACTIVITY_WORKING].seconds;
  *launching -= own->totals.busy_seconds + own->queue_seconds[YK_QUEUE_COMPUTE];
  causes[YK_ACTIVITY_TRANSFERS].seconds += fmin(*launching, 0);
  fprintf(file, "\nThe time of device %zu:\n", device);
  write_causes(file, causes, YK_COUNT(causes), seconds_in_runs(own));
}

static void write_critical_path(FILE *file, const yk_chain *path, double in_runs) {
  fprintf(file, "\nCritical path: %.6f s through %" PRIu64 " nodes, %.1f%% of the time in runs:\n",
          path->seconds, path->nodes, 100 * path->seconds / in_runs);
  cause causes[] = {
      {path->seconds - path->transfer_seconds - path->host_seconds, "nodes on devices"},
      {path->transfer_seconds, "transfers"},
      {path->host_seconds, "host nodes"}};
  write_causes(file, causes, YK_COUNT(causes), in_runs);
}

static bool write_remarks(FILE *file, const yk_counters *counters) {
  if (counters->remarks.count)
    fprintf(file, "\n%12s  what was inferred\n", "launches");
  YK_EACH (remark, counters->remarks) {
    YK_SCOPED_FREE char *text = yk_allocate(strlen(remark->text) + 1, 1);
    if (!text)
      return false;
    fprintf(file, "%12" PRIu64 "  ", remark->launches);
    write_name(file, counters->labels.items[remark->label]);
    for (char *rest = memcpy(text, remark->text, strlen(remark->text)), *line;
         (line = strsep(&rest, "\n"));) {
      fprintf(file, "%16s", "");
      write_name(file, line);
    }
  }
  return true;
}

bool yk_export_summary(FILE *file, const void *profile) {
  static const char *const timings[] = {"", "off", "sampled", "full"};
  const yoke_profile *own = profile;
  const yk_counters *counters = &own->counters;
  double in_runs = 0;
  for (size_t device = 0; device < counters->device_count; device++)
    in_runs = fmax(in_runs, seconds_in_runs(&counters->devices[device]));
  fprintf(file, "yoke profile: %.3f s, timing %s\n",
          yk_seconds(counters->observed - counters->origin), timings[counters->timing]);
  if (counters->timing != YOKE_TIMING_OFF)
    fprintf(file, "Time in runs: %.6f s. Percentages are of that.\n", in_runs);
  if (counters->host_count > 1)
    fprintf(file,
            "Each of the %zu processes has its own time in runs and its own critical path; "
            "the longest are given.\n",
            counters->host_count);
  write_devices(file, counters);
  write_transfers(file, counters);
  write_kernels(file, own);
  if (in_runs > 0) {
    for (size_t device = 0; device < counters->device_count; device++)
      write_activities(file, counters, device);
    write_critical_path(file, &counters->critical_path, in_runs);
  }
  return write_remarks(file, counters);
}
