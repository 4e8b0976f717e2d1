#include "icd/hazards.h"

#include "base/array.h"

#include <pthread.h>

typedef struct icd_hazard {
  icd_host_use use;
  yoke_stream *stream;
  yoke_run *marker;
} icd_hazard;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static YK_ARRAY(icd_hazard) hazards;

// yoke takes a failure that has been seen here as told, so the stream's next marker is given it.
static bool has_ended(const icd_hazard *hazard, double seconds) {
  yoke_status status = yoke_run_wait(hazard->marker, seconds);
  if (status != YOKE_OK && status != YOKE_PENDING)
    yoke_stream_follow(hazard->stream, hazard->marker);
  return status != YOKE_PENDING;
}

static void release(const icd_hazard *hazard) {
  yoke_run_release(hazard->marker);
  yoke_stream_release(hazard->stream);
}

static void retain(const icd_hazard *hazard) {
  yoke_run_retain(hazard->marker);
  yoke_stream_retain(hazard->stream);
}

static bool conflict(icd_host_use a, icd_host_use b) {
  uintptr_t first = (uintptr_t)a.start, second = (uintptr_t)b.start;
  return (a.is_written || b.is_written) && first < second + b.size && second < first + a.size;
}

// Gives one that conflicts and has not ended, retained. Those that have ended are dropped.
static bool find_conflict(icd_host_use use, icd_hazard *out_hazard) {
  bool is_found = false;
  pthread_mutex_lock(&mutex);
  for (size_t i = hazards.count; !is_found && i-- > 0;) {
    icd_hazard *hazard = &hazards.items[i];
    if (!conflict(use, hazard->use))
      continue;
    if ((is_found = !has_ended(hazard, 0))) {
      retain(hazard);
      *out_hazard = *hazard;
    } else {
      release(hazard);
      *hazard = hazards.items[--hazards.count];
    }
  }
  pthread_mutex_unlock(&mutex);
  return is_found;
}

void icd_hazards_wait(icd_host_use use) {
  for (icd_hazard hazard; use.size && find_conflict(use, &hazard); release(&hazard))
    yoke_run_wait(hazard.marker, YOKE_FOREVER);
}

// A full list first loses those that have ended.
static bool make_room(void) {
  if (hazards.count < hazards.capacity)
    return true;
  size_t kept = 0;
  YK_EACH (hazard, hazards) {
    if (has_ended(hazard, 0))
      release(hazard);
    else
      hazards.items[kept++] = *hazard;
  }
  hazards.count = kept;
  return YK_RESERVE(hazards, 2 * kept + 1);
}

void icd_hazards_add(icd_host_use use, yoke_stream *stream, yoke_run *marker) {
  icd_hazard hazard = {use, stream, marker};
  pthread_mutex_lock(&mutex);
  bool has_room = make_room();
  if (has_room) {
    retain(&hazard);
    hazards.items[hazards.count++] = hazard;
  }
  pthread_mutex_unlock(&mutex);
  if (!has_room)
    has_ended(&hazard, YOKE_FOREVER);
}
