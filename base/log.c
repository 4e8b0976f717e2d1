#include "base/log.h"

#include <stdarg.h>
#include <stdio.h>

void yk_log_write(yk_log *log, yoke_log_level level, const char *format, ...) {
  if (!log->function)
    return;
  char text[4096];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  uv_mutex_lock(&log->mutex);
  log->function(log->user, level, text);
  uv_mutex_unlock(&log->mutex);
}
