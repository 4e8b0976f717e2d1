// The formats that a profile is written in.
#pragma once

#include "base/file.h"

typedef struct yk_format {
  const char *extension;
  yk_file_writer *write;
  bool needs_records;
} yk_format;

yoke_status yk_format_for(const char *path, const yk_format **out_format);
