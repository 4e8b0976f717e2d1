#include "devices/quirks.h"

#include "base/array.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define POCL "Portable Computing Language"

static const struct {
  yk_quirk quirk;
  bool is_harmless; // On any driver, and so part of the paranoid level.
  const char *name;
  const char *platforms[2]; // Parts of the names of the platforms known to need it.
  const char *mended_in;    // The first version of the driver that does not, or NULL.
} table[] = {
    // rusticl's timestamps are constants. Commands are timed by when the host sees them complete.
    {YK_QUIRK_HOST_CLOCK, true, "host-clock", {"rusticl"}, NULL},
    // On NVIDIA a pending callback keeps a core busy, and comes later than a poll would see it.
    {YK_QUIRK_NO_CALLBACKS, true, "no-callbacks", {"NVIDIA"}, NULL},
    // On a profiling queue NVIDIA times every copy, with an event or without, which makes a small
    // read half as slow again. The short way has a compute queue of its own.
    {YK_QUIRK_UNTIMED_QUEUE, false, "untimed-queue", {"NVIDIA"}, NULL},
    // NVIDIA completes a download's event microseconds after its bytes have arrived, which is a
    // quarter of a round trip. The short way polls the bytes of a small one.
    {YK_QUIRK_LATE_EVENTS, false, "late-events", {"NVIDIA"}, NULL},
    // NVIDIA starts a launch with no flush, and a flush takes it a quarter as long as a launch.
    {YK_QUIRK_FEW_FLUSHES, false, "few-flushes", {"NVIDIA"}, NULL},
    // An entry kernel can take NVIDIA's cards a microsecond longer than the kernel that it calls. A
    // launch with no offsets goes to that one.
    {YK_QUIRK_COSTLY_ENTRIES, false, "costly-entries", {"NVIDIA"}, NULL},
    // A marker takes PoCL as long as a launch, and every command has an event anyway. The short way
    // keeps that of its latest command, to wait on.
    {YK_QUIRK_COSTLY_MARKERS, false, "costly-markers", {POCL}, NULL},
    // With -cl-kernel-arg-info, NVIDIA's compiler rejects a program in which some kernel has no
    // parameter. After such a failure those kernels are given one.
    {YK_QUIRK_DUMMY_PARAMETER, true, "dummy-parameter", {"NVIDIA"}, NULL},
    // NVIDIA's messages ignore #line, and so would not name the headers written into a source.
    {YK_QUIRK_TRUE_LINES, false, "true-lines", {"NVIDIA"}, NULL},
    // NVIDIA refuses a rectangle that does not lie inside the grid that its pitch lays over the
    // allocation. Such a copy is made in parts.
    {YK_QUIRK_INNER_RECTANGLES, true, "inner-rectangles", {"NVIDIA"}, NULL},
    // rusticl gives its SIMD width as a kernel's largest work-group. A size that the application
    // asks for is held to the device's limit instead.
    {YK_QUIRK_DEVICE_GROUP_SIZE, false, "device-group-size", {"rusticl"}, "23.1"},
    // NVIDIA gives 256 for every kernel, and runs any size for which there are registers.
    {YK_QUIRK_DEVICE_GROUP_SIZE, false, "device-group-size", {"NVIDIA"}, NULL},
    // It is sure to have them for a larger size only if the kernel was compiled for that.
    {YK_QUIRK_REQUIRED_GROUP_SIZE, false, "required-group-size", {"NVIDIA"}, NULL},
    // NVIDIA gives 48 KB as the local memory, and holds a kernel's own variables to the card's real
    // limit when it builds them. Those of a kernel that built count as no more than the 48 KB.
    {YK_QUIRK_LOCAL_MEMORY, false, "local-memory", {"NVIDIA"}, NULL},
    // Inlining a `restrict` parameter into an entry kernel takes an intrinsic that Oclgrind lacks.
    {YK_QUIRK_NO_RESTRICT, false, "no-restrict", {"Oclgrind"}, NULL},
    // Oclgrind counts work-groups in one variable for the whole process, and runs them inside the
    // calls that flush or wait. Two builds in one context crash. So all of these take turns.
    {YK_QUIRK_ONE_AT_A_TIME, false, "one-at-a-time", {"Oclgrind"}, NULL},
    // Asked for a binary, PoCL compiles every kernel once more, for any work-group size. It has a
    // cache of its own, so yoke keeps only the signatures and the text.
    {YK_QUIRK_NO_BINARIES, true, "no-binaries", {POCL}, NULL},
    // PoCL miscounts the users of a compiled kernel, and aborts, when two contexts launch it at
    // once with different sizes. A build option that differs gives each context a copy of its own.
    {YK_QUIRK_OWN_BUILDS, true, "own-builds", {POCL}, NULL},
    // PoCL aborts when a sub-device's queue is given a copy to or from an image. Its contexts hold
    // the whole device, so those copies go on a queue of that.
    {YK_QUIRK_ROOT_IMAGES, false, "root-images", {POCL}, NULL},
    // PoCL's threads let go of a command's event after it has completed, and then read its
    // sub-device, which nothing of theirs retains. That is released once they have.
    {YK_QUIRK_LATE_RELEASES, false, "late-releases", {POCL}, NULL},
    // PoCL knows images and samplers by their types' names, and so not through a typedef. A program
    // that has such a parameter always gets entry kernels, which use OpenCL C's own names.
    {YK_QUIRK_PLAIN_TYPES, false, "plain-types", {POCL}, NULL},
    // These two give a work-group its own copy of a kernel-scope `local` variable only if its
    // symbol starts with the launched kernel's name. An assembler label puts it under the entry
    // kernel's.
    {YK_QUIRK_LOCAL_NAMES, false, "local-names", {POCL, "Oclgrind"}, NULL},
    // Wait lists between queues are where drivers most often hang or run ahead.
    {YK_QUIRK_HOST_WAITS, true, "host-waits", {NULL}, NULL},
    // OpenCL leaves it undefined when two queues write one allocation, even at different bytes.
    {YK_QUIRK_ONE_QUEUE, true, "one-queue", {NULL}, NULL},
    // OpenCL lets a driver work on a copy of host memory until it is mapped.
    {YK_QUIRK_PRIVATE_MEMORY, true, "private-memory", {NULL}, NULL},
};

const char *yk_quirks_wrong_results(const char *device_name, const char *driver_version) {
  return strstr(device_name, "llvmpipe") && strverscmp(driver_version, "25.0") < 0
             ? "it silently ends a work-item's loops after 65,535 turns"
             : NULL;
}

// PoCL's device without threads has had two names.
bool yk_quirks_runs_in_calls(const char *platform_name, const char *device_name) {
  return strstr(platform_name, "Oclgrind") ||
         (strstr(platform_name, POCL) && (strstr(device_name, "basic") == device_name ||
                                          strstr(device_name, "cpu-minimal") == device_name));
}

bool yk_quirks_traps_division(const char *platform_name) {
  return strstr(platform_name, POCL);
}

// PoCL lists no device if it cannot make its cache's folder.
bool yk_quirks_cache_folder(const char *platform_name, char out_path[PATH_MAX]) {
  const char *own = secure_getenv("POCL_CACHE_DIR"), *caches = secure_getenv("XDG_CACHE_HOME"),
             *home = secure_getenv("HOME");
  if (own && *own)
    snprintf(out_path, PATH_MAX, "%s/", own);
  else if (caches && *caches)
    snprintf(out_path, PATH_MAX, "%s/pocl/kcache/", caches);
  else
    snprintf(out_path, PATH_MAX, "%s%s/pocl/kcache/", home ? home : P_tmpdir,
             home ? "/.cache" : "");
  return strstr(platform_name, POCL);
}

yk_quirks yk_quirks_for(const char *platform_name, const char *driver_version, yoke_quirks level) {
  yk_quirks quirks = {0};
  for (size_t i = 0; i < YK_COUNT(table) && level != YOKE_QUIRKS_NONE; i++) {
    bool applies = level == YOKE_QUIRKS_PARANOID && table[i].is_harmless;
    for (size_t j = 0; j < YK_COUNT(table[i].platforms) && table[i].platforms[j]; j++)
      applies |= strstr(platform_name, table[i].platforms[j]) != NULL;
    if (!applies || (table[i].mended_in && strverscmp(driver_version, table[i].mended_in) >= 0))
      continue;
    size_t length = strlen(quirks.names);
    snprintf(quirks.names + length, sizeof quirks.names - length, "%s%s", length ? "," : "",
             table[i].name);
    quirks.active |= table[i].quirk;
  }
  return quirks;
}
