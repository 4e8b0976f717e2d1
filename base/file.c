#include "base/file.h"

#include "base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

char *yk_file_read(const char *path, size_t limit, size_t *out_size) {
  struct stat about;
  if (stat(path, &about) != 0)
    return NULL;
  errno = EFBIG;
  FILE *file = S_ISREG(about.st_mode) && (size_t)about.st_size <= limit ? fopen(path, "rbe") : NULL;
  if (!file)
    return NULL;
  char *bytes = malloc((size_t)about.st_size + 1);
  if (bytes) {
    *out_size = fread(bytes, 1, (size_t)about.st_size, file);
    bytes[*out_size] = '\0';
  }
  fclose(file);
  return bytes;
}

// Returns 0 or an errno. Numbers are written with a point, whatever the application's locale.
static int write_stream(const char *path, const char *mode, yk_file_writer *writer,
                        const void *context) {
  locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
  if (!plain)
    return ENOMEM;
  FILE *file = fopen(path, mode);
  int error = file ? 0 : errno;
  if (file) {
    locale_t before = uselocale(plain);
    bool written = writer(file, context);
    uselocale(before);
    error = ferror(file) ? errno : written ? 0 : ENOMEM;
    if (fclose(file) != 0)
      error = errno;
  }
  freelocale(plain);
  return error;
}

static int replace(const char *path, yk_file_writer *writer, const void *context) {
  char temporary[PATH_MAX];
  if (snprintf(temporary, sizeof temporary, "%s.%d-%" PRIx64 ".tmp", path, gettid(), uv_hrtime()) >=
      PATH_MAX)
    return ENAMETOOLONG;
  int error = write_stream(temporary, "wbxe", writer, context);
  if (!error && rename(temporary, path) != 0)
    error = errno;
  if (error)
    unlink(temporary);
  return error;
}

yoke_status yk_file_write(const char *path, yk_file_writer *writer, const void *context) {
  struct stat about;
  bool in_place = lstat(path, &about) == 0 && !S_ISREG(about.st_mode);
  int error =
      in_place ? write_stream(path, "wbe", writer, context) : replace(path, writer, context);
  if (!error)
    return YOKE_OK;
  return yoke_fail(error == ENOMEM ? YOKE_ERROR_MEMORY : YOKE_ERROR_SYSTEM, "cannot write %s: %s",
                   path, uv_strerror(uv_translate_sys_error(error)));
}
