#include "scheduler/engine/steps/steps.h"

// Bars last for the jobs already submitted. Whether to try again after that is the application's
// choice.
static void bar_kernel(const yk_engine *engine, yk_kernel *kernel, size_t device,
                       yoke_status reason) {
  kernel->instances[device].barred_through = engine->jobs.serial;
  yk_error_replace(&kernel->bar, reason);
}

static void refuse_node(yk_operation *operation, const yk_error *error) {
  yk_job *job = operation->job;
  yk_kernel *kernel = yk_operation_node(operation)->kernel;
  size_t device = (size_t)operation->device;
  yk_error_replace(&job->last_refusal, yk_error_raise(error));
  // The application's own calls may have done part of the work, so they get no other device.
  bool is_final = error->status == YOKE_ERROR_HOST;
  yk_depend_on(job->engine, yk_job_add_refusers(job, operation->node,
                                                is_final ? UINT64_MAX : UINT64_C(1) << device));
  if (!yk_kernel_is_callback(kernel) && ++kernel->instances[device].refusals % YK_MAX_REFUSALS == 0)
    bar_kernel(job->engine, kernel, device, yk_error_raise(error));
}

// Returns whether the device can go on.
static bool absorb_refusal(yk_engine *engine, size_t device, const yk_fault *fault) {
  yk_device_state *state = &engine->devices[device];
  yk_operation *refused =
      YK_CONTAINER(state->queues[fault->queue].sent.first, yk_operation, task.item);
  yk_log_write(engine->machine->log, YOKE_LOG_WARNING, "%s refused a command: %s",
               yk_device_name(engine->machine, (int)device).text, yk_error_message(&fault->error));
  if (refused->fusion) { // Its members are tried again by themselves.
    yk_fusion_drop(refused->fusion, yk_error_message(&fault->error));
    return true;
  }
  yk_error_replace(&engine->memory->pools[device].last_refusal, yk_error_raise(&fault->error));
  yk_replica *const ends[] = {refused->transfer.from, refused->transfer.to};
  if (yk_capacity_learn(
          engine->memory, device, refused->transfer.data ? ends : refused->replicas.items,
          refused->transfer.data ? YK_COUNT(ends) : refused->replicas.count,
          refused->direction != YK_QUEUE_DOWNLOAD, refused->job->serial, engine->jobs.serial))
    return true;
  if (!refused->transfer.data) {
    refuse_node(refused, &fault->error);
  } else if (state->refused_transfers[refused->direction]++) { // A transfer gets a second try.
    if (refused->direction == YK_QUEUE_DOWNLOAD)
      return false;
    refused->transfer.to->barred_through = engine->jobs.serial;
  }
  return true;
}

// Any kernel that was in flight may be what killed the device. It gets one more, and if it may have
// faulted on a GPU that is not a CPU, where the same fault would end the process.
static void suspect(const yk_operation *operation, const yk_fault *fault) {
  yk_engine *engine = operation->job->engine;
  yk_kernel *kernel = yk_operation_node(operation)->kernel;
  size_t victim = (size_t)operation->device;
  if (kernel->last_loss == engine->machine->loss_count)
    return;
  kernel->last_loss = engine->machine->loss_count;
  kernel->deaths = operation->job->serial <= kernel->suspect_through ? kernel->deaths + 1 : 1;
  kernel->suspect_through = engine->jobs.serial;
  bool spares_cpus = !fault->is_gone && !yk_machine_is_cpu(engine->machine, victim);
  for (size_t i = 0; i < engine->machine->count; i++)
    if (kernel->deaths > 1 || (spares_cpus && yk_machine_is_cpu(engine->machine, i)))
      bar_kernel(engine, kernel, i,
                 yoke_fail(YOKE_ERROR_DEVICE, "not tried, since kernel '%s' was running when %s",
                           kernel->name, yk_error_message(&engine->machine->losses[victim])));
}

static bool spoil(yk_operation *operation, const yk_access *access) {
  return yk_valid_spoil(access, operation->job->serial,
                        &operation->job->engine->machine->losses[operation->device]);
}

void yk_fault_handle(yk_engine *engine, size_t device, const yk_fault *fault) {
  if (fault->is_fatal || !absorb_refusal(engine, device, fault))
    yk_machine_lose(engine->machine, device, &fault->error);
  YK_LIST_EACH (operation, engine->operations.all, yk_operation, item) {
    if (operation->device != (int)device ||
        (operation->state != YK_OPERATION_SENT && operation->state != YK_OPERATION_COMPLETE))
      continue;
    bool is_node = !operation->transfer.data;
    if (operation->sequence <= fault->enqueued[operation->queue]) {
      if (!operation->transfer.is_staged)
        yk_depend_on(engine, yk_operation_each_access(operation, YK_WRITES, spoil));
      if (is_node)
        suspect(operation, fault);
    }
    operation->job->active_nodes -= is_node;
    operation->state = YK_OPERATION_WAITING;
  }
  yk_dispatch_reset(engine, device);
  engine->needs_rewind = true;
}

void yk_faults_check_silence(yk_engine *engine) {
  double timeout = engine->options->device_timeout;
  for (size_t i = 0; i < engine->machine->count; i++) {
    const yk_device_state *state = &engine->devices[i];
    if (!state->sent_operations || yk_seconds(uv_hrtime() - state->last_progress) <= timeout)
      continue;
    yk_dispatcher_abandon(engine->machine->dispatchers[i]);
    yk_fault fault = {.is_fatal = true, .is_gone = true};
    memset(fault.enqueued, 0xff, sizeof fault.enqueued);
    yk_error_keep(
        &fault.error,
        yoke_fail(YOKE_ERROR_DEVICE, "it finished nothing within the timeout of %g s", timeout));
    yk_fault_handle(engine, i, &fault);
    yk_error_clear(&fault.error);
  }
}
