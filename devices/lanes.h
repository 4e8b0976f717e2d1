// A context's queues as its dispatcher's thread sees them: the commands in flight, the few events
// among them, and when those completed on the host's clock.
#ifndef YOKE_DEVICES_LANES_H
#define YOKE_DEVICES_LANES_H

#include "devices/bell.h"
#include "devices/command.h"

// The most commands that a lane may have between being sent and their progress being taken.
enum {
  YK_LANE_DEPTH = 1024
};

// On the host's clock, and in this order.
typedef struct yk_times {
  uint64_t queued, submitted, started, ended;
} yk_times;

// A stretch of a lane has completed: the commands since its last progress, through `sequence`.
typedef struct yk_progress {
  uint64_t sequence;
  uint8_t lane;
  bool is_exact;  // `times` are those of the last command. Otherwise they span the stretch.
  uint64_t began; // When the lane could start on the stretch.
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

typedef struct yk_lane_state {
  uint64_t enqueued, completed; // Counts of commands.
  uint64_t stretch_queued;      // When the first command after the last checkpoint was enqueued.
  double stretch_seconds;
  uint64_t ended; // When the last completed one did.
  bool needs_flush;
  size_t first, count; // In the ring below.
  yk_checkpoint checkpoints[YK_LANE_DEPTH];
} yk_lane_state;

typedef struct yk_lanes {
  const yk_context *context;
  yk_bell *bell;  // Rung by each event, if not NULL.
  cl_int failure; // Of the first command or flush that failed, after which the context is not used.
  yk_lane_state states[YK_LANE_COUNT];
} yk_lanes;

// An error means that the command was not enqueued.
yoke_status yk_lanes_enqueue(yk_lanes *lanes, const yk_command *command);
void yk_lanes_flush(yk_lanes *lanes);

// Appends what has completed to `progress`, which has room for all lanes' depths.
void yk_lanes_poll(yk_lanes *lanes, yk_progress_list *progress);

// Blocks until the device is idle, then polls and lets go of every event.
void yk_lanes_drain(yk_lanes *lanes, yk_progress_list *progress);
bool yk_lanes_are_busy(const yk_lanes *lanes);

// When the next completion that holds something up is expected, if that is after `earliest`.
uint64_t yk_lanes_due(yk_lanes *lanes, uint64_t earliest);

#endif
