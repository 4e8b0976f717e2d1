// A function's blocks, with their dominators and loops. A block is its index in reverse post-order,
// and a loop is its header.
#pragma once

#include "compiler/analyser/common.h"

typedef struct yk_block {
  LLVMBasicBlockRef handle;
  YK_ARRAY(uint32_t) predecessors, successors;
  uint32_t dominator;
  uint32_t loop;  // The innermost that has it, or YK_NONE.
  uint32_t outer; // For a header: the loop around its own, or YK_NONE.
  // Its nearest dominator that is in no loop which it is not in. It runs at most once for each
  // time that this does, or for a header, its loop is entered at most once.
  uint32_t anchor;
  bool always_follows; // It runs each time that its anchor does.
  uint32_t visit;
} yk_block;

typedef struct yk_control {
  YK_ARRAY(yk_block) blocks;
  yk_table indices;
  uint32_t visit;
} yk_control;

// False if a loop has several entries.
bool yk_control_read(LLVMValueRef function, yk_control *out_control);

// YK_NONE for a block that is never reached, and for a value that is no instruction.
uint32_t yk_block_index(const yk_control *control, LLVMBasicBlockRef block);
uint32_t yk_block_of(const yk_control *control, LLVMValueRef value);

// Whether each way on from a block comes to one of the targets within the iteration. They are all
// in one loop, and the loops on the way are taken to end.
bool yk_always_reaches(yk_control *control, uint32_t from, const uint32_t *targets, size_t count);

bool yk_dominates(const yk_control *control, uint32_t dominator, uint32_t block);
bool yk_is_in_loop(const yk_control *control, uint32_t block, uint32_t loop);
bool yk_leaves_loop(const yk_control *control, uint32_t block, uint32_t loop);
