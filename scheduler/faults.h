// What happens when a driver refuses a command, or a device fails or falls silent. For the loop.
#ifndef YOKE_SCHEDULER_FAULTS_H
#define YOKE_SCHEDULER_FAULTS_H

#include "scheduler/operation.h"

// Takes back what the device had been sent, and asks for a rewind. No operation may be retirable.
void yk_fault_handle(yk_scheduler *scheduler, size_t device, const yk_fault *fault);

// The same for each device that has been silent for longer than the runtime's timeout.
void yk_faults_check_silence(yk_scheduler *scheduler);

#endif
