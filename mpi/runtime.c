#include "mpi/runtime.h"

#include "base/checks.h"
#include "mpi/gather.h"
#include "mpi/sharing.h"

#include <stdio.h>
#include <strings.h>
#include <unistd.h>

enum {
  MOST_CALLBACKS = 64
};

yoke_status yk_call_begin(yoke_mpi_runtime *runtime) {
  uv_mutex_lock(&runtime->call_mutex);
  if (runtime->is_open)
    return YOKE_OK;
  uv_mutex_unlock(&runtime->call_mutex);
  return YK_FAIL(YOKE_ERROR_INVALID, "the runtime was closed, by a call or by MPI_Finalize");
}

yoke_status yk_call_agree(yoke_mpi_runtime *runtime, yoke_status status, yk_agreement *agreement) {
  static const char *const descriptions[] = {"creates the runtime", "submits a graph",
                                             "gathers the profile", "closes the runtime"};
  YK_TRY(yk_group_agree(&runtime->calls, status, agreement));
  if (agreement->least.call == agreement->most.call)
    return YOKE_OK;
  return YK_FAIL(YOKE_ERROR_INVALID, "the ranks make different calls: one %s while another %s",
                 descriptions[agreement->least.call], descriptions[agreement->most.call]);
}

static yoke_status check_mpi(MPI_Comm communicator) {
  int is_initialized, is_finalized, level, is_between_groups;
  MPI_Initialized(&is_initialized);
  MPI_Finalized(&is_finalized);
  if (!is_initialized || is_finalized)
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "create the runtime between MPI_Init_thread and MPI_Finalize");
  YK_TRY(YK_MPI(MPI_Query_thread(&level)));
  if (level < MPI_THREAD_SERIALIZED)
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "MPI's thread level is %s, and yoke calls it from threads of its own: ask "
                   "MPI_Init_thread for MPI_THREAD_MULTIPLE",
                   level == MPI_THREAD_SINGLE ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED");
  if (communicator == MPI_COMM_NULL)
    return YK_FAIL(YOKE_ERROR_INVALID, "the communicator is MPI_COMM_NULL");
  YK_TRY(YK_MPI(MPI_Comm_test_inter(communicator, &is_between_groups)));
  return is_between_groups ? YK_FAIL(YOKE_ERROR_INVALID, "it takes no intercommunicator") : YOKE_OK;
}

static const char *variable(const char *name) {
  const char *value = secure_getenv(name);
  return value && *value ? value : NULL;
}

// Only the gathered profile is written, so this takes the path from the local runtime, and leaves
// it the timing that the path implies.
static yoke_status take_profile_path(yoke_mpi_runtime *runtime, yoke_runtime_options *options) {
  const char *path = options->profile_path ? options->profile_path : variable("YOKE_PROFILE");
  options->profile_path = "";
  if (!path || !*path)
    return YOKE_OK;
  const char *extension = strrchr(path, '.');
  if (!options->timing && !variable("YOKE_TIMING") && extension &&
      strcasecmp(extension, ".txt") != 0)
    options->timing = YOKE_TIMING_FULL;
  char *folder = *path == '/' ? NULL : get_current_dir_name(), *whole;
  int length = asprintf(&whole, "%s%s%s", folder ? folder : "", folder ? "/" : "", path);
  free(folder);
  if (length < 0)
    return YK_OUT_OF_MEMORY();
  runtime->profile_path = whole;
  return YOKE_OK;
}

// So that a bad path shows now, and not after the job.
static yoke_status try_profile_path(const yoke_mpi_runtime *runtime) {
  if (runtime->rank != 0 || !runtime->profile_path)
    return YOKE_OK;
  yoke_profile *profile;
  YK_TRY(yoke_runtime_profile(runtime->local, &profile));
  yoke_status status = yoke_profile_write(profile, runtime->profile_path);
  yoke_profile_release(profile);
  return status;
}

static yoke_status count_tags(yoke_mpi_runtime *runtime) {
  int *largest, is_set;
  YK_TRY(YK_MPI(MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &largest, &is_set)));
  runtime->tag_count = (uint64_t)*largest + 1;
  return YOKE_OK;
}

static yoke_status start(yoke_mpi_runtime *runtime) {
  YK_TRY(try_profile_path(runtime));
  YK_TRY(count_tags(runtime));
  YK_TRY(yoke_buffer_create(runtime->local, 1, NULL, &runtime->run_token));
  YK_TRY(yk_progress_start(&runtime->progress));
  YK_TRY(yk_workers_start(&runtime->finisher, "yoke-finisher", 1));
  return yk_workers_start(&runtime->callbacks, "yoke-callback", MOST_CALLBACKS);
}

// A rank goes through every collective step, whatever has failed on it.
static yoke_status open_runtime(yoke_mpi_runtime *runtime, MPI_Comm communicator,
                                const yoke_runtime_options *given) {
  YK_TRY(yk_group_open(communicator, &runtime->calls));
  YK_TRY(yk_group_open(communicator, &runtime->completions));
  YK_TRY(yk_group_open(communicator, &runtime->progress.group));
  runtime->rank = runtime->calls.rank;
  runtime->size = runtime->calls.size;
  yk_agreement agreement = {.own.call = YK_CALL_CREATE};
  yoke_runtime_options options;
  yoke_status status = YK_READ_SIZED(&options, given, share_user);
  if (status == YOKE_OK)
    status = take_profile_path(runtime, &options);
  YK_TRY(yk_call_agree(runtime, status, &agreement));
  status = yk_sharing_open(&runtime->calls, options, &runtime->local);
  return yk_call_agree(runtime, status == YOKE_OK ? start(runtime) : status, &agreement);
}

static void stop(yoke_mpi_runtime *runtime) {
  yk_workers_stop(&runtime->finisher);
  yk_workers_stop(&runtime->callbacks);
  yk_progress_stop(&runtime->progress);
  yk_group_close(&runtime->progress.group);
  yk_group_close(&runtime->completions);
  yk_group_close(&runtime->calls);
}

void yk_mpi_runtime_release(yoke_mpi_runtime *runtime) {
  if (!yk_release(&runtime->refcount))
    return;
  yoke_buffer_release(runtime->run_token);
  yoke_runtime_release(runtime->local);
  uv_mutex_destroy(&runtime->call_mutex);
  yk_monitor_destroy(&runtime->monitor);
  free(runtime->profile_path);
  free(runtime);
}

// Until every rank closes, the others' calls are answered, with an error.
static yoke_status part_with_ranks(yoke_mpi_runtime *runtime) {
  yk_agreement agreement = {
      .own = {.call = YK_CALL_CLOSE, .flag = runtime->rank == 0 && runtime->profile_path}};
  yoke_status status;
  do
    status = yk_call_agree(runtime, YOKE_OK, &agreement);
  while (status != YOKE_OK && agreement.is_reduced);
  YK_TRY(status);
  if (!agreement.most.flag)
    return YOKE_OK;
  yoke_profile *profile = NULL;
  YK_TRY(yk_gather_profile(&runtime->calls, runtime->local, &profile));
  status = profile ? yoke_profile_write(profile, runtime->profile_path) : YOKE_OK;
  yoke_profile_release(profile);
  return yk_call_agree(runtime, status, &agreement);
}

// A run's callback may submit another, so calls are shut out only once all is quiet.
static yoke_status shut(yk_closable *closable) {
  yoke_mpi_runtime *runtime = YK_CONTAINER(closable, yoke_mpi_runtime, closable);
  for (bool is_quiet = false; !is_quiet;) {
    yk_lock(&runtime->monitor);
    uint64_t returned = runtime->tags_returned;
    yk_unlock(&runtime->monitor);
    yk_workers_drain(&runtime->finisher, YK_NEVER);
    yk_workers_drain(&runtime->callbacks, YK_NEVER);
    uv_mutex_lock(&runtime->call_mutex);
    is_quiet = runtime->tags_taken == returned;
    runtime->is_open = !is_quiet;
    uv_mutex_unlock(&runtime->call_mutex);
  }
  yk_error error = {0};
  yk_error_keep(&error, part_with_ranks(runtime));
  stop(runtime);
  return yk_error_take(&error);
}

static yoke_status open_listed(yoke_mpi_runtime *runtime, MPI_Comm communicator,
                               const yoke_runtime_options *options) {
  runtime->closable.close = shut;
  YK_TRY(yk_closable_begin_open(&runtime->closable));
  yk_error error = {0};
  yk_error_keep(&error, open_runtime(runtime, communicator, options));
  if (error.status) {
    stop(runtime);
    yk_closable_closed(&runtime->closable);
  } else {
    runtime->is_open = true;
    yk_closable_opened(&runtime->closable);
  }
  return yk_error_take(&error);
}

yoke_status yoke_mpi_runtime_create(MPI_Comm communicator, const yoke_runtime_options *options,
                                    yoke_mpi_runtime **out_runtime) {
  YK_CLEAR_OUT(out_runtime);
  YK_TRY(check_mpi(communicator));
  yoke_mpi_runtime *runtime = calloc(1, sizeof *runtime);
  if (!runtime)
    return YK_OUT_OF_MEMORY();
  uv_mutex_init(&runtime->call_mutex);
  yk_monitor_init(&runtime->monitor);
  yk_error error = {0};
  yk_error_keep(&error, open_listed(runtime, communicator, options));
  if (error.status)
    yk_mpi_runtime_release(runtime);
  else
    *out_runtime = runtime;
  return yk_error_take(&error);
}

yoke_status yoke_mpi_runtime_close(yoke_mpi_runtime *runtime) {
  if (!runtime)
    return YOKE_OK;
  if (yk_workers_current() == &runtime->callbacks)
    return YK_FAIL(YOKE_ERROR_INVALID,
                   "a run's callback cannot close the runtime, which waits for it");
  yk_error error = {0};
  yk_error_keep(&error, yk_closable_close(&runtime->closable));
  yk_mpi_runtime_release(runtime);
  return yk_error_take(&error);
}

yoke_runtime *yoke_mpi_runtime_local(const yoke_mpi_runtime *runtime) {
  return runtime ? runtime->local : NULL;
}

yoke_status yoke_mpi_runtime_profile(yoke_mpi_runtime *runtime, yoke_profile **out_profile) {
  YK_CLEAR_OUT(out_profile);
  if (!runtime)
    return YK_NULL_HANDLE("the runtime");
  YK_TRY(yk_call_begin(runtime));
  yoke_status status =
      yk_call_agree(runtime, YOKE_OK, &(yk_agreement){.own.call = YK_CALL_PROFILE});
  if (status == YOKE_OK)
    status = yk_gather_profile(&runtime->calls, runtime->local, out_profile);
  uv_mutex_unlock(&runtime->call_mutex);
  return status;
}

yoke_status yoke_mpi_runtime_totals(yoke_mpi_runtime *runtime, yoke_mpi_totals *out_totals) {
  if (!runtime)
    return YK_NULL_HANDLE("the runtime");
  const yk_progress_thread *progress = &runtime->progress;
  yoke_mpi_totals totals = {.messages_sent = progress->messages[true],
                            .bytes_sent = progress->bytes[true],
                            .messages_received = progress->messages[false],
                            .bytes_received = progress->bytes[false],
                            .owned_bytes = runtime->owned_bytes,
                            .copy_bytes = runtime->copy_bytes};
  return YK_WRITE_SIZED(out_totals, &totals, copy_bytes);
}

int yoke_mpi_block_cyclic(int ranks, int grid_rows, size_t row, size_t column) {
  if (grid_rows == 0)
    for (int rows = 1; rows <= ranks / rows; rows++)
      grid_rows = ranks % rows ? grid_rows : rows;
  if (ranks < 1 || grid_rows < 1 || ranks % grid_rows)
    return -1;
  size_t grid_columns = (size_t)(ranks / grid_rows);
  return (int)(row % (size_t)grid_rows * grid_columns + column % grid_columns);
}
