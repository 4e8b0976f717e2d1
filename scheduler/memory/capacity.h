// A device's real capacity is less than its memory while another process has some of that. It is
// learnt from the allocations that the driver refuses.
#pragma once

#include "scheduler/memory/memory.h"

// The capacity is an estimate. A node may try for the bytes that it needs, unless as many have been
// refused since its job was submitted.
void yk_capacity_allow(const yk_bind_request *request, uint64_t needed_bytes);
