// yoke-run: starts a program so that its OpenCL loader finds only yoke's driver, and yoke finds the
// drivers that the loader would have.
#include <dirent.h>
#include <errno.h>
#include <error.h>
#include <fnmatch.h>
#include <getopt.h>
#include <libgen.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <yoke.h>

#define USAGE                                                                                      \
  "Usage: yoke-run PROGRAM [ARGUMENT...]\n"                                                        \
  "Runs an OpenCL program, and its children, on one device made of all the chosen ones.\n"         \
  "\n"                                                                                             \
  "  YOKE_DEVICES=gpu      chooses the devices; the default is all\n"                              \
  "  YOKE_PROFILE=run.svg  writes a profile at exit: .svg, .json, .csv or .txt\n"                  \
  "  YOKE_LOG=1            says what yoke does, and why a command failed\n"

// The exit statuses of env(1).
enum {
  OWN_FAILURE = 125,
  CANNOT_RUN = 126,
  NOT_FOUND = 127
};

__attribute__((format(printf, 1, 2))) static char *format(const char *pattern, ...) {
  char *text;
  va_list arguments;
  va_start(arguments, pattern);
  if (vasprintf(&text, pattern, arguments) < 0)
    error(OWN_FAILURE, errno, "no memory");
  va_end(arguments);
  return text;
}

static const char *setting(const char *name, const char *otherwise) {
  const char *value = getenv(name);
  return value && *value ? value : otherwise;
}

static void set(const char *name, const char *value) {
  if (setenv(name, value, true) != 0)
    error(OWN_FAILURE, errno, "%s", name);
}

// The library is beside the program in a build, and in ../lib once installed.
static void set_to_library(const char *variable, const char *name) {
  char *program = realpath("/proc/self/exe", NULL), *library = NULL;
  const char *folder = program ? dirname(program) : "";
  for (int i = 0; i < 2 && !library; i++) {
    char *path = format("%s/%s%s", folder, i ? "../lib/" : "", name);
    library = realpath(path, NULL);
    free(path);
  }
  if (!library)
    error(OWN_FAILURE, 0, "%s is neither in %s nor in its ../lib", name, folder);
  else if (strchr(library, ':'))
    error(OWN_FAILURE, 0, "loaders cannot take a path with a colon: %s", library);
  else
    set(variable, library);
  free(program);
  free(library);
}

// The first line of such a file names a driver's library.
static void add_icd_file(const char *path, FILE *drivers) {
  char line[4096];
  FILE *file = fopen(path, "re");
  if (file && fgets(line, sizeof line, file))
    fprintf(drivers, "%.*s:", (int)strcspn(line, "\r\n"), line);
  if (file)
    fclose(file);
}

static void add_folder(const char *folder, FILE *drivers) {
  struct dirent **entries;
  int count = scandir(folder, &entries, NULL, alphasort);
  for (int i = 0; i < count; i++) {
    char *path = format("%s/%s", folder, entries[i]->d_name);
    if (fnmatch("*.icd", entries[i]->d_name, 0) == 0)
      add_icd_file(path, drivers);
    free(path);
    free(entries[i]);
  }
  if (count >= 0)
    free(entries);
}

// OCL_ICD_VENDORS is a folder, an .icd file, which may be in the usual folder, or a library.
static void add_vendors(FILE *drivers) {
  const char *usual = setting("OPENCL_VENDOR_PATH", "/etc/OpenCL/vendors");
  const char *vendors = setting("OCL_ICD_VENDORS", usual);
  struct stat facts;
  if (vendors == usual || (stat(vendors, &facts) == 0 && S_ISDIR(facts.st_mode))) {
    add_folder(vendors, drivers);
  } else if (fnmatch("*.icd", vendors, 0) == 0) {
    char *path = format("%s/%s", usual, vendors);
    add_icd_file(!strchr(vendors, '/') && access(path, F_OK) == 0 ? path : vendors, drivers);
    free(path);
  } else {
    fprintf(drivers, "%s:", vendors);
  }
}

// With no driver the list is a colon, which still keeps yoke from asking the loader.
static void set_drivers(void) {
  char *list;
  size_t size;
  FILE *drivers = open_memstream(&list, &size);
  if (drivers) {
    add_vendors(drivers);
    fprintf(drivers, "%s:", setting("OCL_ICD_FILENAMES", ""));
  }
  if (!drivers || fclose(drivers) != 0)
    error(OWN_FAILURE, errno, "no memory");
  else
    set("YOKE_DRIVERS", list), free(list);
}

// For icd/members.c, which tells this run's profile from an old one.
static void note_start(void) {
  struct timespec now;
  char text[32];
  clock_gettime(CLOCK_REALTIME, &now);
  snprintf(text, sizeof text, "%lld%09ld", (long long)now.tv_sec, now.tv_nsec);
  setenv("YOKE_RUN_START", text, false);
}

int main(int count, char **arguments) {
  static const struct option options[] = {
      {"help", no_argument, NULL, 'h'}, {"version", no_argument, NULL, 'v'}, {0}};
  int option = getopt_long(count, arguments, "+h", options, NULL);
  if (option == 'h' || option == 'v')
    return fputs(option == 'h' ? USAGE : "yoke-run " YOKE_VERSION "\n", stdout) < 0;
  if (option != -1 || optind == count) {
    fputs(USAGE, stderr);
    return OWN_FAILURE;
  }
  if (!setting("YOKE_DRIVERS", NULL))
    set_drivers();
  // ocl-icd takes the first for a library. Khronos's loader takes it for a folder, finds nothing
  // there, and loads the second.
  set_to_library("OCL_ICD_VENDORS", "libyoke-icd.so");
  set_to_library("OCL_ICD_FILENAMES", "libyoke-icd-khronos.so");
  note_start();
  execvp(arguments[optind], arguments + optind);
  error(errno == ENOENT ? NOT_FOUND : CANNOT_RUN, errno, "%s", arguments[optind]);
}
