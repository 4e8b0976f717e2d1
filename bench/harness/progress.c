#include "bench/harness/progress.h"

#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

// Seldom enough not to disturb what is being measured.
#define PERIOD_NANOSECONDS UINT64_C(1000000000)

#define ERASE_LINE "\033[K"
#define STOP_WRAPPING "\033[?7l"
#define RESUME_WRAPPING "\033[?7h"

static uv_thread_t thread;
static bool is_started;
static uv_mutex_t mutex; // Guards the next three.
static uv_cond_t stopped;
static bool is_stopping;
static char step[128];

// The cursor is left at the line's start, so that what a driver prints replaces the line.
static void show(void *title) {
  uint64_t start = uv_hrtime();
  bool has_shown = false;
  uv_mutex_lock(&mutex);
  while (!is_stopping)
    if (uv_cond_timedwait(&stopped, &mutex, PERIOD_NANOSECONDS) == UV_ETIMEDOUT) {
      fprintf(stderr, STOP_WRAPPING "%s, %.0f s: %s" ERASE_LINE RESUME_WRAPPING "\r",
              (const char *)title, (double)(uv_hrtime() - start) * 1e-9, step);
      has_shown = true;
    }
  uv_mutex_unlock(&mutex);
  if (has_shown)
    fputs(ERASE_LINE, stderr);
}

void bench_progress_start(const char *title) {
  const char *terminal = getenv("TERM");
  if (!isatty(STDERR_FILENO) || (terminal && strcmp(terminal, "dumb") == 0))
    return;
  uv_mutex_init(&mutex);
  uv_cond_init(&stopped);
  is_started = uv_thread_create(&thread, show, (void *)title) == 0;
}

void bench_progress(const char *format, ...) {
  if (!is_started)
    return;
  va_list arguments;
  va_start(arguments, format);
  uv_mutex_lock(&mutex);
  vsnprintf(step, sizeof step, format, arguments);
  uv_mutex_unlock(&mutex);
  va_end(arguments);
}

void bench_progress_stop(void) {
  if (!is_started)
    return;
  uv_mutex_lock(&mutex);
  is_stopping = true;
  uv_cond_signal(&stopped);
  uv_mutex_unlock(&mutex);
  uv_thread_join(&thread);
  is_started = false;
}
