// The thread that moves a runtime's messages.
//
// Both ends settle every message of a run exactly once, whatever fails. A sender that has no bytes
// to give sends none, and a receiver that has no use for them throws them away.
#ifndef YOKE_MPI_COURIER_H
#define YOKE_MPI_COURIER_H

#include "mpi/watch.h"

#include <stdatomic.h>

typedef struct yk_courier yk_courier;
typedef struct yk_message yk_message;

struct yk_message {
  yk_courier *courier;
  yoke_region shape; // Its offset does not count.
  int peer, tag;
  bool is_send;
  // Called last, on the courier's thread. A task has not been finished yet: `is_missing` says that
  // it is about to fail because the sender did.
  void (*settled)(yk_message *message, bool is_missing);
  void *user;

  // The courier's own, and zero at first.
  yk_item item;
  yk_watched chunk;
  atomic_bool is_posted;
  yoke_task *task; // NULL if it was abandoned.
  char *bytes;
  size_t moved;
  char signal; // What is moved for a node that has no region.
};

struct yk_courier {
  yk_group group;
  uv_thread_t thread;
  bool has_thread;
  _Atomic uint64_t messages[2], bytes[2]; // Received, and sent.
  _Atomic size_t unsettled;

  yk_monitor monitor; // Guards these two.
  yk_list inbox;
  bool is_stopping;

  // The thread's own.
  yk_list waiting, unwanted;
  uint64_t last_trickle;
  uint64_t eagerness; // How much longer it polls without sleeping.
  // Receives are posted long before their time, so they would hide the others.
  yk_watch expected, moving;
  size_t under_way; // Messages of which a part has moved.
};

// `courier` is zeroed but for its group. Stop it, also when this fails, once all has been settled.
yoke_status yk_courier_start(yk_courier *courier);
void yk_courier_stop(yk_courier *courier);

// Announces messages, before any of their nodes can start.
void yk_courier_expect(yk_courier *courier, size_t count);

// Adds the node that sends or receives a region, or only a signal if `buffer` is NULL. Its argument
// 0 is a pointer to the next run's message.
yoke_status yk_message_add_node(yoke_graph *graph, yk_message *message, bool is_send,
                                yoke_buffer *buffer, yoke_region region, yoke_node *out_node);

// Settles a message whose node will not start. It does nothing if the node has, or was skipped.
void yk_message_abandon(yk_message *message);

#endif
