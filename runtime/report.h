// A runtime's final report, written exactly once: by its teardown, or else when the process exits.
#pragma once

#include "scheduler/engine/engine.h"

// Zeroed, it is closed. Its fields are guarded by one mutex for the process.
typedef struct yk_report {
  yk_item item;
  yk_engine *engine;       // NULL once teardown has gone past the report.
  const yk_memory *memory; // For its machine and its counters.
  char *path;              // NULL if there is nothing, or nothing more, to write.
  bool is_open, is_closing;
} yk_report;

// `path` may be NULL. The second runtime of a process to give "name.ext" writes "name.2.ext".
yoke_status yk_report_open(yk_report *report, yk_engine *engine, const yk_memory *memory,
                           const char *path);

// The steps of teardown: it is coming; the work has drained; the drivers have been let go of.
void yk_report_expect_close(yk_report *report);
void yk_report_write(yk_report *report);
void yk_report_close(yk_report *report);
