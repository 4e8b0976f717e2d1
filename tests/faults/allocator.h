// Counts the host allocations of yoke, libuv and Jansson, and fails a chosen one. The linker sends
// yoke's calls here (see BUILD); drivers and other shared libraries keep the real allocator.
#ifndef TESTS_FAULTS_ALLOCATOR_H
#define TESTS_FAULTS_ALLOCATOR_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Call it before libuv or Jansson allocates.
void allocator_install(void);

// Counts from 0 again. Allocations numbered from `first` to before `end` will fail.
void allocator_fail(uint64_t first, uint64_t end);
uint64_t allocator_count(void);

// How many blocks are not yet freed.
size_t allocator_live(void);

#endif
