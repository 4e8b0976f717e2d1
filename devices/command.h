// What a device can be told to do. A command holds its arguments by value, so whoever sent it may
// forget it, even while the device hangs.
#pragma once

#include "devices/function.h"

typedef struct yk_geometry {
  cl_uint dimensions;
  size_t global[3], local[3], offset[3];
} yk_geometry;

// One side of a copy: rows in device storage, or at `host` if `storage` is NULL.
typedef struct yk_rows {
  yk_storage *storage;
  char *host;
  size_t offset, pitch;
} yk_rows;

typedef struct yk_copy {
  yk_rows from, to;
  size_t row_bytes, rows;
} yk_copy;

typedef struct yk_command {
  uint32_t bytes; // With the bindings that follow a launch.
  uint8_t queue;
  uint8_t count; // The places in its queue that it takes: one for each launch that it has fused.
  bool is_launch;
  bool wants_times;
  bool is_long;     // Or not measured yet.
  bool follows_run; // The command before it ended a run that the application can wait for.
  bool is_awaited;  // Something is held up until the host sees it complete.
  float seconds;    // Expected.
  // A queue's commands are numbered from 1. This one waits for these in the other queues, or 0.
  uint64_t after[YK_QUEUE_COUNT];
  union {
    struct {
      yk_function *function;
      yk_geometry geometry;
    } launch;
    yk_copy copy;
  };
} yk_command;

// Commands laid end to end.
typedef YK_ARRAY(char) yk_batch;

static inline const yk_command *yk_command_next(const yk_command *command) {
  return (const yk_command *)((const char *)command + command->bytes);
}

// Whether its event times it. That of the application's own calls only follows them.
static inline bool yk_command_is_single(const yk_command *command) {
  return !command->is_launch || !command->launch.function->callback;
}

// After an error a copy may have been made in part, and after YOKE_ERROR_HOST a launch too.
yoke_status yk_command_enqueue(const yk_command *command, const yk_context *context,
                               cl_command_queue queue, cl_uint wait_count, const cl_event *waits,
                               cl_event *out_event);
