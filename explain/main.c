// yoke-explain: prints what yoke infers from each kernel of an OpenCL C file.
#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <error.h>
#include <getopt.h>
#include <libgen.h>
#include <yoke_program.h>

#define USAGE                                                                                      \
  "Usage: yoke-explain FILE.cl [BUILD-OPTION...]\n"                                                \
  "Says what each kernel touches through its pointers, and what keeps its launches whole.\n"       \
  "The file is built for the first device that YOKE_DEVICES chooses.\n"

enum {
  MOST_BYTES = 64 << 20
};

static void check(yoke_status status) {
  if (status != YOKE_OK)
    error(1, 0, "%s", yoke_last_error());
}

static void explain(yoke_program *program, const char *name) {
  yoke_kernel *kernel;
  size_t size;
  printf("%s\n", name);
  check(yoke_program_kernel_for(program, name, 0, &kernel));
  if (yoke_kernel_explain(kernel, 0, NULL, 0, &size) == YOKE_OK) {
    YK_SCOPED_FREE char *text = yk_allocate(size, 1);
    check(text ? yoke_kernel_explain(kernel, 0, text, size, &size) : YK_OUT_OF_MEMORY());
    fputs(text, stdout);
  } else {
    printf("  %s\n", yoke_last_error());
  }
  yoke_kernel_release(kernel);
}

int main(int count, char **arguments) {
  static const struct option options[] = {
      {"help", no_argument, NULL, 'h'}, {"version", no_argument, NULL, 'v'}, {0}};
  int option = getopt_long(count, arguments, "+h", options, NULL);
  if (option == 'h' || option == 'v')
    return fputs(option == 'h' ? USAGE : "yoke-explain " YOKE_VERSION "\n", stdout) < 0;
  if (option != -1 || optind == count) {
    fputs(USAGE, stderr);
    return 2;
  }
  size_t size;
  char *path = arguments[optind];
  YK_SCOPED_FREE char *text = yk_file_read(path, MOST_BYTES, &size);
  if (!text)
    error(1, errno, "%s", path);
  else if (strlen(text) < size)
    error(1, 0, "%s has NUL bytes. If it is UTF-16, save it as UTF-8.", path);
  YK_SCOPED_FREE yk_text flags = {0};
  yk_text_add(&flags, "-I \"%s\"", dirname(strdupa(path)));
  for (int i = optind + 1; i < count; i++)
    yk_text_add(&flags, " %s", arguments[i]);
  yoke_runtime *runtime;
  yoke_program *program;
  yoke_program_info info = {0};
  check(flags.failed ? YK_OUT_OF_MEMORY() : YOKE_OK);
  check(yoke_runtime_create(NULL, &runtime));
  check(yoke_program_create(
      runtime, &(yoke_source){.text = text, .build_options = flags.bytes.items}, &program));
  check(yoke_program_build(program, 0, &info));
  if (!info.kernel_count)
    error(1, 0, "%s has no kernels", path);
  for (size_t i = 0; i < info.kernel_count; i++)
    explain(program, info.kernel_names[i]);
  yoke_program_release(program);
  yoke_runtime_release(runtime);
  return fflush(stdout) != 0;
}
