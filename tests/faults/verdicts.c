#include "tests/faults/verdicts.h"

const char *const verdict_names[VERDICTS] = {"unharmed",  "skipped",   "no runtime", "dropped",
                                             "data lost", "suspected", "unexpected"};

// Sets of verdicts.
enum {
  NOT_MADE = 1 << VERDICTS, // The scenario makes no such call then, so any verdict fails.
  SURVIVES = 1 << UNHARMED,
  SKIPS = 1 << SKIPPED,
  HIDES = 1 << SKIPPED | 1 << NO_RUNTIME, // The device is skipped before the selector sees it.
  DROPS = 1 << DROPPED | 1 << DATA_LOST | 1 << SUSPECTED // verdict_check narrows this.
};

typedef struct row {
  unsigned opening; // Inside yoke_runtime_create.
  unsigned running; // From then until the last result has been read.
} row;

// When the call returns CL_OUT_OF_RESOURCES once, or the command ends with it.
static const row failures[DRIVER_MOMENTS] = {
    // A device that cannot be described or opened is left out.
    [DRIVER_clGetPlatformInfo] = {HIDES, NOT_MADE},
    [DRIVER_clGetDeviceIDs] = {HIDES, NOT_MADE},
    [DRIVER_clGetDeviceInfo] = {HIDES | SURVIVES, NOT_MADE}, // Some queries are optional.
    [DRIVER_clCreateSubDevices] = {1 << NO_RUNTIME, NOT_MADE},
    [DRIVER_clCreateContext] = {SKIPS, NOT_MADE},
    [DRIVER_clCreateCommandQueue] = {SKIPS, NOT_MADE},
    [DRIVER_clHostMemAllocINTEL] = {SKIPS, NOT_MADE},
    [DRIVER_clEnqueueMapBuffer] = {SKIPS, NOT_MADE},

    // Another device takes the nodes of a kernel that does not build.
    [DRIVER_clCreateProgramWithSource] = {NOT_MADE, SURVIVES},
    [DRIVER_clCreateProgramWithBinary] = {NOT_MADE, SURVIVES},
    [DRIVER_clBuildProgram] = {NOT_MADE, SURVIVES},
    [DRIVER_clGetProgramInfo] = {NOT_MADE, SURVIVES},
    [DRIVER_clCreateKernel] = {NOT_MADE, SURVIVES},
    [DRIVER_clGetKernelInfo] = {NOT_MADE, SURVIVES},
    [DRIVER_clGetKernelArgInfo] = {NOT_MADE, SURVIVES},
    [DRIVER_clGetKernelWorkGroupInfo] = {NOT_MADE, SURVIVES},

    // A command that was refused did nothing, so it is tried again, there or elsewhere.
    [DRIVER_clCreateBuffer] = {SKIPS | SURVIVES, SURVIVES}, // The test of sharing has three tries.
    [DRIVER_clEnqueueCopyBuffer] = {SURVIVES, SURVIVES},
    [DRIVER_clEnqueueMarkerWithWaitList] = {SKIPS, SURVIVES},
    [DRIVER_clSetKernelArg] = {NOT_MADE, SURVIVES},
    [DRIVER_clEnqueueNDRangeKernel] = {NOT_MADE, SURVIVES},
    [DRIVER_clEnqueueReadBuffer] = {NOT_MADE, SURVIVES},
    [DRIVER_clEnqueueWriteBuffer] = {NOT_MADE, SURVIVES},
    [DRIVER_clEnqueueReadBufferRect] = {NOT_MADE, SURVIVES},
    [DRIVER_clEnqueueWriteBufferRect] = {NOT_MADE, SURVIVES},
    [DRIVER_clEnqueueCopyBufferRect] = {NOT_MADE, SURVIVES},
    [DRIVER_clEnqueueFillBuffer] = {NOT_MADE, SURVIVES},

    // Nobody knows then what the commands in flight have done, so the device is dropped.
    [DRIVER_clFlush] = {SKIPS, DROPS},
    [DRIVER_clGetEventInfo] = {SKIPS, DROPS},
    [DRIVER_clWaitForEvents] = {NOT_MADE, DROPS},
    [DRIVER_KERNEL] = {NOT_MADE, DROPS},
    [DRIVER_UPLOAD] = {NOT_MADE, DROPS},
    [DRIVER_DOWNLOAD] = {NOT_MADE, DROPS},
    [DRIVER_OTHER_COMMAND] = {SKIPS | SURVIVES, DROPS},

    // yoke does without these: it maps its staging, polls, and reads the host's clock.
    [DRIVER_clGetExtensionFunctionAddressForPlatform] = {SURVIVES, NOT_MADE},
    [DRIVER_clSetEventCallback] = {NOT_MADE, SURVIVES},
    [DRIVER_clGetEventProfilingInfo] = {NOT_MADE, SURVIVES},
    [DRIVER_clFinish] = {SURVIVES, NOT_MADE},

    // Giving something back costs nothing when it fails.
    [DRIVER_clReleaseDevice] = {SURVIVES, NOT_MADE},
    [DRIVER_clReleaseMemObject] = {SURVIVES, SURVIVES},
    [DRIVER_clReleaseEvent] = {SURVIVES, SURVIVES},
    [DRIVER_clReleaseProgram] = {NOT_MADE, SURVIVES},
    [DRIVER_clReleaseKernel] = {NOT_MADE, SURVIVES},

    // These come only as the runtime closes, where every fault must be survived.
    [DRIVER_clReleaseContext] = {NOT_MADE, NOT_MADE},
    [DRIVER_clReleaseCommandQueue] = {NOT_MADE, NOT_MADE},
    [DRIVER_clEnqueueUnmapMemObject] = {NOT_MADE, NOT_MADE},
    [DRIVER_clMemBlockingFreeINTEL] = {NOT_MADE, NOT_MADE},

    // These are for the application's events, whose table is in call_sweep_test.c.
    [DRIVER_clRetainEvent] = {NOT_MADE, NOT_MADE},
    [DRIVER_clSetUserEventStatus] = {NOT_MADE, NOT_MADE},

    // This follows only a compiler's error. yoke never calls the rest.
    [DRIVER_clGetProgramBuildInfo] = {NOT_MADE, NOT_MADE},
    [DRIVER_clCreateUserEvent] = {NOT_MADE, NOT_MADE},
    [DRIVER_clEnqueueBarrierWithWaitList] = {NOT_MADE, NOT_MADE},
    [DRIVER_clRetainDevice] = {NOT_MADE, NOT_MADE},
    [DRIVER_clRetainContext] = {NOT_MADE, NOT_MADE},
    [DRIVER_clRetainCommandQueue] = {NOT_MADE, NOT_MADE},
    [DRIVER_clRetainMemObject] = {NOT_MADE, NOT_MADE},
    [DRIVER_clRetainProgram] = {NOT_MADE, NOT_MADE},
    [DRIVER_clRetainKernel] = {NOT_MADE, NOT_MADE},
};

// When a device is lost, at whatever call. One that gets no further work is never missed.
static const row losses = {SKIPS | 1 << DROPPED | SURVIVES, DROPS | SURVIVES};

bool verdict_is_stated(driver_moment moment) {
  return failures[moment].opening && failures[moment].running;
}

static verdict judge(const outcome *result) {
  bool names_error = strstr(result->message, "CL_") || strstr(result->skipped, "CL_") ||
                     strstr(result->skipped, "is not available");
  if (!result->device_count)
    return result->status == YOKE_ERROR_NO_DEVICE || result->status == YOKE_ERROR_DEVICE
               ? NO_RUNTIME
               : UNEXPECTED;
  if (result->status == YOKE_OK && !result->lost_count && *result->skipped)
    return names_error && result->device_count >= DEVICES - 1 ? SKIPPED : UNEXPECTED;
  if (result->device_count != DEVICES || result->lost_count > 1)
    return UNEXPECTED;
  if (result->status == YOKE_OK)
    return result->lost_count ? DROPPED : UNHARMED;
  bool is_loss = result->status == YOKE_ERROR_DEVICE || result->status == YOKE_ERROR_DATA_LOST;
  if (!is_loss || !result->lost_count || !names_error || !strstr(result->message, "was lost"))
    return UNEXPECTED;
  return strstr(result->message, "not tried, since kernel") ? SUSPECTED : DATA_LOST;
}

verdict verdict_check(const scenario *played, driver_fault fault, const outcome *result) {
  const char *name = driver_moment_name(fault.moment);
  cr_assert(verdict_is_stated(fault.moment), "the table lacks %s", name);
  row stated = fault.effect == DRIVER_LOSE ? losses : failures[fault.moment];
  unsigned allowed = result->strikes_opening   ? stated.opening
                     : result->strikes_running ? stated.running
                                               : SURVIVES;
  if (played->recoverable)
    allowed &= ~(1U << DATA_LOST);
  if (!played->options.devices) // No device is named, and a second GPU takes a suspect kernel.
    allowed &= ~(1U << NO_RUNTIME | 1U << SUSPECTED);
  verdict given = judge(result);
  cr_expect(allowed >> given & 1,
            "%s %s number %lu, while %s: '%s' is not allowed. %zu devices, %zu lost, skipped "
            "\"%s\", status %d \"%s\"",
            fault.effect == DRIVER_LOSE ? "a loss at" : "a failure of", name, fault.skip,
            result->strikes_opening   ? "opening"
            : result->strikes_running ? "running"
                                      : "closing",
            verdict_names[given], result->device_count, result->lost_count, result->skipped,
            result->status, result->message);
  return given;
}
