#include "tests/bench/support.h"

#include <criterion/criterion.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

enum {
  COMMAND_BYTES = 8192,
  OUTPUT_BYTES = 1 << 16
};

static const char *scratch_folder(void) {
  const char *folder = getenv("TEST_TMPDIR");
  cr_assert_not_null(folder, "TEST_TMPDIR is not set; run this with bazel test");
  return folder;
}

const char *scratch_path(const char *name) {
  static char path[COMMAND_BYTES / 2];
  snprintf(path, sizeof path, "%s/%s", scratch_folder(), name);
  return path;
}

const char *scratch_file(const char *name, const char *text) {
  const char *path = scratch_path(name);
  FILE *file = fopen(path, "wb");
  cr_assert_not_null(file);
  fputs(text, file);
  cr_assert_eq(fclose(file), 0);
  return path;
}

static const char *read_scratch(const char *name, char text[OUTPUT_BYTES]) {
  char path[COMMAND_BYTES];
  snprintf(path, sizeof path, "%s/%s", scratch_folder(), name);
  FILE *file = fopen(path, "rb");
  cr_assert_not_null(file);
  text[fread(text, 1, OUTPUT_BYTES - 1, file)] = 0;
  fclose(file);
  return text;
}

static outcome run(const char *last_flag, const char *format, va_list arguments) {
  static char output[OUTPUT_BYTES], errors[OUTPUT_BYTES];
  char words[COMMAND_BYTES / 2], command[COMMAND_BYTES];
  vsnprintf(words, sizeof words, format, arguments);
  snprintf(command, sizeof command,
           "YOKE_CACHE=\"$TEST_TMPDIR/cache\" STARPU_HOME=\"$TEST_TMPDIR\" "
           "timeout 200 bench/yoke-bench %s %s >\"$TEST_TMPDIR/output\" 2>\"$TEST_TMPDIR/errors\"",
           words, last_flag);
  int status = system(command);
  return (outcome){WIFEXITED(status) ? WEXITSTATUS(status) : -1, read_scratch("output", output),
                   read_scratch("errors", errors)};
}

outcome run_bench(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  outcome result = run("", format, arguments);
  va_end(arguments);
  return result;
}

json_t *report_of(int status, const char *format, ...) {
  static json_t *report;
  va_list arguments;
  va_start(arguments, format);
  outcome result = run("--json", format, arguments);
  va_end(arguments);
  cr_assert_eq(result.status, status, "%s: exit status %d: %s", format, result.status,
               result.errors);

  json_error_t error;
  json_decref(report);
  report = json_loads(result.output, JSON_REJECT_DUPLICATES, &error);
  cr_assert_not_null(report, "%s in: %s", error.text, result.output);
  int ok;
  double seconds;
  json_t *workload, *devices, *device;
  cr_assert_eq(json_unpack_ex(report, &error, 0, "{s:o, s:b, s:F, s:o}", "workload", &workload,
                              "ok", &ok, "seconds", &seconds, "devices", &devices),
               0, "%s", error.text);
  cr_assert_eq(ok, status == 0);
  cr_assert_eq(number_in(report, "version"), 1);
  size_t index;
  json_array_foreach (devices, index, device) {
    cr_assert_eq(json_unpack_ex(device, &error, JSON_VALIDATE_ONLY,
                                "{s:s, s:s, s:I, s:F, s:I, s:I, s:I, s:I}", "name", "platform",
                                "nodes", "busy_seconds", "bytes_in", "bytes_out", "peak_bytes",
                                "largest_allocation"),
                 0, "%s", error.text);
  }
  return report;
}

double number_in(const json_t *object, const char *key) {
  cr_assert(json_is_number(json_object_get(object, key)), "there is no number '%s'", key);
  return json_number_value(json_object_get(object, key));
}

const char *text_in(const json_t *object, const char *key) {
  const char *text = json_string_value(json_object_get(object, key));
  cr_assert_not_null(text, "there is no text '%s'", key);
  return text;
}

json_t *device_in(const json_t *report, size_t device) {
  json_t *found = json_array_get(json_object_get(report, "devices"), device);
  cr_assert_not_null(found, "there is no device %zu", device);
  return found;
}
