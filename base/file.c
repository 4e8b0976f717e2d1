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
#include <sys/syscall.h>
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

// Writes a temporary file, which takes the place of `path` unless this is only a trial. Its name is
// short, since that of the file may be as long as any can be.
static int write_beside(const char *path, yk_file_writer *writer, const void *context,
                        bool is_trial) {
  const char *slash = strrchr(path, '/');
  char temporary[PATH_MAX];
  if (snprintf(temporary, PATH_MAX, "%.*syoke-%d-%" PRIx64 ".tmp",
               slash ? (int)(slash + 1 - path) : 0, path, (int)syscall(SYS_gettid),
               uv_hrtime()) >= PATH_MAX)
    return ENAMETOOLONG;
  int error = write_stream(temporary, "wbxe", writer, context);
  if (!error && !is_trial && rename(temporary, path) != 0)
    error = errno;
  if (error || is_trial)
    unlink(temporary);
  return error;
}

static yoke_status status_of(int error, const char *path) {
  if (!error)
    return YOKE_OK;
  return yoke_fail(error == ENOMEM ? YOKE_ERROR_MEMORY : YOKE_ERROR_SYSTEM, "cannot write %s: %s",
                   path, uv_strerror(uv_translate_sys_error(error)));
}

static bool is_written_in_place(const char *path) {
  struct stat about;
  return lstat(path, &about) == 0 && !S_ISREG(about.st_mode);
}

yoke_status yk_file_write(const char *path, yk_file_writer *writer, const void *context) {
  return status_of(is_written_in_place(path) ? write_stream(path, "wbe", writer, context)
                                             : write_beside(path, writer, context, false),
                   path);
}

static bool write_a_byte(FILE *file, const void *unused) {
  (void)unused;
  fputc('\n', file);
  return true;
}

static int try_replacing(const char *path) {
  struct stat about;
  if (lstat(path, &about) != 0 && errno != ENOENT)
    return errno;
  return write_beside(path, write_a_byte, NULL, true);
}

// Opening a pipe would disturb its reader. A link to nothing gets its file now.
static int try_in_place(const char *path) {
  struct stat about;
  if (stat(path, &about) == 0 && S_ISFIFO(about.st_mode))
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0 ? 0 : errno;
  FILE *file = fopen(path, "abe");
  return file && fclose(file) == 0 ? 0 : errno;
}

yoke_status yk_file_check(const char *path) {
  return status_of(is_written_in_place(path) ? try_in_place(path) : try_replacing(path), path);
}

int yk_file_make_folders(char *path) {
  int error = 0;
  for (char *slash = strchr(path + 1, '/'); slash && !error; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    error = mkdir(path, 0700) == 0 || errno == EEXIST ? 0 : errno;
    *slash = '/';
  }
  return error;
}
