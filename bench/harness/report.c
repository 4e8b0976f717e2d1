#include "bench/harness/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *bench_number(double value) {
  return isfinite(value) ? json_real(value) : json_null();
}

json_t *bench_text(const char *text) {
  json_t *string = json_string(text);
  char *ascii = string || !text ? NULL : strdup(text);
  if (ascii) {
    for (char *byte = ascii; *byte; byte++)
      if (*byte & 0x80)
        *byte = '?';
    string = json_string(ascii);
    free(ascii);
  }
  return string;
}

void bench_set_number(json_t *object, const char *key, double value) {
  json_object_set_new(object, key, bench_number(value));
}

void bench_set_count(json_t *object, const char *key, uint64_t value) {
  json_object_set_new(object, key, json_integer((json_int_t)value));
}

void bench_set_text(json_t *object, const char *key, const char *text) {
  json_object_set_new(object, key, bench_text(text));
}

json_t *bench_section(bench_session *session, const char *key) {
  if (!json_object_get(session->report, key))
    json_object_set_new(session->report, key, json_object());
  return json_object_get(session->report, key);
}

static yoke_device_totals totals_of(const yoke_profile *profile, size_t device) {
  yoke_device_totals totals = {0};
  if (profile)
    yoke_profile_device(profile, device, &totals);
  return totals;
}

void bench_report_devices(bench_session *session, const yoke_profile *before,
                          const yoke_profile *after) {
  json_t *devices = json_array();
  for (size_t i = 0; i < yoke_runtime_device_count(session->runtime); i++) {
    yoke_device_info info = bench_device(session, i);
    yoke_device_totals start = totals_of(before, i), end = totals_of(after, i);
    json_t *device = json_object();
    bench_set_text(device, "name", info.name);
    bench_set_text(device, "platform", info.platform);
    bench_set_count(device, "nodes", end.nodes - start.nodes);
    bench_set_number(device, "busy_seconds", fmax(0, end.busy_seconds - start.busy_seconds));
    bench_set_count(device, "bytes_in", end.bytes_in - start.bytes_in);
    bench_set_count(device, "bytes_out", end.bytes_out - start.bytes_out);
    bench_set_count(device, "peak_bytes", end.peak_bytes);
    bench_set_count(device, "largest_allocation", end.largest_allocation);
    json_array_append_new(devices, device);
  }
  json_object_set_new(session->report, "devices", devices);
}
