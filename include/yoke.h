// yoke runs OpenCL kernels on all of a machine's devices.
//
//   yoke_runtime_create(NULL, &runtime);
//   yoke_kernel_create(runtime, source, "scale", NULL, &scale);
//   yoke_buffer_wrap(runtime, x, sizeof x, NULL, &xs);
//   yoke_stream_create(runtime, &stream);
//   yoke_arg arg = yoke_whole(xs, YOKE_READ_WRITE);
//   yoke_launch launch = {.kernel = scale, .range.global = {n}, .args = &arg, .arg_count = 1};
//   yoke_stream_launch(stream, &launch);
//   if (yoke_stream_finish(stream) != YOKE_OK)
//     puts(yoke_last_error());
//
// Work goes to a stream, which starts it at once, or into a graph, which can be run again and
// again.
//
// The one rule: work gives what it would give done in order on a single device. Runs, the
// operations of streams and the host's acquires are ordered among themselves by the regions they
// touch.
//
// Throughout:
// - Any function here may be called from any thread, also on a handle that another thread is using.
// - Handles are counted. Retain and release accept NULL, and handles may be released in any order,
//   with work in flight. A failed call sets its `out_` handle to NULL, and a NULL handle is an
//   error whose message repeats the earlier one, so a sequence of calls needs one check. A
//   kernel's build errors come later, as the status of a run.
// - What a call is given by pointer, and what that points to, is copied before it returns, unless
//   it says otherwise.
// - A struct that starts with `struct_size` can grow, and this header passes its size for you. Zero
//   it, which means the defaults, and set fields by name. Zero one that yoke is to fill, too. One
//   that yoke passes to your function has the library's size. Other structs never change.
// - Enumerations, statuses included, may gain values.
// - yoke never aborts, exits, prints unasked or installs a signal handler.
// - Once a process has made a runtime, calls in a child of its fork fail with YOKE_ERROR_SYSTEM,
//   and releases there do nothing.
#ifndef YOKE_H
#define YOKE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define YOKE_API __attribute__((visibility("default")))

// The version of this header.
#define YOKE_VERSION "0.1.0"

// The version of the library that is loaded, in the form of YOKE_VERSION.
YOKE_API const char *yoke_version(void);

// The open devices and their scheduler. See yoke_runtime_create.
typedef struct yoke_runtime yoke_runtime;
// A function that launches run, on any device that can. See yoke_kernel_create.
typedef struct yoke_kernel yoke_kernel;
// Bytes with one value, wherever their copies are. See yoke_buffer_create and yoke_buffer_wrap.
typedef struct yoke_buffer yoke_buffer;
// Operations in program order, each started when its data allows. See yoke_stream_create.
typedef struct yoke_stream yoke_stream;
// Nodes in program order, planned together and run many times. See yoke_graph_create.
typedef struct yoke_graph yoke_graph;
// Submitted work and its result. See yoke_graph_submit and yoke_stream_mark.
typedef struct yoke_run yoke_run;
// Where and when a graph's nodes are to run. See yoke_graph_plan.
typedef struct yoke_plan yoke_plan;
// What the devices have done. See yoke_runtime_profile.
typedef struct yoke_profile yoke_profile;
// The unfinished work of an asynchronous node. See yoke_graph_async.
typedef struct yoke_task yoke_task;

struct _cl_event; // NOLINT(clang-diagnostic-reserved-identifier): a cl_event points to one.

// ---- Status ------------------------------------------------------------------------------------

#define YOKE_STATUS_TABLE(X)                                                                       \
  X(YOKE_OK, 0, "success")                                                                         \
  X(YOKE_PENDING, 1, "the run has not finished")                                                   \
  X(YOKE_ERROR_INVALID, 2, "invalid argument")                                                     \
  X(YOKE_ERROR_MEMORY, 3, "out of memory")                                                         \
  X(YOKE_ERROR_NO_DEVICE, 4, "no suitable device")                                                 \
  X(YOKE_ERROR_BUILD, 5, "a kernel did not build")                                                 \
  X(YOKE_ERROR_DEVICE, 6, "a device or its driver failed")                                         \
  X(YOKE_ERROR_DATA_LOST, 7, "the bytes were lost to an earlier failure")                          \
  X(YOKE_ERROR_CANCELLED, 8, "the run was cancelled")                                              \
  X(YOKE_ERROR_HOST, 9, "a host function failed")                                                  \
  X(YOKE_ERROR_SYSTEM, 10, "the operating system refused")

typedef enum yoke_status {
#define YOKE_STATUS_ENUMERATOR(name, number, text) name = (number),
  YOKE_STATUS_TABLE(YOKE_STATUS_ENUMERATOR)
#undef YOKE_STATUS_ENUMERATOR
} yoke_status;

// Its text in YOKE_STATUS_TABLE. For the cause of a failure, see yoke_last_error.
YOKE_API const char *yoke_status_text(yoke_status status);

// The message of the latest call on this thread that did not return YOKE_OK: it names the device,
// node and cause. It lasts until the next such call on this thread, and is never NULL.
YOKE_API const char *yoke_last_error(void);

// Sets this thread's message and returns `status`. For host functions and libraries built on yoke.
// yoke_last_error() may be among the arguments.
YOKE_API yoke_status yoke_fail(yoke_status status, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

// ---- Runtime -----------------------------------------------------------------------------------

#define YOKE_MAX_DEVICES 64

typedef enum yoke_policy {
  YOKE_POLICY_DEFAULT,
  YOKE_POLICY_AUTO,       // Finish soonest, which may leave a slow device idle. The default.
  YOKE_POLICY_ROUND_ROBIN // Deal the nodes out to every able device in turn.
} yoke_policy;

typedef enum yoke_timing {
  YOKE_TIMING_DEFAULT,
  YOKE_TIMING_OFF,     // Counts only.
  YOKE_TIMING_SAMPLED, // Time every long node and some of the short ones. The default.
  YOKE_TIMING_FULL     // Time every node. The default when `profile_path` is a CSV, trace or SVG.
} yoke_timing;

typedef enum yoke_quirks {
  YOKE_QUIRKS_DEFAULT,
  YOKE_QUIRKS_NONE,
  YOKE_QUIRKS_KNOWN,   // The workarounds that each driver is known to need. The default.
  YOKE_QUIRKS_PARANOID // Those, and every other that can do no harm.
} yoke_quirks;

typedef enum yoke_chaining {
  YOKE_CHAINING_DEFAULT,
  YOKE_CHAINING_EVENTS, // A device's queues wait for each other by cl_event. The default.
  YOKE_CHAINING_HOST    // The host sees a command complete before another queue gets its successor.
} yoke_chaining;

typedef enum yoke_splitting {
  YOKE_SPLITTING_DEFAULT,
  YOKE_SPLITTING_AUTO,  // Cut split launches by measured speed. The default.
  YOKE_SPLITTING_FIXED, // Cut and combine them alike in every run, for bit-identical results.
  YOKE_SPLITTING_CHECK  // First run each on copies, whole and in pieces, to find a wrong rule.
} yoke_splitting;

typedef enum yoke_inference {
  YOKE_INFERENCE_DEFAULT,
  YOKE_INFERENCE_ON, // Find from each kernel's code what its launches touch. The default.
  YOKE_INFERENCE_OFF // Take the modes, regions and slices as they are declared.
} yoke_inference;

typedef enum yoke_fusion {
  YOKE_FUSION_DEFAULT,
  YOKE_FUSION_ON, // Run launches that repeat as one kernel, where that is faster. The default.
  YOKE_FUSION_OFF,
  YOKE_FUSION_FORCE // For tests: fuse all that can be at the first chance, and wait for the builds.
} yoke_fusion;

typedef enum yoke_log_level {
  YOKE_LOG_WARNING,
  YOKE_LOG_INFO
} yoke_log_level;

// Called on any thread, one call at a time for a runtime. It must not call yoke.
typedef void yoke_log_function(void *user, yoke_log_level level, const char *message);

struct yoke_device_info;

// Chooses among the selected devices before any is opened, for processes that share a machine.
// `compute_units[i]` starts as the device's own. 0 leaves it out, and fewer takes a sub-device of
// that size if it can be split. The devices have no quirks, limits or NUMA node yet.
typedef void yoke_share_function(void *user, const struct yoke_device_info *const *devices,
                                 size_t count, uint32_t *compute_units);

// A field left zero takes the environment variable named beside it, and then the default.
typedef struct yoke_runtime_options {
  size_t struct_size;
  // YOKE_DEVICES: a comma list of `all` (the default), `gpu`, `cpu`, an index, or part of a
  // platform's or device's name in any letter case. `NAME/2` splits each match into two
  // sub-devices, `NAME/8+4+2` splits it by core counts, and `NAME*2` opens two contexts on it.
  // `all`, `gpu` and `cpu` leave out a device that is known to compute wrongly.
  const char *devices;
  yoke_policy policy;       // YOKE_POLICY: auto, round-robin
  yoke_timing timing;       // YOKE_TIMING: off, sampled, full
  yoke_quirks quirks;       // YOKE_QUIRKS: none, known, paranoid
  yoke_chaining chaining;   // YOKE_CHAINING: events, host
  yoke_splitting splitting; // YOKE_SPLITTING: auto, fixed, check
  // YOKE_DISCRETE=1: give every device its own copy of the data, even one that shares the host's
  // memory. The next three fields imply it.
  int discrete;
  uint64_t memory_limit;     // YOKE_MEMORY, such as 64M: the most bytes to keep on each device.
  uint64_t allocation_limit; // YOKE_MAX_ALLOC: the most bytes in one allocation.
  // YOKE_TIMEOUT: drop a device that has work and finishes none of it for this many seconds.
  double device_timeout;
  // YOKE_PROFILE: where the last release writes the profile, as yoke_profile_write does.
  // "" means nowhere. A path that cannot be written fails yoke_runtime_create.
  const char *profile_path;
  // YOKE_CACHE: the folder for compiled programs and learned costs, or "off". The default is `yoke`
  // in the user's cache directory.
  const char *cache_path;
  yoke_log_function *log; // YOKE_LOG=1 logs to standard error.
  void *log_user;
  yoke_share_function *share; // Called at most once, by yoke_runtime_create.
  void *share_user;
  // YOKE_DRIVERS: the drivers' libraries, separated by colons, to open in place of those that the
  // OpenCL loader lists.
  const char *drivers;
  // YOKE_ANALYSER: the path of yoke-analyser, which inference needs. By default it is sought beside
  // the library, in ../bin from there, and on the PATH.
  const char *analyser;
  yoke_inference inference; // YOKE_INFERENCE: on, off
  yoke_fusion fusion;       // YOKE_FUSION: on, off, force
} yoke_runtime_options;

// Opens the devices and starts the scheduler. `options` may be NULL.
YOKE_API yoke_status yoke_runtime_create(const yoke_runtime_options *options,
                                         yoke_runtime **out_runtime);
YOKE_API void yoke_runtime_retain(yoke_runtime *runtime);

// Kernels, programs, buffers, streams, graphs, runs and plans keep their runtime alive. Releasing
// the last of all these handles waits for the work in flight, writes the profile and frees
// everything. Inside a callback or a host function it returns at once, and the same happens on
// another thread.
YOKE_API void yoke_runtime_release(yoke_runtime *runtime);

typedef enum yoke_capability {
  YOKE_DEVICE_CPU = 1 << 0,
  YOKE_DEVICE_GPU = 1 << 1,
  YOKE_DEVICE_FP64 = 1 << 2,
  YOKE_DEVICE_FP16 = 1 << 3, // cl_khr_fp16
  YOKE_DEVICE_FMA = 1 << 4,  // Fused multiply-add in hardware, in single precision.
  YOKE_DEVICE_PTX = 1 << 5   // NVIDIA's compiler, which takes inline PTX.
} yoke_capability;

// The strings and `opencl_device` last as long as the runtime.
typedef struct yoke_device_info {
  size_t struct_size;
  const char *name;
  const char *platform;
  const char *driver;  // The driver's version.
  const char *quirks;  // The active workarounds, separated by commas.
  const char *staging; // How host memory is pinned for it: "mapped" or "usm".
  void *opencl_device; // The cl_device_id.
  uint32_t capabilities;
  uint32_t compute_units;
  uint32_t vector_floats; // The native vector width.
  int numa_node;          // -1 where unknown.
  int shares_memory;      // It works in the host's memory, with no copies.
  int lost;               // It failed or timed out, and gets no more work.
  uint64_t memory_bytes;  // This and the next are after the runtime's limits.
  uint64_t allocation_bytes;
  uint64_t local_memory_bytes;
  uint64_t constant_memory_bytes; // Of one `constant` argument.
  size_t work_group_size;
  size_t work_item_sizes[3]; // The largest work-group's sides.
  const char *pci_address;   // Such as "0000:3b:00.0", or empty where unknown.
} yoke_device_info;

// Devices are numbered from 0, in the order that the selector names them.
YOKE_API size_t yoke_runtime_device_count(const yoke_runtime *runtime);
// Describes a device whose number is below yoke_runtime_device_count.
YOKE_API yoke_status yoke_runtime_device(const yoke_runtime *runtime, size_t device,
                                         yoke_device_info *out_info);

// Why a platform or device was passed over, or NULL when `index` is past the last such reason.
YOKE_API const char *yoke_runtime_skipped(const yoke_runtime *runtime, size_t index);

// Keeps up to 1 MiB of text, such as tuned parameters, in the cache under a key, the device's model
// and its driver. Put a format's version in the key. It fails if the cache is off or cannot be
// written.
YOKE_API yoke_status yoke_cache_store(yoke_runtime *runtime, size_t device, const char *key,
                                      const char *text);

// Like snprintf, it gives the text's length and copies as much as fits. The text is empty if none
// is stored or it is damaged.
YOKE_API size_t yoke_cache_load(yoke_runtime *runtime, size_t device, const char *key,
                                char *out_text, size_t capacity);

// ---- Kernels -----------------------------------------------------------------------------------

// The kernel function `name` of the OpenCL C `source`. `build_options` may be NULL. The headers
// that it includes are read now. It is built in the background when a run first needs it; kernels
// with equal text and options share a build. One that uses a writable program-scope variable does
// not build, since each device would have a copy of its own.
YOKE_API yoke_status yoke_kernel_create(yoke_runtime *runtime, const char *source, const char *name,
                                        const char *build_options, yoke_kernel **out_kernel);

// One way to compute a kernel. All of a kernel's variants take the same arguments.
typedef struct yoke_variant {
  size_t struct_size;
  const char *source;
  const char *function; // NULL means the kernel's name.
  const char *build_options;
  uint32_t capabilities; // The yoke_capability bits that a device must have.
  // With a `block`, for a kernel that shares its work by get_global_size: yoke may add work-groups,
  // to give every compute unit as many. Its launches are not split.
  int fills_units;
  uint64_t devices; // A bit for each device that may use it; 0 means all.
  // With a `block`, a launch's global size counts elements, and one work-item covers this many in
  // each dimension. yoke divides, then rounds up to whole work-groups: the kernel guards its edges.
  size_t block[3];
  size_t local[3]; // The work-group size, in place of the launch's.
  // Nothing is inferred for a kernel that has such a variant, or one that `fills_units`.
  int is_declared;
  int reserved; // 0.
} yoke_variant;

// The most variants of one kernel.
#define YOKE_MAX_VARIANTS 256

// Each device uses the first variant that suits it, builds on it and fits its limits. `name` labels
// the kernel in messages and profiles.
YOKE_API yoke_status yoke_kernel_create_variants(yoke_runtime *runtime, const char *name,
                                                 const yoke_variant *variants, size_t variant_count,
                                                 yoke_kernel **out_kernel);

// Builds now and waits. It fails, with the compiler's log, when no device can run the kernel.
YOKE_API yoke_status yoke_kernel_build(yoke_kernel *kernel);

// What a device makes of a kernel.
typedef struct yoke_kernel_info {
  size_t struct_size;
  size_t variant;             // The index of the variant that it uses.
  size_t work_group_size;     // The largest that it accepts for this kernel.
  size_t required_size[3];    // The work-group that its source or its variant fixes, or zeros.
  size_t work_group_multiple; // Work-groups are best a multiple of this.
  uint64_t local_memory_bytes;
  size_t parameter_count; // 0 for a kernel that is the application's own OpenCL calls.
  uint64_t private_memory_bytes;
  const char *attributes; // As the driver lists them. They last as long as the kernel.
  int has_partial_groups; // The local size need not divide the global size.
  int prints;             // It may call printf. What it prints is not ordered by the one rule.
  // The largest work-group that the driver vouches for. Up to `work_group_size`, a launch may work
  // or be refused for want of registers.
  size_t safe_group_size;
} yoke_kernel_info;

// Builds if need be and waits. It fails with the reason when this device cannot run the kernel.
YOKE_API yoke_status yoke_kernel_query(yoke_kernel *kernel, size_t device,
                                       yoke_kernel_info *out_info);

// Says, for people, what the kernel touches through each pointer as a device builds it, and what
// keeps its launches whole. It builds and fails like yoke_kernel_query. It gives the text's size
// with its NUL, and copies the text if it fits. `out_text` may be NULL.
YOKE_API yoke_status yoke_kernel_explain(yoke_kernel *kernel, size_t device, char *out_text,
                                         size_t capacity, size_t *out_size);

typedef enum yoke_arg_kind {
  YOKE_ARG_BUFFER, // A global or constant pointer, or an image.
  YOKE_ARG_VALUE,  // A scalar, vector, struct or sampler.
  YOKE_ARG_LOCAL   // A local pointer.
} yoke_arg_kind;

typedef enum yoke_qualifier {
  YOKE_QUALIFIER_CONST = 1 << 0,
  YOKE_QUALIFIER_RESTRICT = 1 << 1,
  YOKE_QUALIFIER_VOLATILE = 1 << 2,
  YOKE_QUALIFIER_CONSTANT = 1 << 3,  // It points to constant memory.
  YOKE_QUALIFIER_READ_ONLY = 1 << 4, // This and the next are for images.
  YOKE_QUALIFIER_WRITE_ONLY = 1 << 5,
  YOKE_QUALIFIER_SAMPLER = 1 << 6
} yoke_qualifier;

// The strings last as long as the kernel.
typedef struct yoke_parameter {
  size_t struct_size;
  const char *name;
  const char *type; // With no qualifiers, such as "float4*" or a typedef's name.
  // The scalar type, such as "float", of which the value or what it points to is made. NULL for a
  // struct or void, and "int" for an enum.
  const char *scalar;
  yoke_arg_kind kind;
  int reserved;
  size_t size;         // Of a value, or 0 where it is not known.
  uint32_t qualifiers; // yoke_qualifier bits.
  uint32_t image_type; // A yoke_image_type, or 0.
} yoke_parameter;

// A parameter, as the device's compiler saw it. It builds and fails like yoke_kernel_query.
YOKE_API yoke_status yoke_kernel_parameter(yoke_kernel *kernel, size_t device, size_t index,
                                           yoke_parameter *out_parameter);
YOKE_API void yoke_kernel_retain(yoke_kernel *kernel);
YOKE_API void yoke_kernel_release(yoke_kernel *kernel);

// ---- Buffers -----------------------------------------------------------------------------------

// Called once, on one of yoke's threads. `message` is empty on success and lasts for the call. It
// may block and call yoke.
typedef void yoke_run_callback(void *user, yoke_status status, const char *message);

typedef struct yoke_buffer_options {
  size_t struct_size;
  const char *name; // For messages. UTF-8.
  // For wrapped memory: the last release does not wait, and this says when the memory has been
  // written back and may be freed. It is not called if the wrap fails.
  yoke_run_callback *released;
  void *user;
  // For a buffer that yoke allocates: its bytes mean something only within one run, which must
  // first touch each in YOKE_DISCARD mode. The host cannot acquire it. Temporaries whose lives do
  // not overlap share storage.
  int temporary;
  int reserved; // 0.
  // For a buffer that yoke allocates: never pin it. Its host memory then costs nothing until it is
  // touched, but is slower to copy to and from a GPU.
  int pageable;
  int padding; // 0.
} yoke_buffer_options;

// A buffer of zero bytes that yoke allocates, pinned where that pays. `options` may be NULL.
YOKE_API yoke_status yoke_buffer_create(yoke_runtime *runtime, size_t size,
                                        const yoke_buffer_options *options,
                                        yoke_buffer **out_buffer);

// A buffer over the application's memory, which is not copied. Until the buffer's last release,
// touch the memory only between yoke_host_acquire and yoke_host_release. yoke writes only to bytes
// that nodes write, so memory that is only read may be read-only. Two wraps may overlap only while
// neither is written: otherwise the wrap, the submit or the acquire fails, naming both. Memory that
// yoke allocated may be wrapped while the application holds it, and counts as a wrap otherwise. A
// device that shares the host's memory works on it in place if it is aligned for all that the
// kernel does with it and is not on the main thread's stack. Otherwise the device gets a copy.
YOKE_API yoke_status yoke_buffer_wrap(yoke_runtime *runtime, void *memory, size_t size,
                                      const yoke_buffer_options *options, yoke_buffer **out_buffer);
YOKE_API size_t yoke_buffer_size(const yoke_buffer *buffer);
YOKE_API void yoke_buffer_retain(yoke_buffer *buffer);

// The last release ends the host's holds on the buffer. One that yoke allocated then lives on in
// the graphs and runs that use it. A wrapped one waits for its runs and is written back; after that
// the memory may be freed, and a graph that still names the buffer is refused at submit. The status
// is that of the write-back, unless a `released` callback is to get it. Inside a host function that
// the write-back may be waiting for, it is YOKE_PENDING: the handle is gone, and the memory must
// not be freed.
YOKE_API yoke_status yoke_buffer_release(yoke_buffer *buffer);

// `rows` rows of `row_bytes` bytes each, `pitch` bytes apart, from `offset`. A tile of a matrix is
// one region. With `rows` and `pitch` both 0 it is one row, which reaches the buffer's end if
// `row_bytes` is 0 too: the zeroed region is the whole buffer.
typedef struct yoke_region {
  size_t offset;
  size_t row_bytes;
  size_t rows;
  size_t pitch; // 0 means `row_bytes`.
} yoke_region;

// With no rows, or no bytes in them, it is empty.
static inline yoke_region yoke_rows(size_t offset, size_t row_bytes, size_t rows, size_t pitch) {
  yoke_region region = {offset, row_bytes, rows, pitch || rows ? pitch : 1};
  return region;
}

// One row of `size` bytes.
static inline yoke_region yoke_bytes(size_t offset, size_t size) {
  return yoke_rows(offset, size, 1, 0);
}

// The whole of any buffer.
static inline yoke_region yoke_all(void) {
  yoke_region region = {0, 0, 0, 0};
  return region;
}

typedef enum yoke_mode {
  YOKE_READ_WRITE, // May read any byte of the region and write any, or leave it.
  YOKE_READ,
  YOKE_DISCARD // Promises to write every byte of the region before reading it.
} yoke_mode;

// Waits for the earlier runs that conflict with the access, brings the region to the host and gives
// the address of its first byte; rows keep their pitch. Later runs that conflict with it wait for
// yoke_host_release. `out_data` may be NULL.
YOKE_API yoke_status yoke_host_acquire(yoke_buffer *buffer, yoke_region region, yoke_mode mode,
                                       void **out_data);

// Ends the hold that was acquired with the same region and mode, on any thread. It does so, and
// then fails, if the memory is yoke's and a wrap of it has been written and not released.
YOKE_API yoke_status yoke_host_release(yoke_buffer *buffer, yoke_region region, yoke_mode mode);

// The address of the buffer's first byte in host memory, which never changes, or NULL for a
// temporary. It is for acquiring without waiting: once a host node with no function has ended, its
// regions may be touched there, as their modes allow, until other work uses them. After writing,
// add another such node in YOKE_DISCARD mode, since a device may have read the bytes meanwhile.
YOKE_API void *yoke_buffer_address(yoke_buffer *buffer);

// ---- Arguments ---------------------------------------------------------------------------------

typedef enum yoke_layout {
  YOKE_LAYOUT_REGION, // The pointer addresses the region's first byte; rows keep their pitch.
  YOKE_LAYOUT_BUFFER, // It addresses the buffer's first byte. Only the region may be touched.
  YOKE_LAYOUT_PACKED  // It addresses a copy whose rows follow each other. For launches only.
} yoke_layout;

// As `indices`: a slice for each work-group, counted like get_group_id.
#define YOKE_EACH_GROUP SIZE_MAX

// How a buffer argument of a split launch follows the split dimension. The work-items whose
// get_global_id there is i touch only slice i / `indices`, and slice k is the `bytes` bytes at
// `origin` + k * `step` from the address that the kernel gets. Slices are clipped to the argument's
// region, which is not packed. Those that are only read may overlap. With a variant's `block`, i
// counts elements as the launch does.
typedef struct yoke_slices {
  size_t struct_size;
  size_t bytes;
  size_t indices; // 0 means 1.
  ptrdiff_t origin;
  size_t step; // 0 means `bytes`.
  size_t halo; // This many slices on each side are read too.
  // If not 0, the region is whole rows that lie this far apart, and a slice takes its bytes from
  // every row: columns of a matrix, or one element of several planes. Its place is then a column,
  // counted from that of the kernel's address, and it is clipped to the row.
  size_t pitch;
  int wraps;    // A halo that passes one end of the region, or of the row, goes on at the other.
  int reserved; // 0.
} yoke_slices;

// How a yoke_reduction joins the devices' results.
typedef enum yoke_combine {
  YOKE_COMBINE_SUM,
  YOKE_COMBINE_MINIMUM,
  YOKE_COMBINE_MAXIMUM,
  YOKE_COMBINE_KERNEL
} yoke_combine;

// The elements of a yoke_reduction.
typedef enum yoke_type {
  YOKE_TYPE_INT32 = 1,
  YOKE_TYPE_UINT32,
  YOKE_TYPE_INT64,
  YOKE_TYPE_UINT64,
  YOKE_TYPE_FLOAT32,
  YOKE_TYPE_FLOAT64
} yoke_type;

// A read-write argument of a split launch that the kernel only accumulates into, with atomics or
// without. Each device but the first starts from the identity in a copy of its own, and the copies
// are combined into the argument in order. Its region is one row of elements.
typedef struct yoke_reduction {
  size_t struct_size;
  yoke_combine combine;
  yoke_type type; // For all but YOKE_COMBINE_KERNEL, which takes the rest:
  // kernel void NAME(global T *total, global const T *part), with a work-item for each element.
  yoke_kernel *kernel;
  const void *identity; // One element,
  size_t element_size;  // of 1 to 128 bytes.
} yoke_reduction;

typedef struct yoke_arg {
  yoke_arg_kind kind;
  yoke_mode mode;
  yoke_layout layout;
  yoke_buffer *buffer;
  yoke_region region;
  const void *value;
  size_t size; // Of the value, or of the local memory.
  // In a split launch, at most one of these. With neither, every piece gets the whole region, and a
  // launch that writes it runs whole. A launch that is not split ignores them.
  const yoke_slices *slices;
  const yoke_reduction *reduction;
  const void *reserved; // NULL.
} yoke_arg;

// For an empty region, a kernel gets a null pointer.
static inline yoke_arg yoke_part(yoke_buffer *buffer, yoke_region region, yoke_mode mode) {
  yoke_arg arg = {
      YOKE_ARG_BUFFER, mode, YOKE_LAYOUT_REGION, buffer, region, NULL, 0, NULL, NULL, NULL};
  return arg;
}

// An argument that is all of a buffer.
static inline yoke_arg yoke_whole(yoke_buffer *buffer, yoke_mode mode) {
  return yoke_part(buffer, yoke_all(), mode);
}

// An argument passed by value. The call that takes the argument copies the bytes, not this one.
static inline yoke_arg yoke_value(const void *value, size_t size) {
  yoke_arg arg = yoke_whole(NULL, YOKE_READ);
  arg.kind = YOKE_ARG_VALUE;
  arg.value = value;
  arg.size = size;
  return arg;
}

// An argument that is `size` bytes of local memory for each work-group.
static inline yoke_arg yoke_local(size_t size) {
  yoke_arg arg = yoke_value(NULL, size);
  arg.kind = YOKE_ARG_LOCAL;
  return arg;
}

// All of a buffer, of which each piece of a split launch needs only its slices.
static inline yoke_arg yoke_sliced(yoke_buffer *buffer, yoke_mode mode, const yoke_slices *slices) {
  yoke_arg arg = yoke_whole(buffer, mode);
  arg.slices = slices;
  return arg;
}

// All of a buffer, into which a split launch only accumulates.
static inline yoke_arg yoke_reduced(yoke_buffer *buffer, const yoke_reduction *reduction) {
  yoke_arg arg = yoke_whole(buffer, YOKE_READ_WRITE);
  arg.reduction = reduction;
  return arg;
}

// ---- Graphs ------------------------------------------------------------------------------------

// Nodes are numbered from 0 in the order they were added.
typedef uint32_t yoke_node;
#define YOKE_NO_NODE UINT32_MAX

#define YOKE_MAX_NODES (1u << 26)
#define YOKE_MAX_ARGS 256
#define YOKE_MAX_VALUE_BYTES 4096

// A call that fails to change a graph leaves its nodes as they were. The graph keeps the first such
// error, and every submit returns it until yoke_graph_clear_error.
YOKE_API yoke_status yoke_graph_create(yoke_runtime *runtime, yoke_graph **out_graph);
YOKE_API void yoke_graph_retain(yoke_graph *graph);
YOKE_API void yoke_graph_release(yoke_graph *graph);
YOKE_API size_t yoke_graph_node_count(yoke_graph *graph);
// Forgets the error that the graph has kept, so that it can be submitted again.
YOKE_API void yoke_graph_clear_error(yoke_graph *graph);

// Makes `status` and this thread's message the graph's error, unless it has one, and returns
// `status`. For libraries that add nodes: `return yoke_graph_keep_error(graph, yoke_fail(...))`.
YOKE_API yoke_status yoke_graph_keep_error(yoke_graph *graph, yoke_status status);

typedef struct yoke_range {
  // 1 to 3, or 0 for as many as reach the last size in `global` that is not 0. A launch with no
  // work-items does nothing.
  uint32_t dimensions;
  size_t global[3];
  // All 0 lets yoke choose. It must divide the global size, unless the launch is not split and the
  // kernel `has_partial_groups` on some device.
  size_t local[3];
  size_t offset[3];
  // How much the launch computes, if the number of work-items does not say: about its arithmetic
  // operations. yoke learns each kernel's time as a function of this.
  double work;
} yoke_range;

// The dimension along which yoke may cut a launch into pieces, for several devices or for data that
// one cannot hold. Its kernel still sees the ids and sizes of the whole launch.
typedef enum yoke_split {
  YOKE_SPLIT_NONE,
  YOKE_SPLIT_X, // Dimension 0.
  YOKE_SPLIT_Y,
  YOKE_SPLIT_Z
} yoke_split;

typedef struct yoke_launch {
  size_t struct_size;
  yoke_kernel *kernel;
  yoke_range range;
  const yoke_arg *args;
  size_t arg_count;
  yoke_split split;
  int reserved; // 0.
} yoke_launch;

// Adds a node that runs a kernel. Here and in the other calls that add one, `out_node` may be NULL.
YOKE_API yoke_status yoke_graph_launch(yoke_graph *graph, const yoke_launch *launch,
                                       yoke_node *out_node);

// The regions have as many bytes as each other and share none. Their shapes may differ.
// To yoke_node_set_arg, argument 0 is the target and 1 the source.
YOKE_API yoke_status yoke_graph_copy(yoke_graph *graph, yoke_buffer *target,
                                     yoke_region target_region, yoke_buffer *source,
                                     yoke_region source_region, yoke_node *out_node);

// Repeats a pattern of 1 to 128 bytes along each row, which must hold a whole number of them.
// To yoke_node_set_arg, argument 0 is the target and 1 the pattern.
YOKE_API yoke_status yoke_graph_fill(yoke_graph *graph, yoke_buffer *target, yoke_region region,
                                     const void *pattern, size_t pattern_size, yoke_node *out_node);

// `args[i]` points to buffer argument i in host memory, or to the bytes of value argument i, which
// it must not change. Return YOKE_OK, or fail the node with `yoke_fail(YOKE_ERROR_HOST, ...)`.
// It runs on one of yoke's threads, perhaps beside other host functions. It may block and call
// yoke, but must not wait for anything that waits for it.
typedef yoke_status yoke_host_function(void *user, void *const *args);

// With a NULL `function` the node only brings its regions to the host. Once the run has ended,
// wrapped memory that the node read may be read with no acquire, until a later node writes it.
YOKE_API yoke_status yoke_graph_host(yoke_graph *graph, yoke_host_function *function, void *user,
                                     const yoke_arg *args, size_t arg_count, yoke_node *out_node);

// Starts work that ends later, such as reading a file or a socket. It is called like a host
// function; the buffers' bytes may be touched, from any thread, until the task is finished.
typedef void yoke_task_function(void *user, yoke_task *task, void *const *args);

// `args` is NULL for each buffer argument. `message` is the run's first error.
typedef void yoke_skip_function(void *user, void *const *args, yoke_status status,
                                const char *message);

typedef struct yoke_async {
  size_t struct_size;
  yoke_task_function *start;
  // May be NULL. Called in place of `start`, before the run ends, when the node is cancelled or
  // what it depends on has failed. It is not called in a run that is refused for a fault of its
  // own. A recoverable run that computes again may still start the node afterwards.
  yoke_skip_function *skipped;
  void *user;
  const yoke_arg *args;
  size_t arg_count;
} yoke_async;

// A host node that holds no thread: it lasts until yoke_task_finish. In a graph that has one, no
// node takes memory that an earlier node needs, so a task may wait for what earlier nodes set off.
YOKE_API yoke_status yoke_graph_async(yoke_graph *graph, const yoke_async *async,
                                      yoke_node *out_node);

// Call it once for each task, on any thread, with YOKE_OK or `yoke_fail(YOKE_ERROR_HOST, ...)`. It
// does not block. The run cannot end before, even if cancelled.
YOKE_API void yoke_task_finish(yoke_task *task, yoke_status status);

// Whether the run of an unfinished task has been cancelled.
YOKE_API int yoke_task_is_cancelled(const yoke_task *task);

// Makes `node` wait for the earlier node `before`, and fail if that fails.
YOKE_API yoke_status yoke_node_after(yoke_graph *graph, yoke_node node, yoke_node before);

// For yoke_node_pin: lets yoke choose again.
#define YOKE_ANY_DEVICE SIZE_MAX

// Runs a launch, copy or fill on this device and no other.
YOKE_API yoke_status yoke_node_pin(yoke_graph *graph, yoke_node node, size_t device);

// Names a node, in UTF-8, for messages, plans and profiles.
YOKE_API yoke_status yoke_node_set_name(yoke_graph *graph, yoke_node node, const char *name);

// Changes between runs. A run keeps what the graph held when it was submitted. An argument keeps
// its kind, and takes the slices or the reduction of the new one. New values, swaps and rebinding
// to a buffer new to the graph reuse the plan.
YOKE_API yoke_status yoke_node_set_arg(yoke_graph *graph, yoke_node node, size_t index,
                                       yoke_arg arg);
// Changes a launch's sizes for later runs.
YOKE_API yoke_status yoke_node_set_range(yoke_graph *graph, yoke_node node,
                                         const yoke_range *range);

// Every use of `from` becomes a use of `to`, which has the same size.
YOKE_API yoke_status yoke_graph_rebind(yoke_graph *graph, yoke_buffer *from, yoke_buffer *to);

// Exchanges the uses of two buffers of one size, in constant time.
YOKE_API yoke_status yoke_graph_swap(yoke_graph *graph, yoke_buffer *first, yoke_buffer *second);

// ---- Runs --------------------------------------------------------------------------------------

typedef struct yoke_run_options {
  size_t struct_size;
  yoke_run_callback *callback; // Called before waits on the run return.
  void *user;
  // The run starts once these cl_events, of any contexts, have completed. Meanwhile it holds up
  // only the work that conflicts with it. If one fails, the run is refused as a whole.
  struct _cl_event *const *wait_events;
  size_t wait_event_count;
  // A user event of any context, which is set before the callback: to CL_COMPLETE, or to a negative
  // status if the run failed.
  struct _cl_event *signal_event;
  // Survive the loss of a device, at the cost of a host copy of what the run overwrites. The run
  // keeps its buffers to itself until it ends, and leaves its results on the host.
  int recoverable;
  int reserved; // 0.
  // For a library whose callback only passes the result on: the application then counts as told of
  // a failure when yoke_run_wait or yoke_run_poll returns it, and not by the callback.
  int relayed;
  int padding; // 0.
} yoke_run_options;

// Starts a run and returns. `options` and `out_run` may be NULL; `*out_run` is set before the
// callback can be called. When this fails there is no callback. It waits only if about a thousand
// small runs, or eight large ones, are unfinished, and then not for runs that wait for the caller.
//
// A run whose kernels do not build, do not match their arguments or fit no device is refused as a
// whole: it ends with that error and changes no buffer. A run, acquire or release that reads what
// it would have written fails with YOKE_ERROR_DATA_LOST, unless the application had been told of
// the refusal, by a callback, a wait or such a failure, before it asked.
//
// Once a run has begun, a node that fails takes its dependants with it and no others. The bytes
// they would have written are lost: reading them is YOKE_ERROR_DATA_LOST until they are written
// again in YOKE_DISCARD mode.
YOKE_API yoke_status yoke_graph_submit(yoke_graph *graph, const yoke_run_options *options,
                                       yoke_run **out_run);

// Submits and waits.
YOKE_API yoke_status yoke_graph_run(yoke_graph *graph);

// For yoke_run_wait: no time limit.
#define YOKE_FOREVER 1e300

// The run's first error or YOKE_OK, or YOKE_PENDING if it has not ended after `seconds`. The
// message then names the hold, event, task, build or node that it waits for. A time that is not
// positive only polls.
YOKE_API yoke_status yoke_run_wait(yoke_run *run, double seconds);
// As yoke_run_wait, without waiting.
YOKE_API yoke_status yoke_run_poll(yoke_run *run);

// Skips the nodes that have not been started or queued on a device, as if they had failed. A run
// that has written nothing yet loses nothing: it is like a refused one. It returns without waiting.
YOKE_API yoke_status yoke_run_cancel(yoke_run *run);
YOKE_API void yoke_run_retain(yoke_run *run);

// The run goes on.
YOKE_API void yoke_run_release(yoke_run *run);

// ---- Streams -----------------------------------------------------------------------------------

// Each of a stream's operations starts when the earlier work on its regions allows, and is like the
// run of a graph with that one node: it may wait to be submitted, is placed, is refused and fails
// as that would. It cannot use a temporary.
//
// A call that fails to add its operation does nothing. The stream keeps the first such error, and
// every later call on it returns that and does nothing, until yoke_stream_clear_error.
YOKE_API yoke_status yoke_stream_create(yoke_runtime *runtime, yoke_stream **out_stream);
YOKE_API void yoke_stream_retain(yoke_stream *stream);

// Its work goes on.
YOKE_API void yoke_stream_release(yoke_stream *stream);
// Forgets the error that the stream has kept, so that it takes operations again.
YOKE_API void yoke_stream_clear_error(yoke_stream *stream);

// As yoke_graph_keep_error, for libraries that add operations.
YOKE_API yoke_status yoke_stream_keep_error(yoke_stream *stream, yoke_status status);

// As yoke_graph_launch.
YOKE_API yoke_status yoke_stream_launch(yoke_stream *stream, const yoke_launch *launch);
// As yoke_graph_copy.
YOKE_API yoke_status yoke_stream_copy(yoke_stream *stream, yoke_buffer *target,
                                      yoke_region target_region, yoke_buffer *source,
                                      yoke_region source_region);
// As yoke_graph_fill.
YOKE_API yoke_status yoke_stream_fill(yoke_stream *stream, yoke_buffer *target, yoke_region region,
                                      const void *pattern, size_t pattern_size);
// As yoke_graph_host.
YOKE_API yoke_status yoke_stream_host(yoke_stream *stream, yoke_host_function *function, void *user,
                                      const yoke_arg *args, size_t arg_count);

// The most bytes that yoke_stream_write takes without waiting for earlier work.
#define YOKE_MAX_QUEUED_WRITE 32768
// Copies `bytes`, in which the region's rows follow each other, into the region. Beyond
// YOKE_MAX_QUEUED_WRITE bytes it waits for the earlier work on the region, as an acquire does.
YOKE_API yoke_status yoke_stream_write(yoke_stream *stream, yoke_buffer *target, yoke_region region,
                                       const void *bytes);

// Waits for the work that writes the region, and copies its rows out, one after another. It fails
// as an acquire does if that work has failed, and the stream does not keep that error.
YOKE_API yoke_status yoke_stream_read(yoke_stream *stream, yoke_buffer *source, yoke_region region,
                                      void *out_bytes);

// The same without waiting. The run has the read's result, and until it has ended `out_bytes` must
// stay valid. A marker waits for it, but neither cancels it nor takes its failure.
YOKE_API yoke_status yoke_stream_start_read(yoke_stream *stream, yoke_buffer *source,
                                            yoke_region region, void *out_bytes,
                                            yoke_run **out_run);

// Adds a marker: a run that ends when all of the stream's earlier operations have. It holds up no
// later one. Its result is their first failure, leaving out those that the application had learnt
// of from an earlier marker. Cancelling it cancels them. `options` and `out_run` are as for
// yoke_graph_submit, but a marker cannot be recoverable.
YOKE_API yoke_status yoke_stream_mark(yoke_stream *stream, const yoke_run_options *options,
                                      yoke_run **out_run);

// Has the stream's next marker also wait for a run or marker of the same runtime, and fail if that
// fails. The stream's operations do not wait for it, unless their regions say so.
YOKE_API yoke_status yoke_stream_follow(yoke_stream *stream, yoke_run *run);

// Has the stream's operations timed, from now until its next marker.
YOKE_API yoke_status yoke_stream_time(yoke_stream *stream);

// For a marker that has ended: when the first of the timed operations before it started and the
// last ended, in nanoseconds of CLOCK_MONOTONIC. With none, both are when it ended. If they ran
// beside those of an earlier or a followed marker, both are moved to after that one's. It gives
// YOKE_PENDING before the end, and the marker's error if that failed.
YOKE_API yoke_status yoke_run_times(yoke_run *run, uint64_t *out_start, uint64_t *out_end);

// Adds a marker and waits for it.
YOKE_API yoke_status yoke_stream_finish(yoke_stream *stream);

// From now on the stream's operations, which still run, are also added to the graph as nodes. Reads
// and markers are left out. A NULL `graph` ends that, and the stream retains the graph until then.
// To yoke_node_set_arg, argument 0 of a write is the target and 1 the bytes.
YOKE_API yoke_status yoke_stream_record(yoke_stream *stream, yoke_graph *graph);

// ---- Plans -------------------------------------------------------------------------------------

// The device of a host function, in plans and profiles.
#define YOKE_HOST (SIZE_MAX - 1)
// The device of a split launch whose pieces are on more than one.
#define YOKE_SEVERAL_DEVICES (SIZE_MAX - 2)

// Builds the kernels, plans the graph and waits for that, running nothing. The next run follows
// this plan unless the graph or the measured costs change first, but a device that falls idle may
// take a node from another that shares the host's memory with it.
YOKE_API yoke_status yoke_graph_plan(yoke_graph *graph, yoke_plan **out_plan);

typedef struct yoke_plan_step {
  size_t struct_size;
  size_t device;
  double start; // Predicted, in seconds from the run's start.
  double end;
  size_t piece_count; // 1 for a node that is not cut.
  // For a split launch: the indices in the split dimension, not counting the global offset,
  size_t first_index;
  size_t index_count;
  const char *why_whole; // and why it has one piece. Otherwise NULL. It lasts as long as the plan.
} yoke_plan_step;

// Where and when a node is to run.
YOKE_API yoke_status yoke_plan_node(const yoke_plan *plan, yoke_node node,
                                    yoke_plan_step *out_step);

// Pieces are in the order of their indices.
YOKE_API yoke_status yoke_plan_piece(const yoke_plan *plan, yoke_node node, size_t piece,
                                     yoke_plan_step *out_step);

// The predicted length of the run.
YOKE_API double yoke_plan_seconds(const yoke_plan *plan);

// Writes the nodes, their devices and the edges between them for Graphviz.
YOKE_API yoke_status yoke_plan_write_dot(const yoke_plan *plan, const char *path);
YOKE_API void yoke_plan_retain(yoke_plan *plan);
YOKE_API void yoke_plan_release(yoke_plan *plan);

// ---- Profiles ----------------------------------------------------------------------------------

// A copy of the totals so far, which include every run that has ended. It outlives the runtime.
YOKE_API yoke_status yoke_runtime_profile(yoke_runtime *runtime, yoke_profile **out_profile);

// Counts are exact. With sampled timing, seconds include an estimate for the nodes not timed; with
// timing off they are 0. The strings last as long as the profile.
typedef struct yoke_device_totals {
  size_t struct_size;
  const char *name;
  uint64_t nodes;
  double busy_seconds;     // In nodes.
  double transfer_seconds; // In copies to and from the host.
  uint64_t bytes_in;
  uint64_t bytes_out;
  uint64_t peak_bytes;         // Of buffers in its memory.
  uint64_t largest_allocation; // Of any kind, staging included.
} yoke_device_totals;

typedef struct yoke_kernel_totals {
  size_t struct_size;
  const char *name; // The kernel's, or "copy", "fill", "reduce" or "host".
  size_t device;
  uint64_t nodes;
  uint64_t timed_nodes;
  double seconds;
} yoke_kernel_totals;

YOKE_API size_t yoke_profile_device_count(const yoke_profile *profile);
// The totals of a device whose number is below yoke_profile_device_count.
YOKE_API yoke_status yoke_profile_device(const yoke_profile *profile, size_t device,
                                         yoke_device_totals *out_totals);

// There is an entry for each kernel name on each device that ran it.
YOKE_API size_t yoke_profile_kernel_count(const yoke_profile *profile);
// The entry at an index below yoke_profile_kernel_count.
YOKE_API yoke_status yoke_profile_kernel(const yoke_profile *profile, size_t index,
                                         yoke_kernel_totals *out_totals);

// By the extension: `.csv` has a row for each timed node, `.json` is a Chrome trace of the timed
// nodes and transfers, `.svg` is a timeline, and `.txt` says where the time went.
YOKE_API yoke_status yoke_profile_write(const yoke_profile *profile, const char *path);

// The profile as bytes, for yoke_profile_merge in any process, with this release or a later one. It
// gives their number, and copies them if they fit. `out_bytes` may be NULL.
YOKE_API yoke_status yoke_profile_save(const yoke_profile *profile, void *out_bytes,
                                       size_t capacity, size_t *out_size);

typedef struct yoke_profile_part {
  size_t struct_size;
  const void *bytes;
  size_t size;
  const char *label;    // Such as "rank 3": it goes before its devices' names. May be NULL.
  int64_t clock_offset; // Nanoseconds to add to its CLOCK_MONOTONIC to get the common clock.
} yoke_profile_part;

#define YOKE_MAX_PROFILE_PARTS (1u << 16)

// One profile with every part's devices in order, on a timeline that starts when the first runtime
// did. Each part's host keeps its own tracks and its own entries for kernels.
YOKE_API yoke_status yoke_profile_merge(const yoke_profile_part *parts, size_t count,
                                        yoke_profile **out_profile);
YOKE_API void yoke_profile_retain(yoke_profile *profile);
YOKE_API void yoke_profile_release(yoke_profile *profile);

// ---- Passing sizes -----------------------------------------------------------------------------

// There is nothing to call below. Each function that takes a struct that can grow is renamed to a
// wrapper, which puts this header's size in every `struct_size` that is 0, in a copy if the struct
// is an input. The library itself takes 0 for the fields of the first release.
//
// Code that defines YOKE_UNSIZED, as the library and bindings do, gets the exported functions. It
// states the sizes itself: for an array, in the first item.
#ifndef YOKE_UNSIZED
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wshadow"

#define YOKE_SIZED(function, parameters, arguments, preparation)                                   \
  static inline yoke_status function##_sized parameters {                                          \
    preparation;                                                                                   \
    return function arguments;                                                                     \
  }

#define YOKE_SIZED_OUTPUT(out)                                                                     \
  if ((out) && !(out)->struct_size)                                                                \
  (out)->struct_size = sizeof *(out)

#define YOKE_SIZED_COPY(given, copy)                                                               \
  if ((given) && !(given)->struct_size)                                                            \
  (copy) = *(given), (copy).struct_size = sizeof(copy), (given) = &(copy)

#define YOKE_SIZED_INPUT(type, given)                                                              \
  type copy;                                                                                       \
  YOKE_SIZED_COPY(given, copy)

// The library refuses a count that is out of range before it reads the array.
#define YOKE_SIZED_ARRAY(type, given, count, most, out, call)                                      \
  if ((given) && (count) > 0 && (count) <= (most) && (out) && !(given)->struct_size) {             \
    type *copy = (type *)__builtin_malloc((count) * sizeof(type));                                 \
    yoke_status status;                                                                            \
    *(out) = NULL;                                                                                 \
    if (!copy)                                                                                     \
      return yoke_fail(YOKE_ERROR_MEMORY, "out of memory");                                        \
    __builtin_memcpy(copy, given, (count) * sizeof(type));                                         \
    copy->struct_size = sizeof(type);                                                              \
    (given) = copy;                                                                                \
    status = call;                                                                                 \
    __builtin_free(copy);                                                                          \
    return status;                                                                                 \
  }

typedef struct yoke_rules_sized {
  yoke_slices slices;
  yoke_reduction reduction;
} yoke_rules_sized;

static inline void yoke_arg_sized(yoke_arg *arg, yoke_rules_sized *copies) {
  if (arg->kind != YOKE_ARG_BUFFER)
    return;
  YOKE_SIZED_COPY(arg->slices, copies->slices);
  YOKE_SIZED_COPY(arg->reduction, copies->reduction);
}

#define YOKE_SIZED_ARG(arg)                                                                        \
  yoke_rules_sized copies;                                                                         \
  yoke_arg_sized(&(arg), &copies)

// Only a split launch reads its arguments' slices and reductions.
#define YOKE_SIZED_LAUNCH(launch)                                                                  \
  YOKE_SIZED_INPUT(yoke_launch, launch);                                                           \
  if ((launch) && (launch)->struct_size == sizeof copy && (launch)->split && (launch)->args &&     \
      (launch)->arg_count > 0 && (launch)->arg_count <= YOKE_MAX_ARGS) {                           \
    const size_t count = (launch)->arg_count;                                                      \
    yoke_arg *args = (yoke_arg *)__builtin_alloca(count * sizeof *args);                           \
    yoke_rules_sized *copies = (yoke_rules_sized *)__builtin_alloca(count * sizeof *copies);       \
    for (size_t i = 0; i < count; i++)                                                             \
      args[i] = (launch)->args[i], yoke_arg_sized(&args[i], &copies[i]);                           \
    copy = *(launch), copy.args = args, (launch) = &copy;                                          \
  }

YOKE_SIZED(yoke_runtime_create, (const yoke_runtime_options *options, yoke_runtime **out_runtime),
           (options, out_runtime), YOKE_SIZED_INPUT(yoke_runtime_options, options))
YOKE_SIZED(yoke_runtime_device,
           (const yoke_runtime *runtime, size_t device, yoke_device_info *out_info),
           (runtime, device, out_info), YOKE_SIZED_OUTPUT(out_info))
YOKE_SIZED(yoke_kernel_create_variants,
           (yoke_runtime * runtime, const char *name, const yoke_variant *variants,
            size_t variant_count, yoke_kernel **out_kernel),
           (runtime, name, variants, variant_count, out_kernel),
           YOKE_SIZED_ARRAY(yoke_variant, variants, variant_count, YOKE_MAX_VARIANTS, out_kernel,
                            yoke_kernel_create_variants(runtime, name, variants, variant_count,
                                                        out_kernel)))
YOKE_SIZED(yoke_kernel_query, (yoke_kernel * kernel, size_t device, yoke_kernel_info *out_info),
           (kernel, device, out_info), YOKE_SIZED_OUTPUT(out_info))
YOKE_SIZED(yoke_kernel_parameter,
           (yoke_kernel * kernel, size_t device, size_t index, yoke_parameter *out_parameter),
           (kernel, device, index, out_parameter), YOKE_SIZED_OUTPUT(out_parameter))
YOKE_SIZED(yoke_buffer_create,
           (yoke_runtime * runtime, size_t size, const yoke_buffer_options *options,
            yoke_buffer **out_buffer),
           (runtime, size, options, out_buffer), YOKE_SIZED_INPUT(yoke_buffer_options, options))
YOKE_SIZED(yoke_buffer_wrap,
           (yoke_runtime * runtime, void *memory, size_t size, const yoke_buffer_options *options,
            yoke_buffer **out_buffer),
           (runtime, memory, size, options, out_buffer),
           YOKE_SIZED_INPUT(yoke_buffer_options, options))
YOKE_SIZED(yoke_graph_launch, (yoke_graph * graph, const yoke_launch *launch, yoke_node *out_node),
           (graph, launch, out_node), YOKE_SIZED_LAUNCH(launch))
YOKE_SIZED(yoke_graph_async, (yoke_graph * graph, const yoke_async *async, yoke_node *out_node),
           (graph, async, out_node), YOKE_SIZED_INPUT(yoke_async, async))
YOKE_SIZED(yoke_node_set_arg, (yoke_graph * graph, yoke_node node, size_t index, yoke_arg arg),
           (graph, node, index, arg), YOKE_SIZED_ARG(arg))
YOKE_SIZED(yoke_graph_submit,
           (yoke_graph * graph, const yoke_run_options *options, yoke_run **out_run),
           (graph, options, out_run), YOKE_SIZED_INPUT(yoke_run_options, options))
YOKE_SIZED(yoke_stream_launch, (yoke_stream * stream, const yoke_launch *launch), (stream, launch),
           YOKE_SIZED_LAUNCH(launch))
YOKE_SIZED(yoke_stream_mark,
           (yoke_stream * stream, const yoke_run_options *options, yoke_run **out_run),
           (stream, options, out_run), YOKE_SIZED_INPUT(yoke_run_options, options))
YOKE_SIZED(yoke_plan_node, (const yoke_plan *plan, yoke_node node, yoke_plan_step *out_step),
           (plan, node, out_step), YOKE_SIZED_OUTPUT(out_step))
YOKE_SIZED(yoke_plan_piece,
           (const yoke_plan *plan, yoke_node node, size_t piece, yoke_plan_step *out_step),
           (plan, node, piece, out_step), YOKE_SIZED_OUTPUT(out_step))
YOKE_SIZED(yoke_profile_device,
           (const yoke_profile *profile, size_t device, yoke_device_totals *out_totals),
           (profile, device, out_totals), YOKE_SIZED_OUTPUT(out_totals))
YOKE_SIZED(yoke_profile_kernel,
           (const yoke_profile *profile, size_t index, yoke_kernel_totals *out_totals),
           (profile, index, out_totals), YOKE_SIZED_OUTPUT(out_totals))
YOKE_SIZED(yoke_profile_merge,
           (const yoke_profile_part *parts, size_t count, yoke_profile **out_profile),
           (parts, count, out_profile),
           YOKE_SIZED_ARRAY(yoke_profile_part, parts, count, YOKE_MAX_PROFILE_PARTS, out_profile,
                            yoke_profile_merge(parts, count, out_profile)))

#define yoke_runtime_create yoke_runtime_create_sized
#define yoke_runtime_device yoke_runtime_device_sized
#define yoke_kernel_create_variants yoke_kernel_create_variants_sized
#define yoke_kernel_query yoke_kernel_query_sized
#define yoke_kernel_parameter yoke_kernel_parameter_sized
#define yoke_buffer_create yoke_buffer_create_sized
#define yoke_buffer_wrap yoke_buffer_wrap_sized
#define yoke_graph_launch yoke_graph_launch_sized
#define yoke_graph_async yoke_graph_async_sized
#define yoke_node_set_arg yoke_node_set_arg_sized
#define yoke_graph_submit yoke_graph_submit_sized
#define yoke_stream_launch yoke_stream_launch_sized
#define yoke_stream_mark yoke_stream_mark_sized
#define yoke_plan_node yoke_plan_node_sized
#define yoke_plan_piece yoke_plan_piece_sized
#define yoke_profile_device yoke_profile_device_sized
#define yoke_profile_kernel yoke_profile_kernel_sized
#define yoke_profile_merge yoke_profile_merge_sized
#pragma GCC diagnostic pop
#endif

#ifdef __cplusplus
}
#endif
#endif
