// Compares the accesses that a launch really makes with its kernel's footprint, for the whole
// launch and for pieces of it. It aborts at the first that lies outside, and if bytes that were
// said to be surely written are not. plugin.cc gives it Oclgrind's accesses.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct audit_argument {
  const char *value; // Of a value that is no sampler.
  size_t size;       // Of that, or from a pointer's address to the end of its buffer.
  size_t address;    // 0 unless it is a buffer or an image.
  size_t image[4];   // Its width, height, depth and bytes in a pixel.
} audit_argument;

typedef struct audit_launch {
  const char *source, *options, *kernel;
  const audit_argument *arguments;
  size_t argument_count;
  size_t dimensions, global[3], local[3], offset[3];
  const char *(*bytes_at)(const void *memory, size_t address);
  const void *memory;
} audit_launch;

// The launch lasts until the end.
void audit_begin(const audit_launch *given);
void audit_access(const size_t group[3], size_t address, size_t size, bool writes);
void audit_end(void);

// Prints the counts.
void audit_report(void);

#ifdef __cplusplus
}
#endif
