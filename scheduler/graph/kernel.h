// A kernel as nodes name it: its variants, what each device has made of them, and its costs.
#pragma once

#include "compiler/program.h"
#include "scheduler/cost/costs.h"

// Far beyond any device, and small enough for the product of three not to overflow.
enum {
  YK_MAX_GROUP_SIDE = 1 << 20
};

typedef struct yk_variant {
  yk_program *program;
  char *function;
  yoke_opencl_function *callback; // In place of those two.
  void *user;
  uint32_t capabilities;
  bool fills_units, is_declared;
  uint64_t devices;
  size_t block[3], local[3]; // All zero, or none.
} yk_variant;

// A kernel on one device.
typedef struct yk_instance {
  yk_task build;
  struct yk_kernel *kernel;

  // Fixed once the kernel is built.
  yk_function *function; // NULL if the device cannot run the kernel,
  yk_error error;        // for this reason.
  const yk_variant *variant;
  yk_key key;                    // Equal on devices that should be equally fast.
  const yk_footprint *footprint; // Fixed once it is analysed. It may be NULL.

  // The loop's own.
  size_t chosen_global[3], chosen_local[3];
  uint64_t barred_through;          // Jobs up to this serial may not use it.
  unsigned refusals, wary_launches; // The second are those still to be treated as long.
  struct yk_known_member *member;   // This and the next are for fusion.
  bool is_never_fused;
  double last_used; // The kernel's `work_seconds` when the device last got a launch of it.
} yk_instance;

typedef enum yk_analysis_time {
  YK_NEVER_ANALYSED,
  YK_ANALYSED_IN_BUILD, // Its declarations are checked, and that must not depend on timing.
  YK_ANALYSED_ON_REQUEST
} yk_analysis_time;

// What has been inferred for its launches, which scheduler/plan/infer/ keeps.
typedef struct yk_memos {
  void *items[64]; // Each is one allocation.
  size_t hits, misses;
  double seconds; // That the last miss took.
} yk_memos;

// The start of what scheduler/plan/infer/repeat.c keeps.
typedef struct yk_latest_launch {
  void (*destroy)(struct yk_latest_launch *self);
} yk_latest_launch;

typedef struct yk_kernel {
  yk_refcount refcount;
  // Itself, or the kernel that it was made for, whose count it shares and with which it ends.
  struct yk_kernel *head;
  struct yk_kernel *next_derived; // Under the head's monitor.
  yk_key derivation;
  const char *why_uncut; // NULL if it has a form for pieces.
  bool is_for_pieces;    // Its programs have the preamble of piece.h, and its costs are its head's.
  // See yoke_program_kernel_for. `early` is NULL, or a derived kernel for the devices that are like
  // the primary one, which streams use until this one is built.
  bool has_primary;
  size_t primary;
  struct yk_kernel *early;
  const yk_machine *machine;
  yk_compiler *compiler;
  yk_kernel_costs *costs;
  yk_monitor monitor;
  yk_task disposal;
  char *name;
  uint16_t label; // In profiles. Its creator sets it.
  size_t variant_count;
  yk_variant *variants;
  atomic_bool is_requested;
  atomic_size_t unbuilt; // Instances.
  yk_analysis_time analysis_time;
  yk_task analysis;
  atomic_bool is_analysis_requested, is_analysed;
  // Once it is analysed: a device for each footprint and variant, or none unless all have one.
  uint64_t representatives;
  yk_memos memos; // Under the monitor.

  // The loop's own: see probe.c.
  double work_seconds, next_probe;
  unsigned held_launches; // See steps/infer.c.
  yk_latest_launch *latest;

  // The loop's own: see faults.c.
  unsigned deaths, last_loss;
  uint64_t suspect_through;
  yk_error bar;

  yk_instance instances[];
} yk_kernel;

// Any thread may call these. The variants are whole and have been checked. One with no source is
// for the caller to give a callback or a program. Without `costs`, the kernel is a form for pieces.
yoke_status yk_kernel_create(yk_compiler *compiler, yk_costs *costs, const char *name,
                             const yoke_variant *variants, size_t variant_count,
                             yk_kernel **out_kernel);
void yk_kernel_release(yk_kernel *kernel);

// For a new kernel of one variant. It takes over the reference.
void yk_kernel_set_program(yk_kernel *kernel, yk_program *program);

static inline void yk_kernel_retain(yk_kernel *kernel) {
  yk_retain(&kernel->head->refcount);
}

// Finds the kernel derived from this one that `derivation` names, or has `make` create it.
typedef yoke_status yk_kernel_maker(const yk_kernel *head, const void *context,
                                    yk_kernel **out_kernel);
yoke_status yk_kernel_derive(yk_kernel *kernel, yk_key derivation, yk_kernel_maker *make,
                             const void *context, yk_kernel **out_kernel);

static inline bool yk_kernel_is_callback(const yk_kernel *kernel) {
  return kernel->variants->callback;
}

// A bit for each device of the same model and driver as the primary one.
uint64_t yk_kernel_like_primary(const yk_kernel *kernel);

// Starts the builds unless they have been started, and returns whether they have all ended.
bool yk_kernel_request(yk_kernel *kernel);
void yk_kernel_await(yk_kernel *kernel);

// The same for the analysis of a built kernel. It has ended for one that is never analysed.
bool yk_kernel_request_analysis(yk_kernel *kernel);
void yk_kernel_await_analysis(yk_kernel *kernel);

// Whether two values for a parameter agree in all the bytes on which the kernel's footprints
// depend. They do until it has been analysed.
bool yk_kernel_touches_alike(const yk_kernel *kernel, size_t parameter, const char *a,
                             const char *b, size_t size);

// For a built kernel: fails, with each device's reason, if none can run it.
yoke_status yk_kernel_check(const yk_kernel *kernel);
