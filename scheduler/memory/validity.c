// Where bytes are valid now. That changes only as operations retire.
#include "scheduler/memory/replica.h"

bool yk_valid_commit_write(const yk_access *access) {
  yk_mark mark = yk_place_mark(access->place);
  return yk_region_map_assign(&access->data->valid, access->region, &mark);
}

bool yk_valid_commit_transfer(const yk_transfer *transfer) {
  transfer->to->is_proven = true;
  return yk_region_map_update(&transfer->data->valid, transfer->region, yk_marks_add_place,
                              transfer->to);
}

static void note_loss(yk_data *data, uint64_t job, const yk_error *cause) {
  if (data->loss_job != job)
    yk_error_replace(&data->loss, yoke_fail(YOKE_ERROR_DATA_LOST, "%s", yk_error_message(cause)));
  data->loss_job = job;
}

bool yk_valid_forfeit(const yk_access *access, uint64_t job, const yk_error *cause) {
  note_loss(access->data, job, cause);
  return yk_region_map_assign(&access->data->valid, access->region, NULL);
}

bool yk_valid_spoil(const yk_access *access, uint64_t job, const yk_error *cause) {
  yk_data *data = access->data;
  if (access->place != &data->host)
    return true;
  note_loss(data, job, cause);
  return yk_region_map_update(&data->valid, access->region, yk_marks_remove_place, access->place);
}

struct loss_search {
  const yk_data *data;
  const yk_error *cause;
};

static bool is_readable(void *context, yoke_region piece, yk_marks *marks) {
  struct loss_search *search = context;
  const yk_machine *machine = search->data->memory->machine;
  search->cause = &search->data->loss;
  YK_EACH (mark, *marks) {
    if (yk_mark_is_readable(machine, mark))
      return true;
    search->cause = &machine->losses[yk_mark_device(mark)];
  }
  yoke_fail(YOKE_ERROR_DATA_LOST, "%s of %s were lost: %s", yk_region_describe(piece).text,
            search->data->name, yk_error_message(search->cause));
  return false;
}

const yk_error *yk_valid_find_loss(const yk_access *access) {
  struct loss_search search = {access->data, NULL};
  return yk_region_map_visit(&access->data->valid, access->region, is_readable, &search)
             ? NULL
             : search.cause;
}
