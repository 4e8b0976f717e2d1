// Launches in a row that give the same bytes as one kernel, in which each work-item does its part
// of each in turn.
//
// That holds if each byte that one launch writes and another touches belongs to one work-item in
// both, or with a barrier between them to one work-group.
#pragma once

#include "compiler/fusion/fused.h"
#include "scheduler/plan/fuse/usage.h"

typedef struct yk_joiner {
  yk_sent_launch launch;
  const yk_member *member;
  yk_key key;             // Of the member.
  yk_geometry geometry;   // In place of the command's.
  bool is_regridded;      // That has a work-item for each turn of its grid-stride loop.
  size_t private_bytes;   // Of a work-item.
  yk_usage own_usages[3]; // For those of a copy or a fill.
  const yk_usage *usages; // By parameter, or NULL if they are not known.
  struct {
    const void *data; // It is only compared.
    bool writes;
  } uses[YK_MOST_FUSED_ARGS];
} yk_joiner;

// What the members do with one buffer.
typedef struct yk_shared {
  const void *data;
  yoke_region touched, written; // From the first byte to the last.
  yk_pattern items, groups;
  bool has_several_groups, is_constant;
  size_t users, last_user;
  // Unless 0, a variable can stand for each work-item's element, which has this size.
  size_t element, alignment, first, end;
  yk_binding binding;
  bool is_overwritten;
} yk_shared;

// What a launch would make of the group.
typedef struct yk_joining {
  size_t words, constants, pointer_count;
  uint64_t local_bytes;
  size_t count; // Of the buffers that it uses.
  yk_shared shared[YK_MOST_FUSED_ARGS];
  uint8_t places[YK_MOST_FUSED_ARGS]; // Of those in the group.
  bool conflicts[YK_MOST_FUSED_ARGS], writes[YK_MOST_FUSED_ARGS];
  size_t new_count;
} yk_joining;

typedef struct yk_fusable {
  yk_geometry geometry;      // That covers every member.
  const yk_dialect *dialect; // The members' latest.
  size_t fixed_size;         // Unless 0, some member needs it to have this size in dimension 0.
  size_t words, constants;
  uint64_t local_bytes, private_bytes;
  const yk_member *members[YK_MOST_MEMBERS];
  size_t sizes[YK_MOST_MEMBERS];
  yk_key keys[YK_MOST_MEMBERS]; // Each stands for the members up to its own.
  size_t shared_count;
  yk_shared shared[YK_MOST_FUSED_ARGS];
  uint8_t shared_of[YK_MOST_FUSED_ARGS]; // By argument: one more than an index, or 0.
  struct {
    yk_binding binding;
    uint8_t kind;
  } pointers[YK_MOST_FUSED_ARGS];
  uint8_t variables[YK_MOST_FUSED_ARGS / 2]; // Their indices in `shared`.
  yk_fused_form form;
  yk_joining joining; // It is too large for an application's stack.
} yk_fusable;

void yk_fusable_clear(yk_fusable *self);

// The key of a group that begins with the launch.
yk_key yk_fusable_first_key(const yk_joiner *joiner);

// The bytes that the launch may touch of buffers that the group has too.
size_t yk_fusable_common_bytes(const yk_fusable *self, const yk_joiner *joiner);

// False, with the group as it was, if the launch cannot join.
bool yk_fusable_add(yk_fusable *self, const yk_joiner *joiner, const yk_device *device);

// Completes the form for the members so far. The caller may then clear a variable's `is_stored`.
// It is coarse only if the launch has at least that many work-items.
void yk_fusable_settle(yk_fusable *self, size_t least_coarse_items);

// Of a settled group's launch.
yk_geometry yk_fusable_geometry(const yk_fusable *self);

// Of a settled group's kernel.
yk_key yk_fusable_key(const yk_fusable *self);

// Appends the bindings of a settled group, from its members' commands, which follow each other.
// False when out of memory.
bool yk_fusable_bind(const yk_fusable *self, const yk_command *first, yk_batch *batch);
