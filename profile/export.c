#include "profile/export.h"

#include "base/array.h"
#include "base/status.h"
#include "profile/writers.h"

#include <strings.h>

static const yk_format formats[] = {
    {".csv", yk_export_csv, true},
    {".json", yk_export_trace, true},
    {".svg", yk_export_svg, true},
    {".txt", yk_export_summary, false},
};

yoke_status yk_format_for(const char *path, const yk_format **out_format) {
  const char *extension = path ? strrchr(path, '.') : NULL;
  for (size_t i = 0; extension && i < YK_COUNT(formats); i++)
    if (strcasecmp(extension, formats[i].extension) == 0) {
      *out_format = &formats[i];
      return YOKE_OK;
    }
  return YK_FAIL(YOKE_ERROR_INVALID,
                 "the profile's path, '%s', must end in .csv, .json, .svg or .txt",
                 path ? path : "");
}

yoke_status yoke_profile_write(const yoke_profile *profile, const char *path) {
  if (!profile)
    return YK_NULL_HANDLE("the profile");
  const yk_format *format;
  YK_TRY(yk_format_for(path, &format));
  return yk_file_write(path, format->write, profile);
}
