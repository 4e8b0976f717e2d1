// compiler/ turns OpenCL C into functions that a device can launch. Any thread may call it.
//
// A program is a final source with its options, shared by all the kernels that have both. It owns
// its build for each device (build.h), with the signatures, its kernels' footprints, and the
// programs derived from it.
#pragma once

#include "base/loop.h"
#include "base/workers.h"
#include "compiler/footprint/analyser.h"
#include "compiler/footprint/footprint.h"
#include "compiler/fusion/member.h"
#include "compiler/piece.h"
#include "compiler/source.h"
#include "devices/machine.h"

#include <yoke_program.h>

// What a runtime's programs share.
typedef struct yk_compiler {
  const yk_machine *machine;
  yk_loop *loop;            // To be nudged when a build ends.
  const char *cache_folder; // NULL if the cache is off.
  yk_analyser analyser;
  yk_workers builders; // For whatever compiles, or reads or writes the cache.
  uv_mutex_t mutex;    // Guards the table, and the programs' counts and lists.
  yk_table programs;
} yk_compiler;

// Stopping waits for the builders, and accepts a compiler that is zeroed or failed to start.
yoke_status yk_compiler_start(yk_compiler *compiler, const yk_machine *machine, yk_loop *loop,
                              const char *cache_folder);
void yk_compiler_stop(yk_compiler *compiler);

// Without this nothing is analysed. With a NULL path it is sought, and need not be there.
yoke_status yk_compiler_find_analyser(yk_compiler *compiler, const char *path);

typedef struct yk_program yk_program;

// Appends the source as a unit. It reads the headers now, and the unit names no file.
yoke_status yk_source_resolve(yk_source *source, const yoke_source *given);

// A direct program has no entry kernels, and so each of its pointers addresses the start of its
// storage.
yoke_status yk_program_share(yk_compiler *compiler, const yk_source *source, bool is_direct,
                             yk_program **out_program);

// Both of those, for a program of one unit that is not direct.
yoke_status yk_program_obtain(yk_compiler *compiler, const char *text, const char *options,
                              yk_program **out_program);
yk_program *yk_program_retain(yk_program *program);
const yk_source *yk_program_source(const yk_program *program);

// The form that runs pieces of this shape. It lasts as long as its parent, and needs no release.
yoke_status yk_program_for_pieces(yk_program *program, const yk_piece_shape *shape,
                                  yk_program **out_program);
void yk_program_release(yk_program *program);

// Why it has no form for pieces, or NULL.
const char *yk_program_why_uncut(const yk_program *program);

// Has the device's compiler check each unit by itself. This and the next two block, and a failure's
// message is the compiler's log. Options that are not valid give YOKE_ERROR_INVALID.
yoke_status yk_program_compile(yk_program *program, size_t device);

// Builds for the device unless that has been tried. What it gives lasts as long as the program.
yoke_status yk_program_build(yk_program *program, size_t device, yoke_program_info *out_info);

// The same, but every fault of the program's is YOKE_ERROR_BUILD. The key stands for all that the
// build depends on.
yoke_status yk_program_function(yk_program *program, size_t device, const char *name,
                                yk_function **out_function, yk_key *out_key);

// Says that footprints will be asked for, so that the analyser can run beside the builds.
void yk_program_expect_analysis(yk_program *program);

// Says that it has been loaded from its saved form: see YK_BUILD_RESTORED.
void yk_program_note_saved(yk_program *program);

// For a kernel that has been built for the device. It blocks, and the result lasts as long as the
// program. NULL when out of memory.
const yk_footprint *yk_program_footprint(yk_program *program, size_t device, const char *name);

// The same, but the caller destroys it. It fails as yk_member_read does.
yoke_status yk_program_member(yk_program *program, size_t device, const char *name,
                              yk_member **out_member);
