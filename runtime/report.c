#include "runtime/report.h"

#include "base/file.h"
#include "base/process.h"
#include "base/text.h"
#include "base/tuning.h"
#include "profile/profile.h"

#include <dlfcn.h>
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

static uv_once_t once = UV_ONCE_INIT;
static yk_monitor monitor;
static yk_list reports;
static yk_table claims; // How many runtimes have asked for each path.

static void write_once(yk_report *report) {
  if (!report->path)
    return;
  yoke_profile *profile = NULL;
  if (yk_profile_create(report->memory->counters, report->memory->machine, &profile) != YOKE_OK ||
      yoke_profile_write(profile, report->path) != YOKE_OK)
    yk_log_write(report->memory->machine->log, YOKE_LOG_WARNING, "the profile was not written: %s",
                 yoke_last_error());
  yoke_profile_release(profile);
  free(report->path);
  report->path = NULL;
}

static bool is_any_closing(void) {
  YK_LIST_EACH (report, reports, yk_report, item)
    if (report->is_closing)
      return true;
  return false;
}

// A driver that is compiling or launching when its own destructors run crashes.
static void before_exit(void) {
  yk_lock(&monitor);
  bool has_work = false;
  YK_LIST_EACH (report, reports, yk_report, item)
    has_work |= report->engine && yk_pause_is_needed(report->engine);
  if (has_work && yk_process_is_in_exit()) {
    uint64_t start = uv_hrtime();
    YK_LIST_EACH (report, reports, yk_report, item)
      if (report->engine)
        yk_pause_begin(report->engine, start);
    YK_LIST_EACH (report, reports, yk_report, item)
      if (report->engine)
        yk_pause_end_later(report->engine);
  }
  yk_unlock(&monitor);
}

// It calls no OpenCL, and leaves the runtimes working for whatever exit handlers come after it.
static void at_exit(void) {
  if (yk_process_is_forked())
    return; // A forked child has none of the threads, and the reports are its parent's.
  uint64_t deadline = yk_deadline_after(YK_EXIT_TEARDOWN_SECONDS);
  yk_lock(&monitor);
  while (is_any_closing() && yk_wait(&monitor, deadline)) {
  }
  YK_LIST_EACH (report, reports, yk_report, item)
    if (report->engine) {
      yk_engine_settle(report->engine, deadline);
      write_once(report);
    }
  yk_unlock(&monitor);
}

// Threads and drivers' callbacks run this code, so whatever object holds it must stay loaded.
static void prepare_process(void) {
  yk_monitor_init(&monitor);
  Dl_info self;
  if (dladdr(&once, &self))
    dlopen(self.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  dlerror(); // The main program cannot be opened so, and need not be.
  atexit(at_exit);
  yk_process_set_exit_hook(before_exit);
}

// Absolute, in case the application changes its directory, and checked now rather than at the end.
static yoke_status claim_path(const char *path, char **out_path) {
  char copy[PATH_MAX], folder[PATH_MAX];
  snprintf(copy, sizeof copy, "%s", path);
  if (!realpath(dirname(copy), folder))
    return YK_FAIL(YOKE_ERROR_SYSTEM, "cannot write the profile to %s: %s", path,
                   uv_strerror(uv_translate_sys_error(errno)));
  const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
  const char *extension = strrchr(name, '.');
  yk_text text = {0};
  // A numbered name may itself be one that another runtime asked for.
  for (size_t *turn = NULL;;) {
    text.bytes.count = 0;
    yk_text_add(&text, "%s/%.*s", folder, (int)(extension - name), name);
    if (turn)
      yk_text_add(&text, ".%zu", ++*turn);
    yk_text_add(&text, "%s", extension);
    yk_key key = yk_key_of(text.bytes.items, text.bytes.count);
    yk_table_value *claim = text.failed ? NULL : yk_table_find(&claims, key);
    if (claim) {
      turn = turn ? turn : &claim->index;
      continue;
    }
    yoke_status status = text.failed ? YK_OUT_OF_MEMORY() : yk_file_check(text.bytes.items);
    if (status == YOKE_OK && !yk_table_set(&claims, key, (yk_table_value){.index = 1}))
      status = YK_OUT_OF_MEMORY();
    if (status == YOKE_OK)
      *out_path = text.bytes.items;
    else
      free(text.bytes.items);
    return status;
  }
}

yoke_status yk_report_open(yk_report *report, yk_engine *engine, const yk_memory *memory,
                           const char *path) {
  uv_once(&once, prepare_process);
  yk_lock(&monitor);
  yoke_status status = path ? claim_path(path, &report->path) : YOKE_OK;
  if (status == YOKE_OK) {
    report->engine = engine;
    report->memory = memory;
    report->is_open = true;
    yk_list_append(&reports, &report->item);
  }
  yk_unlock(&monitor);
  return status;
}

void yk_report_expect_close(yk_report *report) {
  yk_lock(&monitor);
  report->is_closing = true;
  yk_unlock(&monitor);
}

void yk_report_write(yk_report *report) {
  if (!report->is_open)
    return;
  yk_lock(&monitor);
  write_once(report);
  report->engine = NULL;
  yk_unlock(&monitor);
}

void yk_report_close(yk_report *report) {
  if (!report->is_open)
    return;
  yk_lock(&monitor);
  yk_list_remove(&reports, &report->item);
  yk_wake_all(&monitor);
  yk_unlock(&monitor);
}
