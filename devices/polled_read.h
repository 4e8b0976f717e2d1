// A small download whose end is seen in its bytes, sooner than its event would tell. They arrive in
// an area that is full of sentinels, and all are there once no sentinel is left. A byte that equals
// its sentinel only means waiting for the event.
#pragma once

#include "base/tuning.h"
#include "devices/command.h"

typedef struct yk_polled_read {
  unsigned char *area; // Pinned, of YK_POLLED_BYTES.
  unsigned char sentinels[YK_POLLED_BYTES];
  char *target; // NULL unless a download is under way.
  size_t size;
  // Of a download that ended by its bytes. The area stays the driver's until this completes.
  cl_event late_event;
} yk_polled_read;

// Makes `*out_command` the same download into the area. False if the command is no small download,
// or the area is in use.
bool yk_polled_read_begin(yk_polled_read *read, const yk_command *command, yk_command *out_command);

bool yk_polled_read_has_arrived(const yk_polled_read *read);

// Gives the bytes to the download's own target if it succeeded.
void yk_polled_read_end(yk_polled_read *read, bool has_succeeded);

// Lets go of the late event if it has ended. Returns its status, or the driver's error.
cl_int yk_polled_read_settle(yk_polled_read *read);

// Waits for the late event, after which the area can be freed.
void yk_polled_read_close(yk_polled_read *read);
