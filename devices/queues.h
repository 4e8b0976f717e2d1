// A context's queues as its dispatcher's thread sees them: the commands in flight, the few events
// among them, and when those completed on the host's clock.
#pragma once

#include "devices/command.h"
#include "devices/wakeup.h"

// The most commands that a queue may have between being sent and their progress being taken.
enum {
  YK_QUEUE_DEPTH = 1024
};

// On the host's clock, and in this order.
typedef struct yk_times {
  uint64_t queued, submitted, started, ended;
} yk_times;

// A stretch of a queue has completed: the commands since its last progress, through `sequence`.
typedef struct yk_progress {
  uint64_t sequence;
  uint8_t queue;
  bool is_exact;  // `times` are those of the last command. Otherwise they span the stretch.
  uint64_t began; // When the queue could start on the stretch.
  yk_times times;
} yk_progress;

typedef YK_ARRAY(yk_progress) yk_progress_list;

typedef struct yk_checkpoint {
  cl_event event;
  bool is_marker, is_awaited;
  uint64_t sequence;
  uint64_t queued, first_queued;
  double seconds; // Expected, of its stretch.
} yk_checkpoint;

typedef struct yk_queue_state {
  uint64_t enqueued, completed; // Counts of commands.
  uint64_t stretch_queued;      // When the first command after the last checkpoint was enqueued.
  double stretch_seconds;
  uint64_t ended; // When the last completed one did.
  bool needs_flush;
  size_t first, count; // In the ring below.
  yk_checkpoint checkpoints[YK_QUEUE_DEPTH];
} yk_queue_state;

typedef struct yk_queues {
  const yk_context *context;
  yk_wakeup *wakeup; // Signalled by each event, if not NULL.
  cl_int failure; // Of the first command or flush that failed, after which the context is not used.
  yk_queue_state states[YK_QUEUE_COUNT];
} yk_queues;

// An error means that the command was not enqueued.
yoke_status yk_queues_enqueue(yk_queues *queues, const yk_command *command);
void yk_queues_flush(yk_queues *queues);

// Appends what has completed to `progress`, which has room for all queues' depths.
void yk_queues_poll(yk_queues *queues, yk_progress_list *progress);

// Blocks until the device is idle, then polls and lets go of every event.
void yk_queues_drain(yk_queues *queues, yk_progress_list *progress);
bool yk_queues_are_busy(const yk_queues *queues);

// When the next completion that holds something up is expected, if that is after `earliest`.
uint64_t yk_queues_due(yk_queues *queues, uint64_t earliest);
