// The thread that moves a runtime's messages.
//
// Both ends complete every message of a run exactly once, whatever fails. A sender that has no
// bytes to give sends none, and a receiver that has no use for them throws them away.
#pragma once

#include "mpi/request_set.h"

#include <stdatomic.h>

typedef struct yk_progress_thread yk_progress_thread;
typedef struct yk_message yk_message;

struct yk_message {
  yk_progress_thread *progress;
  yoke_region shape; // Its offset does not count.
  int peer, tag;
  bool is_send;
  // Called last, on the progress thread. A task has not been finished yet: `is_missing` says that
  // it is about to fail because the sender did.
  void (*completed)(yk_message *message, bool is_missing);
  void *user;

  // The progress thread's own, and zero at first.
  yk_item item;
  yk_request chunk;
  atomic_bool is_posted;
  yoke_task *task; // NULL if it was abandoned.
  char *bytes;
  size_t moved;
  char signal; // What is moved for a node that has no region.
};

struct yk_progress_thread {
  yk_group group;
  uv_thread_t thread;
  bool has_thread;
  _Atomic uint64_t messages[2], bytes[2]; // Received, and sent.
  _Atomic size_t pending;

  yk_monitor monitor; // Guards these two.
  yk_list posted;
  bool is_stopping;

  // The thread's own.
  yk_list waiting, discarded;
  uint64_t last_forced_start;
  uint64_t spin_time; // How much longer it polls without sleeping.
  // Receives are posted long before their time, so they would hide the others.
  yk_request_set expected, moving;
  size_t under_way; // Messages of which a part has moved.
};

// `progress` is zeroed but for its group. Stop it, also when this fails, once all has been
// completed.
yoke_status yk_progress_start(yk_progress_thread *progress);
void yk_progress_stop(yk_progress_thread *progress);

// Announces messages, before any of their nodes can start.
void yk_progress_expect(yk_progress_thread *progress, size_t count);

// Adds the node that sends or receives a region, or only a signal if `buffer` is NULL. Its argument
// 0 is a pointer to the next run's message.
yoke_status yk_message_add_node(yoke_graph *graph, yk_message *message, bool is_send,
                                yoke_buffer *buffer, yoke_region region, yoke_node *out_node);

// Completes a message whose node will not start. It does nothing if the node has, or was skipped.
void yk_message_abandon(yk_message *message);
