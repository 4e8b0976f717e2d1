#include "devices/polled_read.h"

#include <string.h>

// The next read is often of the same buffer, and a byte that it leaves unchanged differs from its
// complement.
bool yk_polled_read_begin(yk_polled_read *read, const yk_command *command,
                          yk_command *out_command) {
  const yk_copy *copy = &command->copy;
  if (!read->area || read->target || read->late_event || command->is_launch || copy->to.storage ||
      copy->from.storage->image.type || copy->rows > 1 || copy->row_bytes > YK_POLLED_BYTES)
    return false;
  read->target = copy->to.host + copy->to.offset;
  read->size = copy->row_bytes;
  for (size_t i = 0; i < read->size; i++)
    read->area[i] = read->sentinels[i] = (unsigned char)~read->area[i];
  *out_command = *command;
  out_command->copy.to = (yk_rows){.host = (char *)read->area};
  return true;
}

bool yk_polled_read_has_arrived(const yk_polled_read *read) {
  for (size_t i = 0; i < read->size; i++)
    if (__atomic_load_n(&read->area[i], __ATOMIC_ACQUIRE) == read->sentinels[i])
      return false;
  return true;
}

void yk_polled_read_end(yk_polled_read *read, bool has_succeeded) {
  if (has_succeeded)
    memcpy(read->target, read->area, read->size);
  read->target = NULL;
}

static void release_late_event(yk_polled_read *read) {
  clReleaseEvent(read->late_event);
  read->late_event = NULL;
}

cl_int yk_polled_read_settle(yk_polled_read *read) {
  if (!read->late_event)
    return CL_COMPLETE;
  cl_int status = CL_QUEUED;
  cl_int error = clGetEventInfo(read->late_event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                                &status, NULL);
  if (status <= CL_COMPLETE)
    release_late_event(read);
  return error ? error : status;
}

void yk_polled_read_close(yk_polled_read *read) {
  if (!read->late_event)
    return;
  clWaitForEvents(1, &read->late_event);
  release_late_event(read);
}
