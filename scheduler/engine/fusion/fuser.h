// Fuses the launches that follow each other in a device's batch. For the loop.
//
// Each launch stays an operation of its own, with its own place in the queue, and only their
// commands become one. So no other step knows of it: results, failures and the profile are those of
// the application's launches, whether they come from graphs or from streams.
#pragma once

#include "scheduler/engine/fusion/library.h"
#include "scheduler/engine/state/operation.h"

typedef struct yk_fuser yk_fuser;

// Gives one to each device that can have it. Stopping waits for the builders.
yoke_status yk_fusers_start(yk_engine *engine);
void yk_fusers_stop(yk_engine *engine);

// The rest accept NULL.

// For each operation that is sent, whose command is the last in the batch.
void yk_fuser_add(yk_fuser *self, yk_operation *operation, yk_command *command);

// Whether the launches at the end of the batch are the start of a fused kernel that is ready.
bool yk_fuser_expects_more(const yk_fuser *self);

// At the end of a turn. Returns whether the batch had better be kept for those that are expected.
// Otherwise it must be told when the batch is sent.
bool yk_fuser_end_turn(yk_fuser *self, bool is_urgent);
void yk_fuser_note_sent(yk_fuser *self);

// After a fault, which has emptied the batch.
void yk_fuser_reset(yk_fuser *self);

// Shares the time of a fused command among its operations, of which the last has got it.
void yk_fuser_learn(yk_operation *const *operations, size_t count, bool is_exact);
