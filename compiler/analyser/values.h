// Gives a kernel's values, and the conditions under which its blocks run, as expressions.
#pragma once

#include "compiler/analyser/calls.h"
#include "compiler/analyser/control.h"
#include "compiler/analyser/expressions.h"
#include "compiler/analyser/pointers.h"

#include <llvm-c/Target.h>

typedef struct yk_kernel_values {
  LLVMValueRef kernel;
  LLVMTargetDataRef layout;
  yk_control control;
  yk_pointers pointers;
  yk_expressions made;
  yk_table known, conditions, counters;
  YK_ARRAY(yk_expression_id) untested; // Counters whose loops' conditions are still to be found.
  // Gives a lane of a call's result, or YK_NONE.
  yk_expression_id (*of_call)(struct yk_kernel_values *self, LLVMValueRef call, unsigned lane);
} yk_kernel_values;

// A lane of an integer or a vector. For a pointer, lane 0 is its offset in bytes from its
// parameter, and YK_SOURCE_LANE is that parameter's index, or -1.
yk_expression_id yk_value(yk_kernel_values *self, LLVMValueRef value, unsigned lane);

enum {
  YK_SOURCE_LANE = 1
};

// Whether the block runs, for a work-item and the counts of the loops.
yk_expression_id yk_guard_of(yk_kernel_values *self, uint32_t block);

// Gives the counters their conditions, once all the values have been asked for.
void yk_values_finish(yk_kernel_values *self);

// `what` says what kind of value it is.
yk_expression_id yk_unknown(yk_kernel_values *self, LLVMValueRef value, unsigned width,
                            const char *what);

// The same for one that lies between two numbers.
yk_expression_id yk_between(yk_kernel_values *self, LLVMValueRef value, unsigned width,
                            int64_t least, int64_t most, const char *what);

// The value that has a lane of this one, through the instructions that only move lanes.
LLVMValueRef yk_lane_source(LLVMValueRef value, unsigned *lane);

unsigned yk_lane_count(LLVMValueRef value);

// Of a lane. It is 64 for a pointer, and for a type that has no expressions.
unsigned yk_lane_width(const yk_kernel_values *self, LLVMTypeRef type);
