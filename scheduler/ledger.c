#include "scheduler/ledger.h"

static bool commit_write(yk_access *access) {
  return yk_region_map_assign(&access->data->ledger, access->region,
                              &(yk_mark){.place = access->place});
}

bool yk_ledger_commit(yk_operation *operation) {
  const yk_transfer *transfer = &operation->transfer;
  if (transfer->data)
    return yk_region_map_update(&transfer->data->ledger, transfer->region, yk_marks_add_place,
                                transfer->to);
  return yk_operation_each_access(operation, YK_WRITES, commit_write);
}

static bool is_in_place(yk_access *access) {
  return yk_region_map_has(&access->data->ledger, access->region, access->place);
}

bool yk_ledger_has_inputs(yk_operation *operation) {
  const yk_transfer *transfer = &operation->transfer;
  return transfer->data
             ? yk_region_map_has(&transfer->data->ledger, transfer->region, transfer->from)
             : yk_operation_each_access(operation, YK_READS, is_in_place);
}

static void note_loss(yk_data *data, const yk_job *job, const yk_error *cause) {
  if (data->loss_job == job->serial)
    return;
  data->loss_job = job->serial;
  yk_error_clear(&data->loss);
  // A loss that follows from another keeps the first cause, and messages do not grow.
  static const char because[] = " were lost: ";
  const char *message = yk_error_message(cause);
  const char *root = cause->status == YOKE_ERROR_DATA_LOST ? strstr(message, because) : NULL;
  yk_error_keep(&data->loss,
                yoke_fail(YOKE_ERROR_DATA_LOST, "%s", root ? root + strlen(because) : message));
}

static bool forfeit_write(yk_access *access) {
  const yk_job *job = access->operation->job;
  note_loss(access->data, job, &job->error);
  return yk_region_map_assign(&access->data->ledger, access->region, NULL);
}

bool yk_ledger_forfeit(yk_operation *operation) {
  return yk_operation_each_access(operation, YK_WRITES, forfeit_write);
}

static bool spoil_write(yk_access *access) {
  yk_data *data = access->data;
  if (access->place != &data->home)
    return true;
  note_loss(data, access->operation->job,
            &data->scheduler->stations[access->operation->device].loss);
  return yk_region_map_update(&data->ledger, access->region, yk_marks_remove_place, access->place);
}

bool yk_ledger_spoil(yk_operation *operation) {
  const yk_transfer *transfer = &operation->transfer;
  if (!transfer->data)
    return yk_operation_each_access(operation, YK_WRITES, spoil_write);
  return transfer->is_staged ||
         spoil_write(
             &(yk_access){operation, transfer->data, transfer->region, YOKE_DISCARD, transfer->to});
}

static bool check_piece(void *context, yoke_region piece, yk_marks *marks) {
  const yk_access *access = context;
  const yk_scheduler *scheduler = access->data->scheduler;
  const yk_error *cause = &access->data->loss;
  YK_EACH (mark, *marks) {
    if (yk_mark_is_copy(scheduler, mark))
      return true;
    cause = &scheduler->stations[((const yk_replica *)mark->place)->device].loss;
  }
  yoke_fail(YOKE_ERROR_DATA_LOST, "%s of %s were lost: %s", yk_region_describe(piece).text,
            access->data->name, yk_error_message(cause));
  access->operation->job->saw_loss = true;
  return false;
}

static bool check_read(yk_access *access) {
  return yk_region_map_visit(&access->data->ledger, access->region, check_piece, access);
}

yoke_status yk_ledger_check_inputs(yk_operation *operation) {
  return yk_operation_each_access(operation, YK_READS, check_read) ? YOKE_OK : YOKE_ERROR_DATA_LOST;
}
