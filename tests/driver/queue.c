// In-order queues, and the thread that runs a device's commands. It is as unhelpful as the
// specification allows: nothing starts before a flush, and it hops between the queues at random.
#include "tests/driver/internal.h"

#include <stdlib.h>
#include <string.h>

enum {
  MODELLED_NANOSECONDS = 1000
};

static cl_uint argument_count(const command *work) {
  return work->kernel ? work->kernel->argument_count : 0;
}

static cl_int move_bytes(const command *work) {
  const side *target = &work->target, *source = &work->source;
  for (size_t at = 0; work->pattern_size && at < work->box[0]; at += work->pattern_size)
    memcpy(target->start + at, work->pattern, work->pattern_size);
  for (size_t slice = 0; source->start && slice < work->box[2]; slice++)
    for (size_t row = 0; row < work->box[1]; row++)
      memmove(target->start + slice * target->slice_pitch + row * target->row_pitch,
              source->start + slice * source->slice_pitch + row * source->row_pitch, work->box[0]);
  return CL_SUCCESS;
}

static cl_int inherited_failure(cl_event event) {
  for (cl_uint i = 0; i < event->wait_count; i++)
    if (event->waits[i]->status < 0)
      return event->waits[i]->status;
  return event->base.device->loss ? event->base.device->loss : event->queue->failure;
}

static cl_int execute(cl_event event) {
  cl_device_id device = event->base.device;
  const command *work = &event->command;
  uint64_t delay = 0;
  event->status = CL_RUNNING;
  event->times[2] = now();
  counts.devices[device - devices].kernels += work->kernel != NULL;
  cl_int status = strike(work->moment, device, work->kernel ? work->kernel->name : NULL, &delay);
  while (device->stalled && !device->loss)
    pthread_cond_wait(&device->work, &driver_lock);
  if (status || device->loss)
    return status ? status : device->loss;
  pthread_mutex_unlock(&driver_lock);
  status = work->kernel ? pocl_launch(work) : move_bytes(work);
  uint64_t modelled_end = event->times[2] + delay + MODELLED_NANOSECONDS;
  while (now() < modelled_end)
    continue;
  pthread_mutex_lock(&driver_lock);
  event->times[3] = device->described.clock == DRIVER_CLOCK_MODELLED ? modelled_end : now();
  if (status)
    misuse(status, "PoCL refused a launch with status %d", status);
  return device->loss ? device->loss : status;
}

static void run_first(cl_command_queue queue) {
  cl_event event = queue->first;
  cl_int status = inherited_failure(event);
  if (!status)
    status = execute(event);
  queue->failure = status;
  queue->first = event->next;
  event->queue = NULL;
  event_end(event, status);

  command *work = &event->command;
  for (cl_uint i = 0; i < argument_count(work); i++) {
    object_drop(work->arguments[i].buffer);
    free(work->arguments[i].value);
  }
  for (cl_uint i = 0; i < event->wait_count; i++)
    object_drop(event->waits[i]);
  free(work->arguments);
  free(event->waits);
  object_drop(work->target.buffer);
  object_drop(work->source.buffer);
  object_drop(event);
  object_drop(queue);
}

static bool can_start(cl_command_queue queue) {
  cl_event event = queue->first;
  if (!event || queue->base.device->loss)
    return event != NULL;
  for (cl_uint i = 0; i < event->wait_count; i++)
    if (event->waits[i]->status > CL_COMPLETE)
      return false;
  return event->serial <= queue->flushed && !queue->base.device->stalled;
}

static cl_command_queue choose_queue(cl_device_id device) {
  cl_command_queue chosen = NULL;
  uint64_t candidates = 0;
  for (cl_command_queue queue = device->queues; queue; queue = queue->next) {
    device->turn = device->turn * 6364136223846793005U + 1442695040888963407U;
    if (can_start(queue) && (device->turn >> 33) % ++candidates == 0)
      chosen = queue;
  }
  return chosen;
}

static void *serve(void *argument_device) {
  cl_device_id device = argument_device;
  HOLD_LOCK;
  for (;;) {
    if (event_call_back(device))
      continue;
    cl_command_queue queue = choose_queue(device);
    if (queue)
      run_first(queue);
    else
      pthread_cond_wait(&device->work, &driver_lock);
  }
  return NULL;
}

static void start_thread(cl_device_id device) {
  pthread_t thread;
  if (pthread_create(&thread, NULL, serve, device))
    abort();
  pthread_setname_np(thread, "test-driver");
  pthread_detach(thread);
  device->has_thread = true;
}

static cl_int check_buffer(cl_command_queue queue, cl_mem buffer) {
  if (buffer &&
      (!object_valid(buffer, DRIVER_BUFFER) || buffer->base.context != queue->base.context))
    return misuse(CL_INVALID_MEM_OBJECT, "a command uses a stale buffer, or another context's");
  return memory_make_resident(buffer);
}

static cl_int check_command(cl_command_queue queue, const command *work, ordering order) {
  if (!order.wait_count != !order.waits)
    return misuse(CL_INVALID_EVENT_WAIT_LIST, "a wait list and its length disagree");
  for (cl_uint i = 0; i < order.wait_count; i++)
    if (!object_valid(order.waits[i], DRIVER_EVENT) ||
        order.waits[i]->base.context != queue->base.context)
      return misuse(CL_INVALID_CONTEXT, "a wait list holds a stale event, or another context's");
  cl_int status = check_buffer(queue, work->target.buffer);
  if (!status)
    status = check_buffer(queue, work->source.buffer);
  for (cl_uint i = 0; !status && i < argument_count(work); i++)
    status = work->arguments[i].set ? check_buffer(queue, work->arguments[i].buffer)
                                    : misuse(CL_INVALID_KERNEL_ARGS, "argument %u is not set", i);
  return status;
}

static void capture(cl_event event, const command *work, ordering order) {
  event->command = *work;
  object_hold(work->target.buffer);
  object_hold(work->source.buffer);
  argument *arguments = duplicate(work->arguments, argument_count(work) * sizeof *arguments);
  for (cl_uint i = 0; i < argument_count(work); i++) {
    object_hold(arguments[i].buffer);
    if (arguments[i].value)
      arguments[i].value = duplicate(arguments[i].value, arguments[i].size);
  }
  event->command.arguments = arguments;
  event->waits = duplicate(order.waits, order.wait_count * sizeof(cl_event));
  event->wait_count = order.wait_count;
  for (cl_uint i = 0; i < order.wait_count; i++)
    object_hold(order.waits[i]);
}

cl_int queue_add(cl_command_queue queue, const command *work, ordering order) {
  cl_int status = check_command(queue, work, order);
  if (status)
    return status;
  counts.wait_lists += order.wait_count > 0;
  counts.launch_events += work->kernel && order.out_event;
  counts.untimed_launches += work->kernel && !queue->profiling;
  cl_event event = event_create(queue->base.context);
  capture(event, work, order);
  event->serial = ++queue->enqueued;
  event->profiling = queue->profiling;
  event->times[0] = event->times[1] = now();
  object_hold(event->queue = queue);
  object_hold(event);
  *(queue->first ? &queue->last->next : &queue->first) = event;
  queue->last = event;
  if (order.blocking)
    status = event_wait(event);
  if (order.out_event && !status)
    *order.out_event = event;
  else
    object_disown(event);
  return status;
}

void queue_flush(cl_command_queue queue) {
  if (queue->flushed == queue->enqueued)
    return;
  queue->flushed = queue->enqueued;
  pthread_cond_signal(&queue->base.device->work);
}

bool queue_uses_host_memory(cl_device_id device, const char *start, size_t size) {
  for (cl_command_queue queue = device->queues; queue && !device->loss; queue = queue->next)
    for (cl_event event = queue->first; event && !queue->failure; event = event->next)
      if ((uintptr_t)event->command.target.start - (uintptr_t)start < size ||
          (uintptr_t)event->command.source.start - (uintptr_t)start < size)
        return true;
  return false;
}

static void destroy_queue(void *self) {
  cl_command_queue queue = self, *link = &queue->base.device->queues;
  while (*link != queue)
    link = &(*link)->next;
  *link = queue->next;
}

static cl_command_queue create_queue(cl_context context, cl_device_id device,
                                     cl_command_queue_properties properties, cl_int *out_status) {
  HOLD_LOCK;
  cl_int status = admit(DRIVER_clCreateCommandQueue, context, DRIVER_CONTEXT);
  if (!status && device != context->base.device)
    status = misuse(CL_INVALID_DEVICE, "a queue was asked for on another context's device");
  if (!status && (properties & ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE))
    status = CL_INVALID_QUEUE_PROPERTIES;
  if (status)
    return created(NULL, status, out_status);
  cl_command_queue queue =
      object_create(DRIVER_QUEUE, sizeof *queue, &context->base, destroy_queue);
  queue->profiling = properties != 0;
  queue->next = device->queues;
  device->queues = queue;
  if (!device->has_thread)
    start_thread(device);
  return created(queue, CL_SUCCESS, out_status);
}

static cl_int flush(cl_command_queue queue) {
  HOLD_LOCK;
  cl_int status = admit(DRIVER_clFlush, queue, DRIVER_QUEUE);
  if (!status)
    queue_flush(queue);
  return status;
}

static cl_int finish(cl_command_queue queue) {
  HOLD_LOCK;
  cl_int status = admit(DRIVER_clFinish, queue, DRIVER_QUEUE);
  if (status)
    return status;
  if (queue->first)
    event_wait(queue->last);
  return queue->failure ? queue->failure : queue->base.device->loss;
}

static cl_int retain_queue(cl_command_queue queue) {
  HOLD_LOCK;
  return object_retain(DRIVER_clRetainCommandQueue, queue, DRIVER_QUEUE);
}

static cl_int release_queue(cl_command_queue queue) {
  HOLD_LOCK;
  if (object_valid(queue, DRIVER_QUEUE))
    queue_flush(queue);
  return object_release(DRIVER_clReleaseCommandQueue, queue, DRIVER_QUEUE);
}

void register_queue(void) {
  dispatch_table.clCreateCommandQueue = create_queue;
  dispatch_table.clFlush = flush;
  dispatch_table.clFinish = finish;
  dispatch_table.clRetainCommandQueue = retain_queue;
  dispatch_table.clReleaseCommandQueue = release_queue;
}
