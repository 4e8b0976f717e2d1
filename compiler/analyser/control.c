#include "compiler/analyser/control.h"

typedef YK_ARRAY(uint32_t) block_list;

uint32_t yk_block_index(const yk_control *control, LLVMBasicBlockRef block) {
  return yk_recall(&control->indices, block, 0);
}

uint32_t yk_block_of(const yk_control *control, LLVMValueRef value) {
  return LLVMIsAInstruction(value) ? yk_block_index(control, LLVMGetInstructionParent(value))
                                   : YK_NONE;
}

bool yk_dominates(const yk_control *control, uint32_t dominator, uint32_t block) {
  while (block > dominator)
    block = control->blocks.items[block].dominator;
  return block == dominator;
}

bool yk_is_in_loop(const yk_control *control, uint32_t block, uint32_t loop) {
  uint32_t own = block == YK_NONE ? YK_NONE : control->blocks.items[block].loop;
  while (own != YK_NONE && own != loop)
    own = control->blocks.items[own].outer;
  return own == loop;
}

bool yk_leaves_loop(const yk_control *control, uint32_t block, uint32_t loop) {
  YK_EACH (next, control->blocks.items[block].successors)
    if (!yk_is_in_loop(control, *next, loop))
      return yk_is_in_loop(control, block, loop);
  return false;
}

// Later successors are visited first, which keeps the blocks in the order of the source.
static void list_in_post_order(LLVMBasicBlockRef block, yk_table *seen, yk_control *control) {
  if (yk_recall(seen, block, 0) != YK_NONE)
    return;
  yk_remember(seen, block, 0, 0);
  LLVMValueRef end = LLVMGetBasicBlockTerminator(block);
  for (unsigned i = LLVMGetNumSuccessors(end); i-- > 0;)
    list_in_post_order(LLVMGetSuccessor(end, i), seen, control);
  YK_ADD_TO(control->blocks, (yk_block){.handle = block, .loop = YK_NONE, .outer = YK_NONE});
}

static void number_blocks(LLVMValueRef function, yk_control *control) {
  list_in_post_order(LLVMGetEntryBasicBlock(function), &(yk_table){0}, control);
  yk_block *blocks = control->blocks.items;
  uint32_t count = (uint32_t)control->blocks.count;
  for (uint32_t i = 0; i < count / 2; i++) {
    yk_block first = blocks[i];
    blocks[i] = blocks[count - 1 - i];
    blocks[count - 1 - i] = first;
  }
  for (uint32_t i = 0; i < count; i++)
    yk_remember(&control->indices, blocks[i].handle, 0, i);
  for (uint32_t i = 0; i < count; i++) {
    LLVMValueRef end = LLVMGetBasicBlockTerminator(blocks[i].handle);
    for (unsigned j = 0; j < LLVMGetNumSuccessors(end); j++) {
      uint32_t next = yk_block_index(control, LLVMGetSuccessor(end, j));
      YK_ADD_TO(blocks[i].successors, next);
      YK_ADD_TO(blocks[next].predecessors, i);
    }
  }
}

static void find_dominator(yk_block *blocks, uint32_t block) {
  uint32_t common = YK_NONE;
  YK_EACH (before, blocks[block].predecessors) {
    if (*before >= block)
      continue;
    common = common == YK_NONE ? *before : common;
    for (uint32_t other = *before; other != common;) {
      uint32_t *later = other > common ? &other : &common;
      *later = blocks[*later].dominator;
    }
  }
  blocks[block].dominator = common;
}

// The loops inside it have been found.
static bool find_loop(yk_control *control, uint32_t header) {
  yk_block *blocks = control->blocks.items;
  block_list open = {0};
  YK_EACH (before, blocks[header].predecessors) {
    if (*before < header)
      continue;
    if (!yk_dominates(control, header, *before))
      return false;
    blocks[header].loop = header;
    YK_ADD_TO(open, *before);
  }
  while (open.count) {
    uint32_t own = open.items[--open.count];
    if (yk_is_in_loop(control, own, header))
      continue;
    if (blocks[own].loop == YK_NONE) {
      blocks[own].loop = header;
    } else {
      for (own = blocks[own].loop; blocks[own].outer != YK_NONE;)
        own = blocks[own].outer;
      blocks[own].outer = header;
    }
    yk_require(YK_APPEND(open, blocks[own].predecessors.items, blocks[own].predecessors.count));
  }
  return true;
}

static bool can_avoid(yk_control *control, uint32_t from, uint32_t target) {
  yk_block *own = &control->blocks.items[from];
  if (own->visit == control->visit)
    return false;
  own->visit = control->visit;
  YK_EACH (next, own->successors)
    if (*next <= from ? yk_is_in_loop(control, target, *next) : can_avoid(control, *next, target))
      return true;
  return !own->successors.count;
}

bool yk_always_reaches(yk_control *control, uint32_t from, const uint32_t *targets, size_t count) {
  control->visit++;
  for (size_t i = 0; i < count; i++)
    control->blocks.items[targets[i]].visit = control->visit;
  return !can_avoid(control, from, *targets);
}

bool yk_control_read(LLVMValueRef function, yk_control *out_control) {
  *out_control = (yk_control){0};
  number_blocks(function, out_control);
  yk_block *blocks = out_control->blocks.items;
  uint32_t count = (uint32_t)out_control->blocks.count;
  for (uint32_t i = 1; i < count; i++)
    find_dominator(blocks, i);
  for (uint32_t i = count; i-- > 1;)
    if (!find_loop(out_control, i))
      return false;
  for (uint32_t i = 1; i < count; i++) {
    uint32_t anchor = blocks[i].dominator;
    while (!yk_is_in_loop(out_control, i, blocks[anchor].loop))
      anchor = blocks[anchor].dominator;
    blocks[i].anchor = anchor;
    blocks[i].always_follows = yk_always_reaches(out_control, anchor, &i, 1);
  }
  return true;
}
