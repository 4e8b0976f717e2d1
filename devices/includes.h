// What a source includes, so that a change to a header is a change to the program.
#ifndef YOKE_DEVICES_INCLUDES_H
#define YOKE_DEVICES_INCLUDES_H

#include "base/table.h"

typedef struct yk_includes {
  size_t count;
  yk_key key; // Of every file that an #include could mean, however conditions fall.
  bool known; // False if some file could not be identified: then nothing may be cached.
} yk_includes;

yk_includes yk_includes_scan(const char *source, const char *options);

#endif
