// compiler/ turns OpenCL C into functions that a device can launch. Any thread may call it.
//
// A program is a final text with its options, shared by all the kernels that have both. It owns its
// build for each device (build.h), with the signatures, and the programs derived from it.
#pragma once

#include "base/loop.h"
#include "base/workers.h"
#include "compiler/piece.h"
#include "devices/machine.h"

// What a runtime's programs share.
typedef struct yk_compiler {
  const yk_machine *machine;
  yk_loop *loop;            // To be nudged when a build ends.
  const char *cache_folder; // NULL if the cache is off.
  yk_workers builders;      // For whatever compiles, or reads or writes the cache.
  uv_mutex_t mutex;         // Guards the table, and the programs' counts and lists.
  yk_table programs;
} yk_compiler;

// Stopping waits for the builders, and accepts a compiler that is zeroed or failed to start.
yoke_status yk_compiler_start(yk_compiler *compiler, const yk_machine *machine, yk_loop *loop,
                              const char *cache_folder);
void yk_compiler_stop(yk_compiler *compiler);

typedef struct yk_program yk_program;

// It reads the headers now. The text and options that it keeps name no file.
yoke_status yk_program_obtain(yk_compiler *compiler, const char *text, const char *options,
                              yk_program **out_program);

// The form that runs pieces of this shape. It lasts as long as its parent, and needs no release.
yoke_status yk_program_for_pieces(yk_program *program, const yk_piece_shape *shape,
                                  yk_program **out_program);
void yk_program_release(yk_program *program);

bool yk_program_evades_pieces(const yk_program *program); // See yk_piece_find_evasion.

// Builds for the device unless that has been tried, and blocks meanwhile. The function lasts as
// long as the program. The key stands for all that the build depends on.
yoke_status yk_program_function(yk_program *program, size_t device, const char *name,
                                yk_function **out_function, yk_key *out_key);
