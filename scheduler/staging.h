// The host's part of a transfer that goes through a device's pinned staging. For the loop.
#ifndef YOKE_SCHEDULER_STAGING_H
#define YOKE_SCHEDULER_STAGING_H

#include "scheduler/operation.h"

// Packs waiting uploads into the free slots; each is then ready to be sent.
void yk_staging_pack(yk_station *station);

// Gives a download a slot. False if none is free.
bool yk_staging_reserve(yk_operation *operation);
char *yk_staging_slot(const yk_operation *operation);

// Copies a complete download home, and then lists it as retirable.
void yk_staging_unpack(yk_operation *operation);

#endif
