// What the driver's files share. One lock guards all of it; a function here needs that lock held
// unless it says otherwise.
#ifndef TESTS_DRIVER_INTERNAL_H
#define TESTS_DRIVER_INTERNAL_H

#include "tests/driver/driver.h"

#include <CL/cl_icd.h>
#include <pthread.h>

// ---- Objects (objects.c) -----------------------------------------------------------------------

// The start of every handle but a platform's.
typedef struct object {
  cl_icd_dispatch *dispatch;
  driver_kind kind;
  unsigned references; // The application's. Without any the handle is stale.
  unsigned holds;      // The driver's own.
  cl_device_id device;
  cl_context context;
  void (*destroy)(void *self);
  struct object *next_free;
} object;

// The OpenCL headers fix the names of these structs.
// NOLINTBEGIN(clang-diagnostic-reserved-identifier)
struct _cl_platform_id {
  cl_icd_dispatch *dispatch;
  driver_platform described;
};

typedef struct callback {
  void(CL_CALLBACK *function)(cl_event, cl_int, void *);
  void *user;
  cl_event event;
  struct callback *next;
} callback;

struct _cl_device_id {
  object base;
  driver_device described;
  cl_device_id parent;
  cl_uint compute_units;
  cl_int loss; // The status that it was lost with, or 0.
  bool stalled;
  bool has_thread;
  uint64_t used_bytes;
  uint64_t turn;
  cl_command_queue queues;
  callback *due;
  pthread_cond_t work;     // Its thread may have something to do.
  pthread_cond_t progress; // One of its events has ended.
};

struct _cl_context {
  object base;
};

struct _cl_command_queue {
  object base;
  bool profiling;
  cl_int failure;
  cl_event first;
  cl_event last;
  uint64_t enqueued; // Serial numbers of commands.
  uint64_t flushed;
  cl_command_queue next;
};

struct _cl_mem {
  object base;
  cl_mem_flags flags;
  size_t size;
  char *bytes;
  bool usm;
  bool resident; // It counts in the device's `used_bytes`.
  cl_mem real;   // PoCL's view of `bytes`, once a kernel needs one.
  cl_mem next;
  cl_mem previous;
};

typedef struct argument {
  bool set;
  size_t size;
  void *value; // NULL for local memory and for a buffer.
  cl_mem buffer;
} argument;

struct _cl_program {
  object base;
  char *source;
  char *options;
  bool from_binary;
  cl_program real;
  cl_int build_status;
};

typedef struct real_kernel real_kernel;

struct _cl_kernel {
  object base;
  cl_program program;
  real_kernel *real;
  argument *arguments;
};

// One side of a copy: a box in a buffer or, with no `buffer`, in host memory.
typedef struct side {
  cl_mem buffer;
  char *start;
  size_t row_pitch;
  size_t slice_pitch;
} side;

typedef struct command {
  driver_moment moment;
  side target;
  side source;
  size_t box[3];
  char pattern[128];
  size_t pattern_size;
  real_kernel *kernel;
  argument *arguments;
  cl_uint dimensions;
  size_t offset[3], global[3], local[3];
} command;

struct _cl_event {
  object base;
  cl_command_queue queue; // NULL for a user event, and once it has ended.
  uint64_t serial;
  cl_int status;
  bool profiling;
  uint64_t times[4]; // Queued, submitted, started and ended, on the host's clock.
  command command;
  cl_event *waits;
  cl_uint wait_count;
  callback *callbacks;
  cl_event next;
};
// NOLINTEND(clang-diagnostic-reserved-identifier)

extern pthread_mutex_t driver_lock;
extern cl_icd_dispatch dispatch_table;
extern struct _cl_platform_id platforms[DRIVER_MAX_PLATFORMS];
extern struct _cl_device_id devices[DRIVER_MAX_DEVICES];
extern driver_counts counts;
extern bool recycle_handles;
extern uint64_t install_time;
extern bool awake; // driver_wake was called since the last reset.

static inline void unlock_at_scope_end(const int *locked) {
  (void)locked;
  pthread_mutex_unlock(&driver_lock);
}

// Holds the lock until the enclosing block ends.
#define HOLD_LOCK                                                                                  \
  __attribute__((cleanup(unlock_at_scope_end), unused)) const int locked =                         \
      pthread_mutex_lock(&driver_lock)

// These need no lock. Running out of memory ends the process.
void *zeroed(size_t size);
void *duplicate(const void *bytes, size_t size);
uint64_t now(void);
cl_int answer(const void *value, size_t size, size_t room, void *out, size_t *out_size);
cl_int answer_text(const char *text, size_t room, void *out, size_t *out_size);
void *created(void *handle, cl_int status, cl_int *out_status);

// For the clGet*Info functions, whose last parameters all have these names.
#define ANSWER(type, value) answer(&(type){value}, sizeof(type), room, out, out_size)

// A zeroed object with one reference. It holds its context or, being one, its device.
void *object_create(driver_kind kind, size_t size, object *owner, void (*destroy)(void *));
bool object_valid(const void *handle, driver_kind kind);
void object_hold(void *handle);
void object_drop(void *handle);   // Ends a hold.
void object_disown(void *handle); // Ends a reference.
cl_int object_retain(driver_moment call, void *handle, driver_kind kind);
cl_int object_release(driver_moment call, void *handle, driver_kind kind);

// ---- Faults (control.c) ------------------------------------------------------------------------

// Counts and prints a breach of the specification, and returns `status`.
cl_int misuse(cl_int status, const char *format, ...) __attribute__((format(printf, 2, 3)));

// Counts a moment and applies the faults armed for it, which may let go of the lock for a while.
// Returns what the call or command fails with. `device`, `kernel` and `out_delay` may be NULL.
cl_int strike(driver_moment moment, cl_device_id device, const char *kernel, uint64_t *out_delay);

// The start of a call on a handle: checks the handle, then strikes.
cl_int admit(driver_moment call, const void *handle, driver_kind kind);

// ---- Memory (memory.c) -------------------------------------------------------------------------

void *memory_extension(cl_platform_id platform, const char *name);
void memory_scramble(cl_device_id device);
cl_int memory_make_resident(cl_mem buffer);
bool memory_is_usm(const char *address);

// ---- Queues and events (queue.c, event.c) ------------------------------------------------------

// The last parameters of every clEnqueue function, and whether it blocks.
typedef struct ordering {
  cl_uint wait_count;
  const cl_event *waits;
  cl_event *out_event;
  bool blocking;
} ordering;

// Copies the command and its arguments.
cl_int queue_add(cl_command_queue queue, const command *work, ordering order);
void queue_flush(cl_command_queue queue);
bool queue_uses_host_memory(cl_device_id device, const char *start, size_t size);
cl_event event_create(cl_context context);
void event_end(cl_event event, cl_int status);
cl_int event_wait(cl_event event);

// Makes one of the device's due callbacks, letting go of the lock. False if there was none.
bool event_call_back(cl_device_id device);

// ---- PoCL (pocl.c) -----------------------------------------------------------------------------

// These take a lock of their own, and may be called with or without the driver's.
struct real_kernel {
  cl_program program;
  cl_kernel handle;
  char *name;
  cl_uint argument_count;
  cl_kernel_arg_address_qualifier *spaces;
  real_kernel *next;
};

cl_device_id pocl_device(void);
const cl_icd_dispatch *pocl(void);

// Programs and kernels are kept for the life of the process, so that a sweep builds each once.
cl_int pocl_build(const char *source, const char *options, cl_program *out_program);
cl_int pocl_kernel(cl_program program, const char *name, real_kernel **out_kernel);
cl_int pocl_launch(const command *launch);

// ---- Each file's entries in the dispatch table -------------------------------------------------

void register_platform(void);
void register_device(void);
void register_memory(void);
void register_program(void);
void register_queue(void);
void register_enqueue(void);
void register_event(void);

#endif
