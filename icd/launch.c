// Launches. What a driver would refuse at once is refused here, since yoke would do so only later.
#include "base/status.h"
#include "icd/command.h"
#include "icd/kernel.h"

typedef struct icd_launch {
  icd_command command;
  cl_kernel kernel;
  yoke_range range;
} icd_launch;

static size_t count_of(cl_kernel kernel) {
  return kernel->function->info.parameter_count;
}

static bool keep(icd_command *command) {
  cl_kernel *kernel = &((icd_launch *)command)->kernel;
  *kernel = icd_clCloneKernel(*kernel, NULL);
  for (size_t i = 0; *kernel && i < count_of(*kernel); i++)
    icd_clRetainMemObject((*kernel)->arguments[i].memory);
  return *kernel;
}

static void drop(icd_command *command) {
  cl_kernel kernel = ((icd_launch *)command)->kernel;
  for (size_t i = 0; i < count_of(kernel); i++)
    icd_clReleaseMemObject(kernel->arguments[i].memory);
  icd_clReleaseKernel(kernel);
}

// ---- Submitting

// Kernels cast `const` away, and write to buffers that are CL_MEM_READ_ONLY, so neither is enough
// by itself.
static bool is_only_read(cl_mem memory, const yoke_parameter *parameter) {
  return memory->root->is_unwritable ||
         (memory->flags & CL_MEM_READ_ONLY && parameter->qualifiers & YOKE_QUALIFIER_CONST) ||
         parameter->qualifiers & (YOKE_QUALIFIER_CONSTANT | YOKE_QUALIFIER_READ_ONLY);
}

// What nothing has written yet need not be sent to a device.
static yoke_arg arg_for_memory(cl_mem memory, const yoke_parameter *parameter) {
  if (!memory)
    return yoke_part(icd_machine.nothing, yoke_rows(0, 0, 0, 0), YOKE_READ);
  yoke_mode mode = is_only_read(memory, parameter)       ? YOKE_READ
                   : !memory->parent && memory->is_fresh ? YOKE_DISCARD
                                                         : YOKE_READ_WRITE;
  yoke_buffer *buffer = icd_memory_use(memory);
  return memory->twin ? yoke_whole(memory->twin, mode)
                      : yoke_part(buffer, yoke_bytes(memory->origin, memory->size), mode);
}

// Launches print in their queue's order. Two that write one buffer are in order anyway.
static yoke_status await_earlier_output(cl_command_queue queue, cl_kernel kernel,
                                        const yoke_arg *args) {
  uint64_t written = 0;
  for (size_t i = 0; i < count_of(kernel); i++) {
    cl_mem memory = kernel->arguments[i].memory;
    if (!memory || args[i].mode == YOKE_READ)
      continue;
    if (memory->serial == queue->printed_beside)
      return YOKE_OK;
    written = memory->serial;
  }
  queue->printed_beside = written;
  yoke_run *marker;
  YK_TRY(yoke_stream_mark(queue->stream, NULL, &marker));
  // A failure before it is for the program to hear of, and does not stop this launch.
  yoke_status status = yoke_run_wait(marker, YOKE_FOREVER) == YOKE_OK
                           ? YOKE_OK
                           : yoke_stream_follow(queue->stream, marker);
  yoke_run_release(marker);
  return status;
}

static yoke_status copy_twins(yoke_stream *stream, cl_kernel kernel, const yoke_arg *args,
                              bool is_after) {
  for (size_t i = 0; i < count_of(kernel); i++) {
    cl_mem image = kernel->arguments[i].memory;
    if (!image || !image->twin)
      continue;
    yoke_region pixels = yoke_bytes(image->origin, image->size);
    if (!is_after)
      YK_TRY(yoke_stream_copy(stream, image->twin, yoke_all(), image->buffer, pixels));
    else if (args[i].mode != YOKE_READ)
      YK_TRY(yoke_stream_copy(stream, image->buffer, pixels, image->twin, yoke_all()));
  }
  return YOKE_OK;
}

static yoke_status submit(icd_command *command, cl_command_queue queue) {
  cl_kernel kernel = ((icd_launch *)command)->kernel;
  const icd_function *function = kernel->function;
  yoke_arg args[YOKE_MAX_ARGS];
  for (size_t i = 0; i < count_of(kernel); i++) {
    const icd_argument *own = &kernel->arguments[i];
    const yoke_parameter *parameter = &function->parameters[i];
    args[i] = parameter->kind == YOKE_ARG_VALUE   ? yoke_value(own->value, own->size)
              : parameter->kind == YOKE_ARG_LOCAL ? yoke_local(own->size)
                                                  : arg_for_memory(own->memory, parameter);
  }
  if (function->info.prints)
    YK_TRY(await_earlier_output(queue, kernel, args));
  yoke_launch launch = {.struct_size = sizeof launch,
                        .kernel = function->kernel,
                        .range = ((icd_launch *)command)->range,
                        .args = args,
                        .arg_count = count_of(kernel)};
  YK_TRY(copy_twins(queue->stream, kernel, args, false));
  YK_TRY(yoke_stream_launch(queue->stream, &launch));
  return copy_twins(queue->stream, kernel, args, true);
}

// ---- Checking

// A kernel gets a copy of an image that lies over a buffer, and all of that is copied back.
static bool would_lose_writes(cl_kernel kernel, size_t index) {
  const yoke_parameter *parameters = kernel->function->parameters;
  cl_mem image = kernel->arguments[index].memory;
  if (!image || !image->twin || is_only_read(image, &parameters[index]))
    return false;
  for (size_t i = 0; i < count_of(kernel); i++) {
    cl_mem other = kernel->arguments[i].memory;
    if (other && other != image && other->root == image->root &&
        !is_only_read(other, &parameters[i]) && other->origin < image->origin + image->size &&
        image->origin < other->origin + other->size)
      return true;
  }
  return false;
}

static cl_int check_kernel(cl_command_queue queue, cl_kernel kernel) {
  if (!icd_is(queue, ICD_QUEUE))
    return CL_INVALID_COMMAND_QUEUE;
  if (!icd_is(kernel, ICD_KERNEL))
    return CL_INVALID_KERNEL;
  if (kernel->program->context != queue->context)
    return CL_INVALID_CONTEXT;
  for (size_t i = 0; i < count_of(kernel); i++) {
    if (!kernel->arguments[i].is_set)
      return CL_INVALID_KERNEL_ARGS;
    if (would_lose_writes(kernel, i)) {
      yoke_fail(YOKE_ERROR_INVALID, "kernel '%s' may write both an image and the buffer under it",
                kernel->function->name);
      return icd_explain(queue->context, CL_INVALID_OPERATION);
    }
  }
  if (count_of(kernel) <= YOKE_MAX_ARGS &&
      icd_kernel_local_memory(kernel) <= icd_machine.info.local_memory_bytes)
    return CL_SUCCESS;
  yoke_fail(YOKE_ERROR_INVALID,
            "kernel '%s' has more than %d arguments or %zu bytes of local memory",
            kernel->function->name, YOKE_MAX_ARGS, (size_t)icd_machine.info.local_memory_bytes);
  return icd_explain(queue->context, CL_OUT_OF_RESOURCES);
}

static cl_int check_group(const yoke_kernel_info *info, const yoke_range *range) {
  size_t items = 1;
  for (size_t i = 0; i < 3; i++) {
    size_t side = i < range->dimensions ? range->local[i] : 1;
    if (!side || (info->required_size[0] && side != info->required_size[i]) ||
        (range->global[i] % side && !info->has_partial_groups) ||
        __builtin_mul_overflow(items, side, &items) || items > info->work_group_size)
      return CL_INVALID_WORK_GROUP_SIZE;
    if (side > icd_machine.info.work_item_sizes[i])
      return CL_INVALID_WORK_ITEM_SIZE;
  }
  return CL_SUCCESS;
}

static cl_int enqueue(cl_command_queue queue, icd_launch *launch, const size_t *offset,
                      const size_t *global, const size_t *local, icd_events events) {
  static const icd_command_kind kind = {sizeof *launch, submit, keep, drop};
  ICD_TRY(check_kernel(queue, launch->kernel));
  yoke_range *range = &launch->range;
  const yoke_kernel_info *info = &launch->kernel->function->info;
  if (range->dimensions < 1 || range->dimensions > 3)
    return CL_INVALID_WORK_DIMENSION;
  if (!local && info->required_size[0])
    local = info->required_size;
  for (size_t i = 0; i < range->dimensions; i++) {
    if (!global || !global[i])
      return icd_enqueue_nothing(queue, launch->command.type, false, events);
    range->global[i] = global[i];
    range->local[i] = local ? local[i] : 0;
    range->offset[i] = offset ? offset[i] : 0;
    if (range->offset[i] > SIZE_MAX - global[i])
      return CL_INVALID_GLOBAL_OFFSET;
  }
  if (local)
    ICD_TRY(check_group(info, range));
  launch->command.kind = &kind;
  return icd_enqueue(queue, &launch->command, events);
}

cl_int icd_clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                                  const size_t *offset, const size_t *global, const size_t *local,
                                  cl_uint count, const cl_event *waits, cl_event *out_event) {
  icd_launch launch = {{.type = CL_COMMAND_NDRANGE_KERNEL}, kernel, {.dimensions = dimensions}};
  return enqueue(queue, &launch, offset, global, local, (icd_events){count, waits, out_event});
}

cl_int icd_clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint count,
                         const cl_event *waits, cl_event *out_event) {
  icd_launch launch = {{.type = CL_COMMAND_TASK}, kernel, {.dimensions = 1}};
  const size_t one = 1;
  return enqueue(queue, &launch, NULL, &one, &one, (icd_events){count, waits, out_event});
}
