#include "tests/support/support.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

bool is_long_run(void) {
  const char *value = getenv("YOKE_TEST_LONG");
  return value && strcmp(value, "1") == 0;
}

void load_drivers_for(const char *devices) {
  if (devices && strncmp(devices, "portable", strlen("portable")) == 0 && !strchr(devices, ','))
    setenv("OCL_ICD_VENDORS", "pocl.icd", false);
}

const char *scratch_path(const char *name) {
  static char folder[PATH_MAX / 2], paths[4][PATH_MAX];
  static size_t turn;
  if (!*folder) {
    const char *root = getenv("TEST_TMPDIR");
    snprintf(folder, sizeof folder, "%s/yoke-XXXXXX", root ? root : "/tmp");
    cr_assert(mkdtemp(folder));
  }
  char *path = paths[turn++ % 4];
  snprintf(path, PATH_MAX, "%s/%s", folder, name);
  return path;
}

char *read_text(const char *path) {
  FILE *file = fopen(path, "rb");
  cr_assert(file, "cannot open %s", path);
  char *text = NULL;
  size_t capacity = 0;
  cr_assert_geq(getdelim(&text, &capacity, '\0', file), 0, "%s is empty", path);
  fclose(file);
  return text;
}

void write_text(const char *path, const char *text) {
  FILE *file = fopen(path, "wb");
  cr_assert(file, "cannot create %s", path);
  fputs(text, file);
  cr_assert_eq(fclose(file), 0);
}

double summary_seconds(const char *summary, const char *heading, const char *cause) {
  CONTAINS(summary, heading);
  const char *paragraph = strstr(summary, heading), *end = strstr(paragraph, "\n\n");
  const char *line = strstr(paragraph, cause);
  if (!line || (end && line > end))
    return 0;
  while (*line != '\n')
    line--;
  return strtod(line, NULL);
}
