// Orders commands by the program's own memory, which yoke's one rule does not see: a read into an
// array and then a write from it, for one. That is rare, so the later command simply waits.
#pragma once

#include <stdbool.h>
#include <yoke.h>

typedef struct icd_host_use {
  const char *start;
  size_t size; // 0 for none.
  bool is_written;
} icd_host_use;

// Waits for the recorded uses that conflict with this one.
void icd_hazards_wait(icd_host_use use);

// Records a use that lasts until the stream's marker has ended.
void icd_hazards_add(icd_host_use use, yoke_stream *stream, yoke_run *marker);
