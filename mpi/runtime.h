// What the handles of one communicator share.
#pragma once

#include "base/refcount.h"
#include "base/workers.h"
#include "mpi/finalize.h"
#include "mpi/progress.h"

#include <yoke_mpi.h>

typedef enum yk_call {
  YK_CALL_CREATE,
  YK_CALL_SUBMIT,
  YK_CALL_PROFILE,
  YK_CALL_CLOSE
} yk_call;

struct yoke_mpi_runtime {
  yk_refcount refcount; // The application's handle, and each buffer and graph.
  yoke_runtime *local;
  // Every run reads it, so that a later one cannot fill a device while an earlier one needs room.
  yoke_buffer *run_token;
  char *profile_path;
  yk_closable closable;
  int rank, size;
  uint64_t tag_count;
  _Atomic uint64_t owned_bytes, copy_bytes;
  _Atomic uint64_t epoch; // What other ranks were sent in an earlier one does not count.

  // Three communicators, since each is in its own order: messages, calls and the ends of runs.
  yk_progress_thread progress;
  yk_group calls, completions;
  yk_workers finisher, callbacks;

  uv_mutex_t call_mutex; // Held throughout a collective call. It guards the next two.
  bool is_open;
  uint64_t tags_taken;

  yk_monitor monitor; // Guards the next two, and what changes in a buffer.
  uint64_t tags_returned, buffer_count;
};

void yk_mpi_runtime_release(yoke_mpi_runtime *runtime);

// Starts a collective call. On success, end it by unlocking `call_mutex`.
yoke_status yk_call_begin(yoke_mpi_runtime *runtime);

// As yk_group_agree, but it also fails if the ranks are in different calls.
yoke_status yk_call_agree(yoke_mpi_runtime *runtime, yoke_status status, yk_agreement *agreement);
