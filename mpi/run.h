// A distributed run on this rank: up to three local runs, their messages, and then the ranks'
// agreed status.
#pragma once

#include "mpi/runtime.h"

typedef enum yk_stage_name {
  // The cached bytes that mirrors lack. The sends may be refused, for bytes that a cancelled run
  // did not write. The receives must not be: a mirror would keep its old bytes and count as filled.
  YK_STAGE_MIRROR_RECEIVES,
  YK_STAGE_MIRROR_SENDS,
  YK_STAGE_LOCAL_GRAPH,
  YK_STAGE_COUNT
} yk_stage_name;

typedef struct yk_stage {
  yoke_mpi_run *run;
  yoke_run *local;
  yk_message *messages;
  size_t message_count;
} yk_stage;

struct yoke_mpi_run {
  yk_refcount refcount;
  yoke_mpi_runtime *runtime; // Only until the run has ended.
  yk_task task;
  yoke_run_options options;
  uint64_t tags;
  yk_stage stages[YK_STAGE_COUNT];

  yk_monitor monitor; // Guards the rest.
  size_t open;        // Local runs and messages.
  bool has_peer_failed, has_ended;
  yk_error error; // This rank's, and in the end the agreed status.

  yk_message messages[];
};

// NULL when out of memory.
yoke_mpi_run *yk_mpi_run_create(yoke_mpi_runtime *runtime, size_t most_messages);

// The stages get their messages in order. The caller says where each goes, and its shape.
yk_message *yk_mpi_run_add_message(yoke_mpi_run *run, yk_stage_name stage);

// Submits a stage's graph if `status` is YOKE_OK. Either way its messages will be completed.
yoke_status yk_mpi_run_begin_stage(yoke_mpi_run *run, yk_stage_name stage, yoke_status status,
                                   yoke_graph *graph);

// After the stages. The ranks call it for their runs in the same order.
void yk_mpi_run_finish(yoke_mpi_run *run);
