// How results reach the threads that wait for them, and what those are told meanwhile.
#pragma once

#include "scheduler/engine/state/operation.h"

// For the loop: gives the status and this thread's message as the job's result, the first time.
void yk_job_report(yk_job *job, yoke_status status);

// So that a callback may ask about its own run, which has not been reported yet.
extern _Thread_local const yk_job *yk_job_in_callback;

// For a thread that is about to sleep until something ends. It lowers `waiters` again afterwards.
static inline void yk_waiter_enter(yk_engine *engine) {
  engine->waiters++;
  yk_loop_wake(engine->loop);
}

// ---- The bound on unfinished runs (backlog.c). From any thread.

// Under the loop's monitor, once the job has its serial.
void yk_backlog_add(yk_job *job);
void yk_backlog_remove(yk_job *job);

// For a job that was over the bound: whether half of the backlog has yet to go, and the wait for
// that.
bool yk_backlog_is_long(const yk_job *job);
void yk_backlog_await(yk_job *job);

// ---- What a job is waiting for (stall.c). From any thread but the loop's.

// It asks the loop unless there is a recent answer, and waits for that until the deadline. This
// thread's message then describes the result.
yk_stall yk_stall_of(yk_job *job, uint64_t deadline);

// Has the loop log what its oldest job waits for.
void yk_stall_log_oldest(yk_engine *engine);

// For a thread that must give up waiting if the job waits for the thread. It starts zeroed.
typedef struct yk_stall_watch {
  yk_stall stall;
  uint64_t since;
} yk_stall_watch;

// How long one thing has held the job up. Ask every YK_STALL_PERIOD.
uint64_t yk_stall_length(yk_job *job, yk_stall_watch *watch);

// For a thread that is about to wait: ends the pause at once if it is the exiting one.
void yk_pause_yield(yk_engine *engine);
