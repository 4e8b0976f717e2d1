#include "bench/harness/tables.h"

#include "bench/harness/harness.h"

#include <math.h>
#include <string.h>

enum {
  MAX_COLUMNS = 8, // Records with more fields are listed one after another.
  INDENT = 2,
  CELL_BYTES = 64
};

static bool ends_with(const char *text, const char *end) {
  return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

static void format_time(double seconds, char cell[CELL_BYTES]) {
  static const char *const units[] = {"s", "ms", "µs", "ns"};
  size_t unit = 0;
  for (; seconds != 0 && fabs(seconds) < 1 && unit + 1 < BENCH_COUNT(units); unit++)
    seconds *= 1000;
  snprintf(cell, CELL_BYTES, "%.5g %s", seconds, units[unit]);
}

static void format_size(double bytes, char cell[CELL_BYTES]) {
  static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
  size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < BENCH_COUNT(units); unit++)
    bytes /= 1024;
  snprintf(cell, CELL_BYTES, "%.4g %s", bytes, units[unit]);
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
  bool is_exact = json_is_integer(value) || !strcmp(key, "logdet") || !strcmp(key, "makespan") ||
                  !strcmp(key, "frobenius");
  if (json_is_integer(value) && (strstr(key, "bytes") || strstr(key, "allocation")))
    format_size(json_number_value(value), cell);
  else if (!strcmp(key, "seconds") || ends_with(key, "_seconds"))
    format_time(json_number_value(value), cell);
  else
    snprintf(cell, CELL_BYTES, "%.*g", is_exact ? 15 : 5, json_number_value(value));
  return cell;
}

// In characters of UTF-8.
static int width_of(const char *text) {
  int width = 0;
  for (; *text; text++)
    width += (*text & 0xc0) != 0x80;
  return width;
}

// A name from a file sends nothing to the terminal, and further lines of a message keep `indent`.
static void print_text(const char *text, int indent, FILE *file) {
  for (const unsigned char *at = (const unsigned char *)text; *at; at++)
    if (*at == '\n' && indent)
      fprintf(file, "\n%*s", indent, "");
    else
      fputc(*at < ' ' || *at == 0x7f ? '?' : *at, file);
}

typedef struct column {
  const char *key;
  int width;
  bool is_numeric;
} column;

// With a NULL `row`, the headings. Numbers stand to the right.
static void print_row(const column *columns, size_t count, const json_t *row, FILE *file) {
  char cell[CELL_BYTES];
  for (const column *own = columns; own < columns + count; own++) {
    const char *text =
        row ? format_value(own->key, json_object_get(row, own->key), cell) : own->key;
    int room = own->width - width_of(text);
    fprintf(file, "  %*s", own->is_numeric ? room : 0, "");
    print_text(text, 0, file);
    fprintf(file, "%*s", own->is_numeric || own + 1 == columns + count ? 0 : room, "");
  }
  fputc('\n', file);
}

static void print_table(json_t *rows, int indent, FILE *file) {
  column columns[MAX_COLUMNS];
  size_t count = 0, index;
  char cell[CELL_BYTES];
  const char *key;
  json_t *row, *value;
  json_object_foreach (json_array_get(rows, 0), key, value) {
    column own = {key, width_of(key), json_is_number(value)};
    json_array_foreach (rows, index, row) {
      int width = width_of(format_value(key, json_object_get(row, key), cell));
      own.width = BENCH_MAX(own.width, width);
    }
    columns[count++] = own;
  }
  for (size_t line = 0; line <= json_array_size(rows); line++) {
    fprintf(file, "%*s", indent, "");
    print_row(columns, count, line ? json_array_get(rows, line - 1) : NULL, file);
  }
}

// A value, or a list: of numbers on one line, and of texts on a line each.
static void print_values(const char *key, json_t *value, int indent, FILE *file) {
  char cell[CELL_BYTES];
  size_t index;
  json_t *item;
  if (json_array_size(value) == 0)
    print_text(format_value(key, value, cell), indent, file);
  json_array_foreach (value, index, item) {
    print_text(!index ? "" : json_is_string(item) ? "\n" : ", ", indent, file);
    print_text(format_value(key, item, cell), indent, file);
  }
}

static bool is_section(const json_t *value) {
  return json_is_object(value) || json_is_object(json_array_get(value, 0));
}

// With `own_seconds`, the members are peers' times, and are compared with it.
static void print_lines(json_t *object, int indent, double own_seconds, FILE *file) {
  const char *key;
  json_t *value;
  int width = 0;
  json_object_foreach (object, key, value) {
    width = is_section(value) ? width : BENCH_MAX(width, width_of(key) + 2);
  }
  json_object_foreach (object, key, value) {
    if (is_section(value))
      continue;
    fprintf(file, "%*s", indent, "");
    print_text(key, 0, file);
    fprintf(file, "%*s", width - width_of(key), "");
    print_values(own_seconds > 0 ? "seconds" : key, value, indent + width, file);
    if (own_seconds > 0 && json_is_number(value))
      fprintf(file, " (%.2f times yoke's)", json_number_value(value) / own_seconds);
    fputc('\n', file);
  }
}

static void print_object(json_t *object, int indent, double own_seconds, FILE *file);

static void print_records(json_t *records, int indent, FILE *file) {
  size_t index;
  json_t *record;
  if (json_object_size(json_array_get(records, 0)) <= MAX_COLUMNS) {
    print_table(records, indent, file);
    return;
  }
  json_array_foreach (records, index, record) {
    fprintf(file, "%*s%zu:\n", indent + INDENT, "", index);
    print_object(record, indent + 2 * INDENT, 0, file);
  }
}

static void print_object(json_t *object, int indent, double own_seconds, FILE *file) {
  const char *key;
  json_t *value;
  double seconds = json_number_value(json_object_get(object, "seconds"));
  print_lines(object, indent, own_seconds, file);
  json_object_foreach (object, key, value) {
    if (!is_section(value) || json_object_size(value) + json_array_size(value) == 0)
      continue;
    fprintf(file, "\n%*s%s\n", indent, "", key);
    if (json_is_object(value))
      print_object(value, indent + INDENT, strcmp(key, "peers") ? 0 : seconds, file);
    else
      print_records(value, indent, file);
  }
}

void bench_print_tables(json_t *report, FILE *file) {
  print_object(report, 0, 0, file);
}
