// The kernels that have been read as members, and the fused kernels that a device has. For the
// loop, which never waits for them unless fusion is forced.
//
// Both are found by what they contain, and last until the engine stops.
#pragma once

#include "scheduler/plan/fuse/builtin.h"

typedef struct yk_library {
  yk_compiler *compiler;
  size_t device;
  bool is_forced;
  yk_table members, fusions;
  yk_table savings; // By a fused kernel's key: the nanoseconds that it would have saved so far.
} yk_library;

typedef struct yk_known_member {
  yk_task task;
  yk_kernel *kernel; // While it is being read.
  size_t device;
  _Atomic(yk_member *) member; // NULL until then, and if it cannot be one.
  yk_usages usages;
} yk_known_member;

typedef enum yk_fusion_state {
  YK_FUSION_WANTED, // It is not in the cache, and has yet to be worth a build.
  YK_FUSION_BUILDING,
  YK_FUSION_READY,
  YK_FUSION_DROPPED
} yk_fusion_state;

typedef struct yk_fusion {
  yk_task task;
  yk_library *library;
  yk_key key;
  _Atomic yk_fusion_state state;
  bool may_compile; // This and the next two are for its builder.
  yk_text source;
  const char *options;
  size_t member_count;
  yk_program *program;
  yk_function *function;
  double ratio; // Of its time to that of its members alone.
  unsigned launches, samples, slower_samples;
} yk_fusion;

// For a kernel that has a footprint on the device. Its reading begins at the first call. NULL when
// out of memory.
yk_known_member *yk_library_member(yk_library *self, yk_kernel *kernel);

// For a copy or a fill. NULL when out of memory.
const yk_member *yk_library_builtin(yk_library *self, yk_node_kind kind, size_t element,
                                    yk_key *out_key);

// The kernel of a settled group, or NULL unless it is ready.
yk_fusion *yk_library_find(const yk_library *self, yk_key key);

// Counts what the kernel would have saved, and has it built once that is enough.
void yk_library_want(yk_library *self, const yk_fusable *group, yk_key key, double seconds);

// Takes the time of a launch, and those of its members and of launching them alone.
void yk_fusion_learn(yk_fusion *self, double seconds, double members_seconds, double saved_seconds);
void yk_fusion_drop(yk_fusion *self, const char *reason);

// The builders have nothing left to do.
void yk_library_destroy(yk_library *self);
