// A kernel: its variants, and what each device has made of them.
#ifndef YOKE_SCHEDULER_KERNEL_H
#define YOKE_SCHEDULER_KERNEL_H

#include "scheduler/source.h"

// Far beyond any device, and small enough for the product of three not to overflow.
enum {
  YK_MAX_GROUP_SIDE = 1 << 20
};

typedef struct yk_variant {
  yk_source *source;
  char *function;
  yoke_opencl_function *callback; // In place of those two.
  void *user;
  uint32_t capabilities;
  bool fills_units;
  uint64_t devices;
  size_t block[3], local[3]; // All zero, or none.
} yk_variant;

typedef struct yk_estimate {
  double work, seconds;
  bool is_settled;
} yk_estimate;

// A kernel on one device.
typedef struct yk_instance {
  yk_task build;
  struct yk_kernel *kernel;

  // Fixed once the kernel is built.
  yk_function *function; // NULL if the device cannot run the kernel,
  yk_error error;        // for this reason.
  const yk_variant *variant;
  yk_key cost_key;
  bool has_cost_key;

  yk_curve curve; // By work, and guarded like a station's links.

  // The loop's own.
  yk_estimate estimate; // The last one asked for, or of work 0.
  size_t chosen_global[3], chosen_local[3];
  uint64_t barred_through; // Jobs up to this serial may not use it.
  unsigned refusals;
} yk_instance;

typedef struct yk_kernel {
  yk_refcount refcount;
  // Itself, or the kernel that it was made for, whose count it shares and with which it ends.
  struct yk_kernel *head;
  struct yk_kernel *next_relative; // Under the scheduler's `relatives_mutex`.
  yk_key relation;
  const char *why_uncut; // NULL if it has a form for pieces.
  // Itself, unless its sources have the preamble of piece.h: then the kernel without it.
  struct yk_kernel *whole;
  yk_scheduler *scheduler;
  yk_task disposal;
  char *name;
  uint16_t label;
  size_t variant_count;
  yk_variant *variants;
  atomic_bool is_requested;
  atomic_size_t unbuilt; // Instances.

  // The loop's own: see faults.c.
  unsigned deaths, last_loss;
  uint64_t suspect_through;
  yk_error bar;

  yk_instance instances[];
} yk_kernel;

// Any thread may call these. The variants are whole and have been checked.
yoke_status yk_kernel_create(yk_scheduler *scheduler, const char *name,
                             const yoke_variant *variants, size_t variant_count,
                             yk_kernel **out_kernel);
yoke_status yk_kernel_create_callback(yk_scheduler *scheduler, const char *name,
                                      const yoke_opencl_kernel *description,
                                      yk_kernel **out_kernel);
void yk_kernel_release(yk_kernel *kernel);

static inline void yk_kernel_retain(yk_kernel *kernel) {
  yk_retain(&kernel->head->refcount);
}

// Finds the relative of `kernel` that `relation` names, or has `make` create it.
typedef yoke_status yk_kernel_maker(const yk_kernel *head, const void *context,
                                    yk_kernel **out_kernel);
yoke_status yk_kernel_relative(yk_kernel *kernel, yk_key relation, yk_kernel_maker *make,
                               const void *context, yk_kernel **out_kernel);

// A kernel's pieces and its whole launches have one cost model, which this kernel holds.
static inline yk_kernel *yk_kernel_whole(const yk_kernel *kernel) {
  return kernel->whole;
}

static inline bool yk_kernel_is_for_pieces(const yk_kernel *kernel) {
  return kernel->whole != kernel;
}

static inline bool yk_kernel_is_callback(const yk_kernel *kernel) {
  return kernel->variants->callback;
}

// Starts the builds unless they have been started, and returns whether they have all ended.
bool yk_kernel_request(yk_kernel *kernel);
void yk_kernel_await(yk_kernel *kernel);

// For a built kernel: fails, with each device's reason, if none can run it.
yoke_status yk_kernel_check(const yk_kernel *kernel);

#endif
