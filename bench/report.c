#include "bench/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  MAX_COLUMNS = 8,
  KEY_WIDTH = 22,
  CELL_BYTES = 512
};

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
  yoke_device_totals totals = {.struct_size = sizeof totals};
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

// Returns `cell`, or the value's own string.
static const char *format_value(const char *key, const json_t *value, char cell[CELL_BYTES]) {
  if (json_is_string(value))
    return json_string_value(value);
  if (json_is_boolean(value))
    return json_is_true(value) ? "yes" : "no";
  if (!json_is_number(value))
    return "-";
  // These are results to compare with references; other reals are measurements.
  bool exact = json_is_integer(value) || !strcmp(key, "logdet") || !strcmp(key, "makespan");
  snprintf(cell, CELL_BYTES, "%.*g", exact ? 15 : 5, json_number_value(value));
  return cell;
}

static void print_table(json_t *rows, FILE *file) {
  const char *keys[MAX_COLUMNS], *key;
  size_t widths[MAX_COLUMNS], columns = 0, index;
  char cell[CELL_BYTES];
  json_t *row, *value;
  json_object_foreach (json_array_get(rows, 0), key, value) {
    size_t width = strlen(key);
    json_array_foreach (rows, index, row) {
      size_t length = strlen(format_value(key, json_object_get(row, key), cell));
      width = BENCH_MAX(width, length);
    }
    if (columns + 1 == json_object_size(json_array_get(rows, 0)))
      width = 0; // Nothing follows the last column.
    fprintf(file, "  %-*s", (int)width, key);
    keys[columns] = key;
    widths[columns++] = width;
  }
  json_array_foreach (rows, index, row) {
    fputc('\n', file);
    for (size_t i = 0; i < columns; i++)
      fprintf(file, "  %-*s", (int)widths[i],
              format_value(keys[i], json_object_get(row, keys[i]), cell));
  }
  fputc('\n', file);
}

// A value, or a list of values, on one line.
static void print_line(const char *key, json_t *value, int indent, FILE *file) {
  char cell[CELL_BYTES];
  size_t index;
  json_t *item;
  fprintf(file, "%*s%-*s ", indent, "", KEY_WIDTH - indent, key);
  if (json_array_size(value) == 0)
    fputs(format_value(key, value, cell), file);
  json_array_foreach (value, index, item) {
    fprintf(file, "%s%s", index ? ", " : "", format_value(key, item, cell));
  }
  fputc('\n', file);
}

static void print_members(json_t *object, FILE *file) {
  const char *key;
  json_t *value;
  json_object_foreach (object, key, value) {
    print_line(key, value, 2, file);
  }
}

static void print_records(json_t *records, FILE *file) {
  size_t index;
  json_t *record;
  if (json_object_size(json_array_get(records, 0)) <= MAX_COLUMNS) {
    print_table(records, file);
    return;
  }
  json_array_foreach (records, index, record) {
    fputs(index ? "\n" : "", file);
    print_members(record, file);
  }
}

void bench_print_tables(json_t *report, FILE *file) {
  const char *key;
  json_t *value;
  json_object_foreach (report, key, value) {
    if (!json_is_object(value) && !json_is_object(json_array_get(value, 0)))
      print_line(key, value, 0, file);
  }
  json_object_foreach (report, key, value) {
    if (json_object_size(value)) {
      fprintf(file, "\n%s\n", key);
      print_members(value, file);
    } else if (json_is_object(json_array_get(value, 0))) {
      fprintf(file, "\n%s\n", key);
      print_records(value, file);
    }
  }
}
