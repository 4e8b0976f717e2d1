#include "icd/device.h"

#include "icd/features.h"
#include "icd/platform.h"

#include <stdio.h>
#include <time.h>

static struct _cl_device_id devices[ICD_DEVICE_HANDLES] = {
    {{.dispatch = &icd_dispatch, .kind = ICD_DEVICE}, CL_DEVICE_TYPE_GPU},
    {{.dispatch = &icd_dispatch, .kind = ICD_DEVICE}, CL_DEVICE_TYPE_CPU},
    {{.dispatch = &icd_dispatch, .kind = ICD_DEVICE}, CL_DEVICE_TYPE_ACCELERATOR}};

#define ANY_TYPE (CL_DEVICE_TYPE_GPU | CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_ACCELERATOR)

static cl_device_id device_for(cl_device_type asked) {
  cl_device_type type =
      asked & (icd_machine.type | CL_DEVICE_TYPE_DEFAULT) ? icd_machine.type : asked;
  size_t i = 0;
  while (i + 1 < YK_COUNT(devices) && !(devices[i].type & type))
    i++;
  return &devices[i];
}

// A loader counts devices while it is still starting, when yoke could not call the drivers through
// it. So only a call that wants the handle opens them.
cl_int icd_clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint capacity,
                          cl_device_id *out_devices, cl_uint *out_count) {
  if (platform && platform != &icd_platform)
    return CL_INVALID_PLATFORM;
  if (!type ||
      (type != CL_DEVICE_TYPE_ALL &&
       type & ~(cl_device_type)(ANY_TYPE | CL_DEVICE_TYPE_DEFAULT | CL_DEVICE_TYPE_CUSTOM)))
    return CL_INVALID_DEVICE_TYPE;
  if (out_devices ? !capacity : !out_count)
    return CL_INVALID_VALUE;
  bool is_found =
      type != CL_DEVICE_TYPE_CUSTOM && (out_devices ? icd_members_open() : !icd_machine.has_failed);
  if (out_count)
    *out_count = is_found;
  if (out_devices) // A program that has just counted one may not look at the result.
    *out_devices = is_found ? device_for(type) : NULL;
  return is_found ? CL_SUCCESS : CL_DEVICE_NOT_FOUND;
}

// Answers that do not depend on the members. Most deny a feature that yoke cannot pass on.
static const struct icd_fixed_answer {
  cl_device_info what;
  size_t size;
  cl_ulong value;
} fixed_answers[] = {
    {CL_DEVICE_NUMERIC_VERSION, sizeof(cl_version), CL_MAKE_VERSION(3, 0, 0)},
    {CL_DEVICE_REFERENCE_COUNT, sizeof(cl_uint), 1},
    {CL_DEVICE_PROFILING_TIMER_RESOLUTION, sizeof(size_t), 1},
    {CL_DEVICE_EXECUTION_CAPABILITIES, sizeof(cl_bitfield), CL_EXEC_KERNEL},
    {CL_DEVICE_QUEUE_ON_HOST_PROPERTIES, sizeof(cl_bitfield),
     CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE},
    {CL_DEVICE_PARENT_DEVICE, sizeof(cl_device_id), 0},
    {CL_DEVICE_PARTITION_MAX_SUB_DEVICES, sizeof(cl_uint), 0},
    {CL_DEVICE_PARTITION_PROPERTIES, sizeof(cl_device_partition_property), 0},
    {CL_DEVICE_PARTITION_AFFINITY_DOMAIN, sizeof(cl_bitfield), 0},
    {CL_DEVICE_PARTITION_TYPE, sizeof(cl_device_partition_property), 0},
    {CL_DEVICE_BUILT_IN_KERNELS, 1, 0},
    {CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION, 0, 0},
    {CL_DEVICE_IL_VERSION, 1, 0},
    {CL_DEVICE_ILS_WITH_VERSION, 0, 0},
    {CL_DEVICE_IMAGE_PITCH_ALIGNMENT, sizeof(cl_uint), 0},
    {CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT, sizeof(cl_uint), 0},
    {CL_DEVICE_SVM_CAPABILITIES, sizeof(cl_bitfield), 0},
    {CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE, sizeof(size_t), 0},
    {CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE, sizeof(size_t), 0},
    {CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES, sizeof(cl_bitfield), 0},
    {CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES, sizeof(cl_bitfield), 0},
    {CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE, sizeof(cl_uint), 0},
    {CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE, sizeof(cl_uint), 0},
    {CL_DEVICE_MAX_ON_DEVICE_QUEUES, sizeof(cl_uint), 0},
    {CL_DEVICE_MAX_ON_DEVICE_EVENTS, sizeof(cl_uint), 0},
    {CL_DEVICE_PIPE_SUPPORT, sizeof(cl_bool), 0},
    {CL_DEVICE_MAX_PIPE_ARGS, sizeof(cl_uint), 0},
    {CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS, sizeof(cl_uint), 0},
    {CL_DEVICE_PIPE_MAX_PACKET_SIZE, sizeof(cl_uint), 0},
    {CL_DEVICE_MAX_NUM_SUB_GROUPS, sizeof(cl_uint), 0},
    {CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS, sizeof(cl_bool), 0},
};

// The least that OpenCL 3.0 allows, for the queries that an older driver does not know.
static const struct icd_fixed_answer least_answers[] = {
    {CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS, sizeof(cl_uint), 0},
    {CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT, sizeof(cl_uint), 0},
    {CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT, sizeof(cl_uint), 0},
    {CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT, sizeof(cl_uint), 0},
    {CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT, sizeof(cl_bool), 0},
    {CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT, sizeof(cl_bool), 0},
    {CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT, sizeof(cl_bool), 0},
    {CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, sizeof(size_t), 1},
    {CL_DEVICE_ATOMIC_FENCE_CAPABILITIES, sizeof(cl_bitfield),
     CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_ORDER_ACQ_REL |
         CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP},
};

// CL_INVALID_VALUE if the table has none.
static cl_int reply_from(const struct icd_fixed_answer *answers, size_t count, cl_device_info what,
                         icd_reply reply) {
  for (const struct icd_fixed_answer *answer = answers; answer < answers + count; answer++)
    if (answer->what == what)
      return answer->size == sizeof(cl_uint) ? ICD_REPLY(reply, cl_uint, (cl_uint)answer->value)
                                             : icd_reply_bytes(reply, &answer->value, answer->size);
  return CL_INVALID_VALUE;
}

static cl_int reply_as_best(cl_device_info what, icd_reply reply) {
  for (size_t i = 0; i < YK_COUNT(fixed_answers); i++)
    if (fixed_answers[i].what == what)
      return reply_from(&fixed_answers[i], 1, what, reply);
  return clGetDeviceInfo(icd_machine.info.opencl_device, what, reply.capacity, reply.out_bytes,
                         reply.out_size) == CL_SUCCESS
             ? CL_SUCCESS
             : reply_from(least_answers, YK_COUNT(least_answers), what, reply);
}

// Programs parse the start, and key their saved binaries by the whole. Those of yoke and of the
// member's own driver must not be taken for each other.
static cl_int reply_with_driver(icd_reply reply) {
  char text[256];
  snprintf(text, sizeof text, "%.200s yoke " YOKE_VERSION, icd_machine.info.driver);
  return icd_reply_text(reply, text);
}

cl_int icd_clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t capacity,
                           void *out_bytes, size_t *out_size) {
  icd_reply reply = {capacity, out_bytes, out_size};
  if (!icd_is(device, ICD_DEVICE))
    return CL_INVALID_DEVICE;
  switch (what) {
  case CL_DEVICE_TYPE:
    return ICD_REPLY(reply, cl_device_type, device->type);
  case CL_DEVICE_PLATFORM:
    return ICD_REPLY(reply, cl_platform_id, &icd_platform);
  case CL_DEVICE_VERSION:
    return icd_reply_text(reply, ICD_VERSION);
  case CL_DRIVER_VERSION:
    return reply_with_driver(reply);
  case CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED:
    return icd_reply_text(reply, "v0000-01-01-00");
  case CL_DEVICE_MAX_COMPUTE_UNITS:
    return ICD_REPLY(reply, cl_uint, icd_machine.compute_units);
  case CL_DEVICE_GLOBAL_MEM_SIZE:
    return ICD_REPLY(reply, cl_ulong, icd_machine.info.memory_bytes);
  case CL_DEVICE_MAX_MEM_ALLOC_SIZE:
    return ICD_REPLY(reply, cl_ulong, icd_machine.info.allocation_bytes);
  case CL_DEVICE_HOST_UNIFIED_MEMORY:
    return ICD_REPLY(reply, cl_bool, icd_machine.info.shares_memory != 0);
  case CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES:
    return ICD_REPLY(reply, cl_bitfield,
                     (icd_best_number(what) & ~(cl_ulong)CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES) |
                         CL_DEVICE_ATOMIC_ORDER_RELAXED | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP);
  case CL_DEVICE_EXTENSIONS:
  case CL_DEVICE_EXTENSIONS_WITH_VERSION:
  case CL_DEVICE_OPENCL_C_FEATURES:
  case CL_DEVICE_OPENCL_C_VERSION:
  case CL_DEVICE_OPENCL_C_ALL_VERSIONS:
    return icd_features_reply(what, reply);
  default:
    return reply_as_best(what, reply);
  }
}

cl_int icd_clRetainDevice(cl_device_id device) {
  return icd_is(device, ICD_DEVICE) ? CL_SUCCESS : CL_INVALID_DEVICE;
}

cl_int icd_clReleaseDevice(cl_device_id device) {
  return icd_clRetainDevice(device);
}

cl_ulong icd_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (cl_ulong)now.tv_sec * 1000000000 + (cl_ulong)now.tv_nsec;
}

cl_int icd_clGetDeviceAndHostTimer(cl_device_id device, cl_ulong *out_device, cl_ulong *out_host) {
  if (!icd_is(device, ICD_DEVICE))
    return CL_INVALID_DEVICE;
  if (!out_device || !out_host)
    return CL_INVALID_VALUE;
  *out_device = *out_host = icd_now();
  return CL_SUCCESS;
}

cl_int icd_clGetHostTimer(cl_device_id device, cl_ulong *out_host) {
  return icd_clGetDeviceAndHostTimer(device, out_host, out_host);
}
