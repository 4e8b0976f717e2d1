// The analyser is a short process. It frees nothing, and ends if it runs out of memory.
#pragma once

#include "base/array.h"
#include "base/table.h"

#include <llvm-c/Core.h>

#define YK_NONE UINT32_MAX

static inline void yk_require(bool has_memory) {
  if (!has_memory)
    abort();
}

#define YK_ADD_TO(array, ...) yk_require(YK_PUSH(array, __VA_ARGS__))

// These keep a number for a pointer and an index. The first gives YK_NONE if there is none.
static inline uint32_t yk_recall(const yk_table *table, const void *pointer, size_t index) {
  size_t words[] = {(uintptr_t)pointer, index};
  const yk_table_value *found = yk_table_find(table, yk_key_of(words, sizeof words));
  return found ? (uint32_t)found->index : YK_NONE;
}

static inline uint32_t yk_remember(yk_table *table, const void *pointer, size_t index,
                                   uint32_t number) {
  size_t words[] = {(uintptr_t)pointer, index};
  yk_require(
      yk_table_set(table, yk_key_of(words, sizeof words), (yk_table_value){.index = number}));
  return number;
}

// Of an instruction or a constant expression, and 0 for anything else.
static inline LLVMOpcode yk_opcode(LLVMValueRef value) {
  return LLVMIsAConstantExpr(value) ? LLVMGetConstOpcode(value) : LLVMGetInstructionOpcode(value);
}

#define YK_EACH_INSTRUCTION(instruction, block)                                                    \
  for (LLVMValueRef instruction = LLVMGetFirstInstruction(block); instruction;                     \
       (instruction) = LLVMGetNextInstruction(instruction))
