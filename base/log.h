// A runtime's log, which is silent unless the application gives it a function.
#pragma once

#include "base/status.h"

#include <uv.h>

typedef struct yk_log {
  yoke_log_function *function;
  void *user;
  uv_mutex_t mutex;
} yk_log;

void yk_log_write(yk_log *log, yoke_log_level level, const char *format, ...) YK_PRINTF(3);
