#include "compiler/footprint/analyser.h"

#include "base/cache.h"
#include "compiler/footprint/expression.h"
#include "compiler/text/preprocessor.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <uv.h>

#define NAME "yoke-analyser"

// It limits its own time on the processor and its memory. These are for when it hangs or is another
// program.
#define MOST_NANOSECONDS UINT64_C(120000000000)
#define MOST_OUTPUT_BYTES ((size_t)256 << 20)

// Each driver has its own values for these, so a source that uses one outside a condition must not
// compile.
static const char prelude[] =
    "#undef __OPENCL_VERSION__\n#undef __OPENCL_C_VERSION__\n#undef __STDC_VERSION__\n"
    "#undef __COUNTER__\n#undef __FINITE_MATH_ONLY__\n#undef __OPTIMIZE__\n#undef __GNUC__\n"
    "#undef __GNUC_MINOR__\n#undef __clang_major__\n#undef __clang_minor__\n"
    "#undef __clang_patchlevel__\n#undef __BIGGEST_ALIGNMENT__\n#undef FP_ILOGB0\n"
    "#undef FP_ILOGBNAN\n";

char *yk_analyser_find(void) {
  char own[PATH_MAX] = "";
  Dl_info object;
  struct link_map *map = NULL;
  // The program's own entry in the list of objects has no name.
  bool is_library = dladdr1(prelude, &object, (void **)&map, RTLD_DL_LINKMAP) && *map->l_name;
  const char *folder =
      realpath(is_library ? object.dli_fname : "/proc/self/exe", own) ? dirname(own) : "";
  const char *path = secure_getenv("PATH");
  YK_SCOPED_FREE yk_text folders = {0};
  yk_text_add(&folders, "%s\n%s/../bin\n", folder, folder);
  for (const char *at = path; at && *at; at++)
    yk_text_add(&folders, "%c", *at == ':' ? '\n' : *at);
  for (char *rest = folders.bytes.items, *each; (each = strsep(&rest, "\n"));) {
    char candidate[PATH_MAX];
    if (*each == '/' && snprintf(candidate, sizeof candidate, "%s/" NAME, each) < PATH_MAX &&
        access(candidate, X_OK) == 0)
      return strdup(candidate);
  }
  return NULL;
}

// Returns an errno, or 0.
static int spawn(char *const *arguments, int input, int output, pid_t *out_child) {
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t none;
  sigemptyset(&none);
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  // In a group of its own, it does not get the Ctrl-C that the application may survive.
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP);
  int error =
      posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO) ||
              posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO) ||
              posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0)
          ? ENOMEM
          : posix_spawn(out_child, *arguments, &actions, &attributes, arguments, environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

// Its output says whether it succeeded, since the application may take its exit status.
static json_t *collect(int from, pid_t child) {
  YK_SCOPED_FREE YK_ARRAY(char) output = {0};
  ssize_t count = -1;
  for (uint64_t deadline = uv_hrtime() + MOST_NANOSECONDS;
       count && uv_hrtime() < deadline && output.count < MOST_OUTPUT_BYTES &&
       YK_RESERVE(output, output.count + BUFSIZ);) {
    count = poll(&(struct pollfd){.fd = from, .events = POLLIN}, 1, 1000) > 0
                ? read(from, output.items + output.count, output.capacity - output.count)
                : -1;
    output.count += count > 0 ? (size_t)count : 0;
  }
  if (count && waitpid(child, NULL, WNOHANG) == 0)
    kill(child, SIGKILL);
  waitpid(child, NULL, 0);
  return count ? NULL : json_loadb(output.items, output.count, 0, NULL);
}

static json_t *failure(const char *what, const char *detail) {
  return json_pack("{ss+}", "failure", what, detail);
}

static json_t *run(char *const *arguments, const yk_text *source) {
  int input = memfd_create(NAME, MFD_CLOEXEC), ends[] = {-1, -1};
  pid_t child = 0;
  errno = EIO;
  int error =
      input < 0 || pipe2(ends, O_CLOEXEC) != 0 ||
              write(input, source->bytes.items, source->bytes.count) != (ssize_t)source->bytes.count
          ? errno
          : spawn(arguments, input, ends[1], &child);
  close(input);
  close(ends[1]);
  json_t *result = error ? failure("the analyser cannot be run: ", uv_strerror(-error))
                         : collect(ends[0], child);
  close(ends[0]);
  const char *revision = json_string_value(json_object_get(result, "revision"));
  if (error || (revision && strcmp(revision, yk_analyser_revision) == 0))
    return result;
  json_decref(result);
  return failure("the analyser ", revision ? "is of another release"
                                           : "crashed, or passed its limit of time or memory");
}

json_t *yk_analyser_run(const yk_analyser *analyser, yk_reading reading) {
  char *bits = reading.address_bits == 32 ? "32" : "64", *options = (char *)reading.options;
  const char *parts[] = {yk_analyser_revision, prelude, reading.source, options,
                         reading.outcomes,     bits};
  yk_key key = {0};
  for (size_t i = 0; i < YK_COUNT(parts); i++)
    key = yk_key_add_text(key, parts[i]);
  // It inherits this limit, and may run out of time under one and not under another.
  struct rlimit seconds;
  if (getrlimit(RLIMIT_CPU, &seconds) == 0 && seconds.rlim_cur != RLIM_INFINITY)
    key = yk_key_add(key, &seconds.rlim_cur, sizeof seconds.rlim_cur);
  YK_SCOPED(yk_cache_entry_destroy) yk_cache_entry entry = {0};
  if (yk_cache_load(analyser->cache_folder, "footprints", key, &entry))
    return json_incref(entry.facts);
  YK_SCOPED(yk_preprocessor_destroy) yk_preprocessor preprocessor;
  YK_SCOPED_FREE yk_text text = {0};
  if (yk_preprocessor_init(&preprocessor, reading.source, options) != YOKE_OK)
    return NULL;
  yk_text_add(&text, "%s", prelude);
  yk_preprocessor_write_decided(&preprocessor, reading.outcomes, &text);
  json_t *result = text.failed ? NULL : run((char *[]){analyser->path, bits, options, NULL}, &text);
  // Most failures are not kept, since they may be for want of Clang or of memory.
  if (result && analyser->cache_folder &&
      (!json_object_get(result, "failure") || json_is_true(json_object_get(result, "lasts"))))
    yk_cache_store(analyser->cache_folder, "footprints", key, &(yk_cache_entry){.facts = result});
  return result;
}
