// Keeps the ledgers, which say where bytes are valid now. For the loop. Those that change them give
// false when out of memory.
#ifndef YOKE_SCHEDULER_LEDGER_H
#define YOKE_SCHEDULER_LEDGER_H

#include "scheduler/operation.h"

// For an operation that succeeded.
bool yk_ledger_commit(yk_operation *operation);

// For a node that failed or was skipped: what it would have written is lost to its job's error.
bool yk_ledger_forfeit(yk_operation *operation);

// For an operation that was cut off with its device: host memory that it wrote to is not valid.
bool yk_ledger_spoil(yk_operation *operation);

// Whether all that an operation reads is valid where it will read it.
bool yk_ledger_has_inputs(yk_operation *operation);

// Fails, naming the bytes and why, if a node reads any that are lost.
yoke_status yk_ledger_check_inputs(yk_operation *operation);

#endif
