// The host's holds on a distributed buffer. Graphs keep its storage, so that storage's release does
// not end them when the application lets go of the buffer.
#pragma once

#include "base/list.h"
#include "base/table.h"

#include <yoke.h>

// Zeroed, it is empty.
typedef struct yk_holds {
  yk_list list;
  yk_table by_access;
} yk_holds;

// The regions are resolved. False when out of memory.
bool yk_holds_add(yk_holds *holds, yoke_region region, yoke_mode mode);
void yk_holds_remove(yk_holds *holds, yoke_region region, yoke_mode mode);

// Releases them all, and frees the record.
void yk_holds_end(yk_holds *holds, yoke_buffer *storage);
