// Puts back the signal handlers that drivers displace when they start or compile.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Any address in the driver's library. One that traps division keeps its handler for SIGFPE.
void yk_signals_add_driver(const void *address, bool traps_division);

// Takes the process's shared objects after the first `known` for drivers'. Returns how many it
// passed over, so SIZE_MAX only counts them.
size_t yk_signals_claim_objects(size_t known);

// Calls come in pairs around calls to drivers, and may overlap between threads.
void yk_signals_guard(void);
void yk_signals_restore(void);
