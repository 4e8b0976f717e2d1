#include "scheduler/faults.h"

#include "scheduler/capacity.h"
#include "scheduler/dispatch.h"
#include "scheduler/ledger.h"
#include "scheduler/placement.h"

// Each refusal costs a rewind, so after this many the kernel's other nodes are not offered either.
enum {
  MAX_REFUSALS = 8
};

static void replace_error(yk_error *error, yoke_status status) {
  yk_error_clear(error);
  yk_error_keep(error, status);
}

// Bars last for the jobs already submitted. Whether to try again after that is the application's
// choice.
static void bar_kernel(yk_kernel *kernel, size_t device, yoke_status reason) {
  kernel->instances[device].barred_through = kernel->scheduler->job_serial;
  replace_error(&kernel->bar, reason);
}

static void refuse_node(yk_operation *operation, const yk_error *error) {
  yk_job *job = operation->job;
  yk_kernel *kernel = yk_operation_node(operation)->kernel;
  size_t device = (size_t)operation->device;
  replace_error(&job->last_refusal, yk_error_raise(error));
  // The application's own calls may have done part of the work, so they get no other device.
  bool is_final = error->status == YOKE_ERROR_HOST;
  yk_depend_on(job->scheduler,
               yk_place_never(job, operation->node, is_final ? UINT64_MAX : UINT64_C(1) << device));
  if (!yk_kernel_is_callback(kernel) && ++kernel->instances[device].refusals % MAX_REFUSALS == 0)
    bar_kernel(kernel, device, yk_error_raise(error));
}

// Returns whether the operation is worth another try on its device: with copies in place of a view,
// as of memory that is read-only, or with more room.
static bool absorb_storage_refusal(const yk_operation *refused, const yk_error *error) {
  yk_replica *const ends[] = {refused->transfer.from, refused->transfer.to};
  yk_replica *const *replicas = refused->transfer.data ? ends : refused->replicas.items;
  bool lacks_memory = error->status == YOKE_ERROR_MEMORY, lacks_view = false;
  for (size_t i = 0; i < (refused->transfer.data ? YK_COUNT(ends) : refused->replicas.count); i++) {
    yk_replica *replica = replicas[i];
    if (!replica || !replica->storage || !replica->storage->is_refused)
      continue;
    replica->storage->is_refused = false;
    bool is_view = replica->place != replica;
    replica->data->holdings[replica->device].has_no_views |= is_view;
    *(is_view ? &lacks_view : &lacks_memory) = true;
  }
  return lacks_view ||
         (lacks_memory && refused->lane != YK_LANE_DOWNLOAD && yk_capacity_learn(refused));
}

// Returns whether the device can go on.
static bool absorb_refusal(yk_scheduler *scheduler, size_t device, const yk_fault *fault) {
  yk_station *station = &scheduler->stations[device];
  yk_operation *refused =
      YK_CONTAINER(station->queues[fault->lane].sent.first, yk_operation, task.item);
  yk_log_write(scheduler->log, YOKE_LOG_WARNING, "%s refused a command: %s",
               yk_station_name(scheduler, (int)device).text, yk_error_message(&fault->error));
  replace_error(&station->last_refusal, yk_error_raise(&fault->error));
  if (absorb_storage_refusal(refused, &fault->error))
    return true;
  if (!refused->transfer.data) {
    refuse_node(refused, &fault->error);
  } else if (station->refused_transfers[refused->lane]++) { // A transfer gets a second try.
    if (refused->lane == YK_LANE_DOWNLOAD)
      return false;
    refused->transfer.to->barred_through = scheduler->job_serial;
  }
  return true;
}

// Any kernel that was in flight may be what killed the device. It gets one more, and if it may have
// faulted on a GPU that is not a CPU, where the same fault would end the process.
static void suspect(const yk_operation *operation, const yk_fault *fault) {
  yk_scheduler *scheduler = operation->job->scheduler;
  yk_kernel *kernel = yk_operation_node(operation)->kernel;
  const yk_station *victim = &scheduler->stations[operation->device];
  if (kernel->last_loss == scheduler->losses)
    return;
  kernel->last_loss = scheduler->losses;
  kernel->deaths = operation->job->serial <= kernel->suspect_through ? kernel->deaths + 1 : 1;
  kernel->suspect_through = scheduler->job_serial;
  bool spares_cpus = !fault->is_gone && !(victim->context->device->capabilities & YOKE_DEVICE_CPU);
  for (size_t i = 0; i < scheduler->station_count; i++)
    if (kernel->deaths > 1 ||
        (spares_cpus && scheduler->stations[i].context->device->capabilities & YOKE_DEVICE_CPU))
      bar_kernel(kernel, i,
                 yoke_fail(YOKE_ERROR_DEVICE, "not tried, since kernel '%s' was running when %s",
                           kernel->name, yk_error_message(&victim->loss)));
}

static void lose(yk_scheduler *scheduler, size_t device, const yk_fault *fault) {
  yk_station *station = &scheduler->stations[device];
  yk_error_keep(&station->loss, yoke_fail(YOKE_ERROR_DEVICE, "%s was lost: %s",
                                          yk_station_name(scheduler, (int)device).text,
                                          yk_error_message(&fault->error)));
  yk_log_write(scheduler->log, YOKE_LOG_WARNING, "%s", yk_error_message(&station->loss));
  station->is_lost = true;
  scheduler->losses++;
}

void yk_fault_handle(yk_scheduler *scheduler, size_t device, const yk_fault *fault) {
  if (fault->is_fatal || !absorb_refusal(scheduler, device, fault))
    lose(scheduler, device, fault);
  YK_LIST_EACH (operation, scheduler->operations, yk_operation, item) {
    if (operation->device != (int)device ||
        (operation->state != YK_OPERATION_SENT && operation->state != YK_OPERATION_COMPLETE))
      continue;
    bool is_node = !operation->transfer.data;
    if (operation->sequence <= fault->enqueued[operation->lane]) {
      yk_depend_on(scheduler, yk_ledger_spoil(operation));
      if (is_node)
        suspect(operation, fault);
    }
    operation->job->active_nodes -= is_node;
    operation->state = YK_OPERATION_WAITING;
  }
  yk_dispatch_reset(scheduler, device);
  scheduler->needs_rewind = true;
}

void yk_faults_check_silence(yk_scheduler *scheduler) {
  double timeout = scheduler->options.device_timeout;
  for (size_t i = 0; i < scheduler->station_count && timeout > 0; i++) {
    const yk_station *station = &scheduler->stations[i];
    if (!station->sent_operations || yk_seconds(uv_hrtime() - station->last_progress) <= timeout)
      continue;
    yk_dispatcher_abandon(station->dispatcher);
    yk_fault fault = {.is_fatal = true, .is_gone = true};
    memset(fault.enqueued, 0xff, sizeof fault.enqueued);
    yk_error_keep(
        &fault.error,
        yoke_fail(YOKE_ERROR_DEVICE, "it finished nothing within the timeout of %g s", timeout));
    yk_fault_handle(scheduler, i, &fault);
    yk_error_clear(&fault.error);
  }
}
