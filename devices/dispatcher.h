// A device's thread. It makes the driver calls that may block, and says what has completed.
//
// For the short way, one of the application's threads may borrow the queues and do the same. What
// it leaves in flight is unattended: it may have no event, and the device's thread looks after it
// only when it is asked to, or when nobody else has for a while.
#pragma once

#include "base/log.h"
#include "base/loop.h"
#include "base/tuning.h"
#include "devices/queues.h"

typedef struct yk_dispatcher yk_dispatcher;

// Pinned host memory through which other host memory is copied: this many slots for uploads, and
// then as many for downloads.
enum {
  YK_STAGING_SLOTS = 16
};

typedef struct yk_staging {
  char *bytes;
  size_t slot_bytes;
} yk_staging;

// After a fault the device has nothing in flight, and every command not reported complete is void.
typedef struct yk_fault {
  yk_error error; // The caller clears it.
  bool is_fatal;  // Otherwise the driver only refused the next command of `queue`.
  bool is_gone;   // The driver said that the device itself went away.
  uint8_t queue;
  uint64_t enqueued[YK_QUEUE_COUNT];
} yk_fault;

// `news` is signalled when there is progress or a fault to take.
yoke_status yk_dispatcher_start(yk_context *context, yk_loop *news, yk_log *log,
                                yk_dispatcher **out_dispatcher);
yk_staging yk_dispatcher_staging(const yk_dispatcher *dispatcher);

void yk_dispatcher_allow_spinning(yk_dispatcher *dispatcher);

// Wakes the thread, and keeps it awake until then.
void yk_dispatcher_alert(yk_dispatcher *dispatcher, uint64_t end);

bool yk_dispatcher_is_awake(const yk_dispatcher *dispatcher);

// With the last two, the thread enqueues in a borrower's place.
typedef enum yk_delivery {
  YK_DELIVERY_ATTENDED,
  YK_DELIVERY_UNATTENDED,
  YK_DELIVERY_AWAITED // The caller listens next. The batch may be empty.
} yk_delivery;

// Empties the batch, or leaves it and returns false when out of memory. It needs none once the
// thread has taken the batch before, so trying again comes to an end.
bool yk_dispatcher_send(yk_dispatcher *dispatcher, yk_batch *batch, yk_delivery delivery);

// Spins until there is news, the deadline or `*is_over`. Returns whether there is news, which has
// not been signalled: the caller takes it, or has it taken.
bool yk_dispatcher_listen(yk_dispatcher *dispatcher, uint64_t deadline, const atomic_bool *is_over);

// Runs the task on the device's thread, before any command sent later. The commands that name its
// object must be complete or void.
void yk_dispatcher_dispose(yk_dispatcher *dispatcher, yk_task *task);

// The progress lasts until the next call. Returns whether it is followed by a fault, in which case
// the commands already sent are dropped, and those sent from now on are numbered after the
// completed ones.
bool yk_dispatcher_take(yk_dispatcher *dispatcher, const yk_progress_list **out_progress,
                        yk_fault *out_fault);

// Has the thread watch what is unattended, from now until the next borrowing.
void yk_dispatcher_attend(yk_dispatcher *dispatcher);

// Has the thread signal news once the queues have not been borrowed for a while, as it does after
// any borrowing.
void yk_dispatcher_remind(yk_dispatcher *dispatcher);

// Takes the queues and empties the batch, unless the thread has them or has work that comes first.
// No command of the batch may block. It must not race with sending or attending. Call one of the
// next two after it.
bool yk_dispatcher_borrow(yk_dispatcher *dispatcher, yk_batch *batch);

// Enqueues the batch and returns the queues.
void yk_dispatcher_enqueue(yk_dispatcher *dispatcher);

// The same, but first waits for progress, the deadline, other work for the thread, or `*is_over`
// with a call of the next. Progress signals no news: the caller takes it, or has it taken.
void yk_dispatcher_await(yk_dispatcher *dispatcher, uint64_t deadline, const atomic_bool *is_over);
void yk_dispatcher_disturb(yk_dispatcher *dispatcher);

// Gives up on a silent device: nothing more is enqueued or reported.
void yk_dispatcher_abandon(yk_dispatcher *dispatcher);

// Waits until the thread has nothing to do, or until the deadline.
void yk_dispatcher_settle(yk_dispatcher *dispatcher, uint64_t deadline);

// Ends the thread and frees everything. A thread that is still inside the driver at the deadline is
// left to do that by itself, should it ever return.
void yk_dispatcher_stop(yk_dispatcher *dispatcher, uint64_t deadline);
