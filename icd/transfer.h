// The commands that move bytes, on boxes, which serve buffers and images alike. Each function
// checks that the boxes lie within their objects. The queue and the objects have been checked.
#pragma once

#include "icd/command.h"
#include "icd/memory.h"

typedef struct icd_place {
  cl_mem memory;
  icd_box box;
} icd_place;

typedef struct icd_exchange {
  cl_command_type type;
  bool is_blocking;
  icd_place place;
  char *host;
  icd_box host_box; // Of the same extent.
  // Of the object: YOKE_READ copies to the host, and YOKE_DISCARD from it. Where the host's bytes
  // are the buffer's own, nothing is copied, and it may be YOKE_READ_WRITE too.
  yoke_mode mode;
} icd_exchange;

cl_int icd_enqueue_exchange(cl_command_queue queue, const icd_exchange *exchange,
                            icd_events events);

// The boxes have the same extent.
cl_int icd_enqueue_copy(cl_command_queue queue, cl_command_type type, icd_place target,
                        icd_place source, icd_events events);

enum {
  ICD_MAX_PATTERN = 128
};

cl_int icd_enqueue_fill(cl_command_queue queue, cl_command_type type, icd_place target,
                        const void *pattern, size_t pattern_size, icd_events events);
