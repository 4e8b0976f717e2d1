// The libuv loop that owns the scheduling state. It never blocks, and works in short turns.
#ifndef YOKE_SCHEDULER_LOOP_H
#define YOKE_SCHEDULER_LOOP_H

#include "scheduler/state.h"

yoke_status yk_loop_open(yk_scheduler *scheduler);
yoke_status yk_loop_start(yk_scheduler *scheduler);

// Runs the tasks posted so far and joins the thread. Others may still signal the loop.
void yk_loop_stop(yk_scheduler *scheduler);

// When no other thread is left.
void yk_loop_close(yk_scheduler *scheduler);

#endif
