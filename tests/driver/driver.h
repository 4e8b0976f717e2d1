// The test driver: an OpenCL 1.2 driver that misbehaves on request. The real loader loads it, and
// PoCL compiles and runs its kernels. A test links it, describes a machine with driver_install and
// then uses OpenCL, or yoke, as usual. docs/testing.md is the manual.
//
// Apart from driver_install, any function may be called from any thread.
#ifndef TESTS_DRIVER_DRIVER_H
#define TESTS_DRIVER_DRIVER_H

#include <CL/cl.h>
#include <stdbool.h>
#include <stdint.h>

#define DRIVER_API __attribute__((visibility("default")))

#define DRIVER_MAX_PLATFORMS 4
#define DRIVER_MAX_DEVICES 16 // Sub-devices included.
#define DRIVER_MAX_FAULTS 16

// ---- The machine -------------------------------------------------------------------------------

typedef struct driver_platform {
  const char *name; // NULL ends the list.
  bool broken;      // clGetDeviceIDs fails with CL_OUT_OF_RESOURCES.
  bool usm;         // It offers the host allocations of cl_intel_unified_shared_memory.
} driver_platform;

typedef enum driver_clock {
  DRIVER_CLOCK_REAL,
  DRIVER_CLOCK_CONSTANT, // Every command is queued at 0, submitted at 1, starts at 2 and ends at 3.
  DRIVER_CLOCK_MODELLED  // A command lasts a microsecond plus its DRIVER_DELAYs, whatever the load.
} driver_clock;

typedef enum driver_callbacks {
  DRIVER_CALLBACKS_PROMPT,
  DRIVER_CALLBACKS_NEVER,
  DRIVER_CALLBACKS_ON_SUCCESS, // None comes for an event that failed.
  DRIVER_CALLBACKS_INSIDE,     // clSetEventCallback waits for the event and calls back itself.
  DRIVER_CALLBACKS_LATE        // They are held back until driver_wake.
} driver_callbacks;

typedef struct driver_device {
  const char *name; // NULL ends the list.
  size_t platform;
  cl_device_type type;       // 0 means a GPU.
  bool unified;              // CL_DEVICE_HOST_UNIFIED_MEMORY
  uint8_t uuid;              // Unless 0, it has cl_khr_device_uuid and this is every byte.
  uint8_t pci_bus;           // Unless 0, it has cl_khr_pci_bus_info.
  uint64_t memory_bytes;     // 0 means 1 GiB.
  uint64_t allocation_bytes; // 0 means a quarter of the memory.
  // Unless 0, the memory that it really has. Buffers take it when first used, so the enqueue fails.
  uint64_t usable_bytes;
  driver_clock clock;
  int64_t clock_offset; // Nanoseconds ahead of a clock that reads about a day at the start.
  double clock_rate;    // 0 means 1.
  driver_callbacks callbacks;
  const char *driver_version; // NULL means PoCL's, as 0 does for the next two.
  uint64_t constant_bytes;    // The most in the buffer behind a `constant` argument.
  size_t kernel_group_size;   // The largest work-group of a kernel that requires none.
  // Kernels get a copy of host memory whose address or size is no multiple of this. Copy commands
  // still work in place.
  size_t view_alignment;
  bool refuses_read_only; // Host memory that cannot be written, as Intel's GPUs do.
  // It reports work-groups of 256 and takes 1,024, and gives `pci_bus` only by AMD's query.
  bool is_rocm;
  // It claims OpenCL 3.0 with non-uniform work-groups, and runs such a launch in groups of one.
  bool has_partial_groups;
} driver_device;

typedef struct driver_machine {
  driver_platform platforms[DRIVER_MAX_PLATFORMS];
  driver_device devices[DRIVER_MAX_DEVICES];
  bool recycle_handles; // A new object gets the handle of the latest one of its kind to be freed.
} driver_machine;

// Makes this machine all that the loader finds. Call it once, before the process has threads or
// calls OpenCL. The names are not copied.
DRIVER_API void driver_install(const driver_machine *machine);

// ---- Faults ------------------------------------------------------------------------------------

// Each entry point, and whether a lost device refuses it.
#define DRIVER_CALL_TABLE(X)                                                                       \
  X(clGetPlatformInfo, false)                                                                      \
  X(clGetExtensionFunctionAddressForPlatform, false)                                               \
  X(clGetDeviceIDs, false)                                                                         \
  X(clGetDeviceInfo, false)                                                                        \
  X(clCreateSubDevices, true)                                                                      \
  X(clRetainDevice, false)                                                                         \
  X(clReleaseDevice, false)                                                                        \
  X(clCreateContext, true)                                                                         \
  X(clRetainContext, false)                                                                        \
  X(clReleaseContext, false)                                                                       \
  X(clCreateCommandQueue, true)                                                                    \
  X(clRetainCommandQueue, false)                                                                   \
  X(clReleaseCommandQueue, false)                                                                  \
  X(clFlush, true)                                                                                 \
  X(clFinish, false)                                                                               \
  X(clCreateBuffer, true)                                                                          \
  X(clRetainMemObject, false)                                                                      \
  X(clReleaseMemObject, false)                                                                     \
  X(clHostMemAllocINTEL, true)                                                                     \
  X(clMemBlockingFreeINTEL, false)                                                                 \
  X(clCreateProgramWithSource, true)                                                               \
  X(clCreateProgramWithBinary, true)                                                               \
  X(clBuildProgram, true)                                                                          \
  X(clGetProgramInfo, false)                                                                       \
  X(clGetProgramBuildInfo, false)                                                                  \
  X(clRetainProgram, false)                                                                        \
  X(clReleaseProgram, false)                                                                       \
  X(clCreateKernel, true)                                                                          \
  X(clSetKernelArg, false)                                                                         \
  X(clGetKernelInfo, false)                                                                        \
  X(clGetKernelArgInfo, false)                                                                     \
  X(clGetKernelWorkGroupInfo, false)                                                               \
  X(clRetainKernel, false)                                                                         \
  X(clReleaseKernel, false)                                                                        \
  X(clEnqueueReadBuffer, true)                                                                     \
  X(clEnqueueWriteBuffer, true)                                                                    \
  X(clEnqueueCopyBuffer, true)                                                                     \
  X(clEnqueueReadBufferRect, true)                                                                 \
  X(clEnqueueWriteBufferRect, true)                                                                \
  X(clEnqueueCopyBufferRect, true)                                                                 \
  X(clEnqueueFillBuffer, true)                                                                     \
  X(clEnqueueMapBuffer, true)                                                                      \
  X(clEnqueueUnmapMemObject, true)                                                                 \
  X(clEnqueueMarkerWithWaitList, true)                                                             \
  X(clEnqueueBarrierWithWaitList, true)                                                            \
  X(clEnqueueNDRangeKernel, true)                                                                  \
  X(clCreateUserEvent, true)                                                                       \
  X(clSetUserEventStatus, false)                                                                   \
  X(clSetEventCallback, false)                                                                     \
  X(clGetEventInfo, false)                                                                         \
  X(clGetEventProfilingInfo, false)                                                                \
  X(clWaitForEvents, false)                                                                        \
  X(clRetainEvent, false)                                                                          \
  X(clReleaseEvent, false)

// When a fault can strike: in a call, or as a device starts a command.
typedef enum driver_moment {
  DRIVER_ANY_CALL,
#define DRIVER_CALL_ENUMERATOR(name, refused) DRIVER_##name,
  DRIVER_CALL_TABLE(DRIVER_CALL_ENUMERATOR)
#undef DRIVER_CALL_ENUMERATOR
  DRIVER_ANY_COMMAND,
  DRIVER_KERNEL,
  DRIVER_UPLOAD,
  DRIVER_DOWNLOAD,
  DRIVER_OTHER_COMMAND,
  DRIVER_MOMENTS
} driver_moment;

DRIVER_API const char *driver_moment_name(driver_moment moment);

typedef enum driver_effect {
  // The call returns `status` and does nothing, except that a release still releases. The command
  // ends with `status`, and so does each that waits for it or follows it in its queue.
  DRIVER_FAIL,
  // The device's memory is scrambled, and its commands and calls fail with `status` from now on.
  DRIVER_LOSE,
  DRIVER_STALL,           // The device starts no command until driver_wake.
  DRIVER_BLOCK,           // The call does not return until driver_wake.
  DRIVER_DELAY,           // The call or command takes `nanoseconds` longer.
  DRIVER_DISPLACE_SIGNALS // The driver takes SIGINT, SIGTERM, SIGUSR1, SIGUSR2 and SIGFPE.
} driver_effect;

#define DRIVER_ALWAYS UINT64_MAX

typedef struct driver_fault {
  driver_effect effect;
  driver_moment moment;
  uint32_t devices;   // A bit for each device that it may strike; 0 means any, or none.
  const char *kernel; // Unless NULL, only launches of a function whose name contains this.
  uint64_t skip;      // How many such moments pass first.
  uint64_t times;     // How often it strikes; 0 means once.
  cl_int status;      // 0 means CL_DEVICE_NOT_AVAILABLE for a loss, else CL_OUT_OF_RESOURCES.
  uint64_t nanoseconds;
  bool is_own; // It strikes only the calls of the application's threads.
} driver_fault;

// The thread that installed the driver is one of the application's. This makes the caller another.
DRIVER_API void driver_own_thread(void);

// Returns the fault's number, for driver_strikes.
DRIVER_API size_t driver_arm(driver_fault fault);
DRIVER_API uint64_t driver_strikes(size_t fault);

// Loses a device now, as DRIVER_LOSE does.
DRIVER_API void driver_lose(size_t device, cl_int status);

// Ends every stall and blocked call, and lets late callbacks come from now on.
DRIVER_API void driver_wake(void);

// Disarms the faults, wakes and revives the devices, and zeroes all counts but `live`.
DRIVER_API void driver_reset(void);

// ---- Counts ------------------------------------------------------------------------------------

typedef enum driver_kind {
  DRIVER_SUB_DEVICE,
  DRIVER_CONTEXT,
  DRIVER_QUEUE,
  DRIVER_BUFFER, // USM allocations too.
  DRIVER_PROGRAM,
  DRIVER_KERNEL_OBJECT,
  DRIVER_EVENT, // Commands that have not ended too.
  DRIVER_KINDS
} driver_kind;

typedef struct driver_device_counts {
  uint64_t kernels;            // Launches that it began.
  uint64_t largest_allocation; // The largest asked for, granted or not.
  uint64_t usm_transfers;      // Reads and writes whose host side was a USM allocation.
  uint64_t refused_enqueues;   // For want of `usable_bytes`.
  bool lost;
} driver_device_counts;

typedef struct driver_counts {
  uint64_t moments[DRIVER_MOMENTS];
  uint64_t own_moments[DRIVER_MOMENTS]; // The calls that the application's threads made.
  uint64_t live[DRIVER_KINDS];
  uint64_t launch_events;     // Launches whose event was asked for.
  uint64_t untimed_launches;  // Launches on a queue without profiling.
  uint64_t strikes;           // Of all faults.
  uint64_t wait_lists;        // Commands enqueued with events to wait for.
  uint64_t callbacks;         // Callbacks made.
  uint64_t recycled_contexts; // Contexts whose handle last belonged to another platform.
  // Breaches of the specification, each also printed: a stale or foreign handle, a range out of
  // bounds, an allocation or a constant argument over the limit, staging freed under a command that
  // uses it, a context's buffers on host memory that overlaps.
  uint64_t misuses;
  driver_device_counts devices[DRIVER_MAX_DEVICES]; // Sub-devices follow the machine's devices.
} driver_counts;

DRIVER_API driver_counts driver_count(void);

// Waits up to `seconds` for every object to be freed, and returns how many are left.
DRIVER_API uint64_t driver_await_no_objects(double seconds);

#endif
