// A context's queues as the thread that works them sees them: the commands in flight, the few
// events among them, and when those completed on the host's clock.
#pragma once

#include "devices/polled_read.h"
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
  bool is_paced;   // The application enqueued it, and may have left the queue empty in between.
  bool has_times;  // Otherwise the rest mean nothing.
  bool is_exact;   // `times` are those of the last command. Otherwise they span the stretch.
  uint64_t waited; // From when it could start until it was seen complete. This one always holds.
  uint64_t began;  // When the queue could start on the stretch.
  yk_times times;
} yk_progress;

typedef YK_ARRAY(yk_progress) yk_progress_list;

typedef struct yk_checkpoint {
  cl_event event;
  const yk_wakeup *signalled; // By its callback.
  yk_polled_read *read;       // Of its command, or NULL.
  bool is_marker, is_awaited, is_paced, has_times;
  uint64_t sequence;
  uint64_t queued, first_queued;
  double seconds; // Expected, of its stretch.
} yk_checkpoint;

typedef struct yk_queue_state {
  uint64_t enqueued, covered, completed; // Counts of commands. Checkpoints follow those covered.
  uint64_t stretch_queued; // When the first command after the last checkpoint was enqueued.
  double stretch_seconds, unflushed_seconds;
  bool stretch_is_paced;
  bool stretch_has_news; // It has the end of a run or of a batch.
  cl_event last_event;   // Of the last command, if it has one that is no checkpoint yet.
  bool is_untimed;       // The commands in flight are in the context's queue of that name.
  uint64_t printed;      // The latest command that may print, which only an event is sure to show.
  uint64_t seen;         // When a completion last was.
  uint64_t ended;        // When the last completed one did.
  size_t first, count;   // In the ring below.
  yk_checkpoint checkpoints[YK_QUEUE_DEPTH];
} yk_queue_state;

typedef struct yk_queues {
  const yk_context *context;
  bool is_paced;  // The commands are on the short way.
  cl_int failure; // Of the first command or flush that failed, after which the context is not used.
  yk_queue_state states[YK_QUEUE_COUNT];
  yk_polled_read reads[2]; // One waits for its late event while the other is in use.
} yk_queues;

// Where a command stands among those for its queue.
typedef enum yk_batch_place {
  YK_WITHIN_BATCH,
  YK_LAST_OF_BATCH, // Another batch has come.
  YK_LAST_FOR_NOW
} yk_batch_place;

// An error means that the command was not enqueued. One that is the last for now gets an event, as
// do those that are awaited or want times.
yoke_status yk_queues_enqueue(yk_queues *queues, const yk_command *command, yk_batch_place place);

// Makes sure that every command has been flushed, and will be seen to complete. False if the driver
// refused a marker, which leaves only draining.
bool yk_queues_cover(yk_queues *queues);

// Has the next completion in each queue signal the wakeup.
void yk_queues_signal(yk_queues *queues, yk_wakeup *wakeup);

// Appends what has completed to `progress`, which has room for all queues' depths.
void yk_queues_poll(yk_queues *queues, yk_progress_list *progress);

// Blocks until the device is idle, then polls and lets go of every event.
void yk_queues_drain(yk_queues *queues, yk_progress_list *progress);

// Once nothing is in flight. The areas of the polled reads can be freed afterwards.
void yk_queues_close(yk_queues *queues);

// The commands that have completed so far, and the others.
uint64_t yk_queues_completed(const yk_queues *queues);
uint64_t yk_queues_in_flight(const yk_queues *queues);

// When the next completion that holds something up is expected, if that is after `earliest`.
uint64_t yk_queues_due(yk_queues *queues, uint64_t earliest);
