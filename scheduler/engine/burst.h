// A *burst* is the launches between two waits. In one whose kernels are so short that enqueueing is
// what takes the time, the caller's work for a launch should not come between two enqueues. With
// cores to spare the burst is *pipelined*: the device's thread enqueues one launch while the caller
// prepares the next. Without, its commands are *held back* and enqueued together, so that a CPU's
// driver does not fall asleep after each.
#pragma once

#include "scheduler/engine/state/state.h"

// For a visit that has added to the device's batch.
void yk_burst_extend(yk_engine *engine, size_t device);

bool yk_burst_is_pipelined(const yk_engine *engine, size_t device);
bool yk_burst_is_held_back(const yk_engine *engine, size_t device);

// At a wait. The next burst is taken to be like the one that it ends.
void yk_burst_end(yk_engine *engine, size_t device);
