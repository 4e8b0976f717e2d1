// The writer of each format. Its context is a yoke_profile.
#pragma once

#include "base/file.h"

yk_file_writer yk_export_csv, yk_export_trace, yk_export_svg, yk_export_summary;
