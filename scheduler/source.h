// A source with its options, shared by all the kernels that have both, and its build on each
// device. Any thread may call these.
#ifndef YOKE_SCHEDULER_SOURCE_H
#define YOKE_SCHEDULER_SOURCE_H

#include "devices/program.h"
#include "scheduler/state.h"

typedef struct yk_source yk_source;

// It reads the headers now. The text and options that it keeps name no file.
yoke_status yk_source_obtain(yk_scheduler *scheduler, const char *text, const char *options,
                             yk_source **out_source);
void yk_source_release(yk_source *source);
const char *yk_source_text(const yk_source *source);
const char *yk_source_options(const yk_source *source);
bool yk_source_evades_pieces(const yk_source *source); // See yk_piece_find_evasion.

// Builds for the device unless that has been tried, and blocks meanwhile. The results last as long
// as the source.
yoke_status yk_source_function(yk_source *source, size_t device, const char *name,
                               const yk_program **out_program, yk_function **out_function);

#endif
