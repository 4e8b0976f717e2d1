// Programs: sources that are built as a whole, list their kernels, and can be linked and saved.
// For one kernel from one source, yoke_kernel_create is all that you need.
#ifndef YOKE_PROGRAM_H
#define YOKE_PROGRAM_H

#include "yoke.h"

#ifdef __cplusplus
extern "C" {
#endif

// OpenCL C sources that are built together. See yoke_program_create.
typedef struct yoke_program yoke_program;

// An #include of `name` gives `text`, and no file is sought.
typedef struct yoke_header {
  const char *name;
  const char *text;
} yoke_header;

typedef struct yoke_source {
  size_t struct_size;
  const char *text;          // OpenCL C.
  const char *build_options; // May be NULL.
  const yoke_header *headers;
  size_t header_count;
} yoke_source;

// It reads the headers now, and builds nothing yet. A program keeps its runtime alive.
YOKE_API yoke_status yoke_program_create(yoke_runtime *runtime, const yoke_source *source,
                                         yoke_program **out_program);

#define YOKE_MAX_SOURCES 4096

// A program with the sources of all these. Each is compiled by itself, and may call the functions
// of the others. Its launches are not split.
YOKE_API yoke_status yoke_program_link(yoke_program *const *programs, size_t count,
                                       yoke_program **out_program);

// Has a device's compiler check the sources, without linking them. It fails as the next does.
YOKE_API yoke_status yoke_program_compile(yoke_program *program, size_t device);

// The strings last as long as the program.
typedef struct yoke_program_info {
  size_t struct_size;
  const char *log; // The compiler's warnings. It is empty for a build from the cache.
  const char *const *kernel_names;
  size_t kernel_count;
} yoke_program_info;

// Builds for one device if need be, and waits. It fails with YOKE_ERROR_BUILD, or for build options
// that are not valid with YOKE_ERROR_INVALID, and the message is then the compiler's log.
YOKE_API yoke_status yoke_program_build(yoke_program *program, size_t device,
                                        yoke_program_info *out_info);

// A kernel like any other, but for its first launch. On a stream, when every buffer argument starts
// at its buffer's first byte, it needs no build beyond the program's, and yoke leaves it to the
// driver to check the size of a struct or a typedef. Any other launch needs a second build.
YOKE_API yoke_status yoke_program_kernel(yoke_program *program, const char *name,
                                         yoke_kernel **out_kernel);

// The same for an application that chose its source and its data's layout by what one device
// reports. Another kind of device does not run the kernel if its macros, such as cl_khr_fp64,
// choose other code, or if the kernel has volatile local memory and so may count on a GPU's
// lockstep. Streams do not wait for those devices' builds, which start once the kernel has worked
// for two seconds. Its modes are taken on trust, so that no launch waits for the analyser.
YOKE_API yoke_status yoke_program_kernel_for(yoke_program *program, const char *name,
                                             size_t primary_device, yoke_kernel **out_kernel);

// The program as bytes, for yoke_program_load on any machine, with this release or a later one.
// They hold its sources with their headers, and no device's code. It gives their number, and copies
// them if they fit. `out_bytes` may be NULL.
YOKE_API yoke_status yoke_program_save(const yoke_program *program, void *out_bytes,
                                       size_t capacity, size_t *out_size);
// A program from the bytes that yoke_program_save gave.
YOKE_API yoke_status yoke_program_load(yoke_runtime *runtime, const void *bytes, size_t size,
                                       yoke_program **out_program);
YOKE_API void yoke_program_retain(yoke_program *program);
YOKE_API void yoke_program_release(yoke_program *program);

// ---- Passing sizes -----------------------------------------------------------------------------

// See the end of yoke.h.
#ifndef YOKE_UNSIZED
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"
YOKE_SIZED(yoke_program_create,
           (yoke_runtime * runtime, const yoke_source *source, yoke_program **out_program),
           (runtime, source, out_program), YOKE_SIZED_INPUT(yoke_source, source))
YOKE_SIZED(yoke_program_build, (yoke_program * program, size_t device, yoke_program_info *out_info),
           (program, device, out_info), YOKE_SIZED_OUTPUT(out_info))

#define yoke_program_create yoke_program_create_sized
#define yoke_program_build yoke_program_build_sized
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif
#endif
