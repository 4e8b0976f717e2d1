// The source of a kernel that runs several members in turn.
//
// Each member's pointers come from offsets of its own, and each value that passes from one to the
// next is combined with a zero that the compiler does not know. So it can move no arithmetic across
// them, and each rounds as it does alone.
#pragma once

#include "compiler/fusion/member.h"

#define YK_FUSED_NAME "yoke_fused"

enum {
  YK_MOST_MEMBERS = 32,
  YK_COARSENING = 4,
  YK_MOST_FUSED_ARGS = 120 // Of all the members. Every device takes parameters of 1,024 bytes.
};

typedef enum yk_fused_kind {
  YK_FUSED_VALUE,
  YK_FUSED_GLOBAL,
  YK_FUSED_CONSTANT,
  YK_FUSED_LOCAL
} yk_fused_kind;

typedef struct yk_fused_arg {
  uint8_t kind;
  uint8_t number;   // A value's words, or which of the fused kernel's pointers it lies in.
  uint8_t variable; // One more than the index of the variable that stands for its element, or 0.
  bool writes;
} yk_fused_arg;

// It keeps each work-item's element of a buffer from one member to the next.
typedef struct yk_fused_variable {
  uint8_t unit, units; // The element is this many integers or vectors of that many bytes.
  bool is_loaded, is_stored;
} yk_fused_variable;

typedef struct yk_fused_step {
  bool is_shorter; // It has fewer work-groups in dimension 0 than the launch.
  bool follows_barrier;
  bool is_regridded; // It is a grid-stride loop, and has a work-item for each turn.
} yk_fused_step;

// All that the source depends on, beside the members. What is not in use is zero.
//
// The kernel takes its pointers, and then a struct of 64-bit words. For each member those are its
// size in dimension 0, and then its pointers' offsets and its values. For each variable they are
// then the first id that has an element, and the end of those.
typedef struct yk_fused_form {
  uint32_t local[3];
  uint8_t member_count, arg_count, pointer_count, variable_count;
  bool is_whole; // Every work-item has an element of each variable. A CPU then needs no masks.
  // A work-group stands for YK_COARSENING in a row, and loads all their variables before it
  // computes.
  bool is_coarse;
  yk_fused_step steps[YK_MOST_MEMBERS];
  yk_fused_arg args[YK_MOST_FUSED_ARGS];
  yk_fused_variable variables[YK_MOST_FUSED_ARGS / 2];
} yk_fused_form;

enum {
  YK_WORDS_PER_VARIABLE = 2
};

void yk_fused_write(const yk_fused_form *form, const yk_member *const *members, yk_text *text);
