#include "compiler/analyser/pointers.h"

#include "compiler/analyser/calls.h"

// SPIR's numbers.
enum {
  PRIVATE,
  GLOBAL,
  CONSTANT
};

static void escape(yk_pointer *own, LLVMValueRef use, const char *how) {
  if (!own->escape) {
    own->escape = use;
    own->how = how;
  }
}

static bool is_followed(LLVMValueRef call, LLVMValueRef value, const yk_pointer *own) {
  yk_builtin_call callee = yk_call_read(call);
  for (unsigned i = 0; i < LLVMGetNumArgOperands(call); i++)
    if (LLVMGetOperand(call, i) == value &&
        (own->is_struct ? i != 1 || !yk_call_starts(&callee, "llvm.memcpy.")
                        : !yk_call_is_followed(call, i)))
      return false;
  return true;
}

typedef YK_ARRAY(LLVMValueRef) value_list;

static void follow(yk_pointers *self, size_t index, LLVMValueRef value, value_list *comparisons) {
  yk_pointer *own = &self->parameters.items[index];
  if (yk_may_come_from(self, value, index))
    return;
  yk_remember(&self->derived, value, index, 0);
  if (yk_first_source(self, value) == YK_NONE)
    yk_remember(&self->firsts, value, 0, (uint32_t)index);
  for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use)) {
    LLVMValueRef user = LLVMGetUser(use);
    LLVMOpcode opcode = yk_opcode(user);
    if (opcode == LLVMGetElementPtr || opcode == LLVMBitCast || opcode == LLVMAddrSpaceCast ||
        opcode == LLVMPHI || opcode == LLVMSelect)
      follow(self, index, user, comparisons);
    else if (opcode == LLVMICmp)
      YK_ADD_TO(*comparisons, user);
    else if (opcode == LLVMStore && (own->is_struct || LLVMGetOperand(user, 0) == value))
      escape(own, user, "its address is stored in memory");
    else if (opcode == LLVMCall && !is_followed(user, value, own))
      escape(own, user, "it is passed to a function that the analyser does not know");
    else if (opcode != LLVMLoad && opcode != LLVMStore && opcode != LLVMCall)
      escape(own, user, "its address is used as a number");
  }
}

static bool is_null(LLVMValueRef value) {
  return LLVMIsAConstantExpr(value) ? is_null(LLVMGetOperand(value, 0)) : LLVMIsNull(value);
}

// Where two buffers lie depends on what yoke gives them, so a kernel that compares them keeps both.
static void follow_parameter(yk_pointers *self, size_t index, LLVMValueRef parameter) {
  yk_pointer *own = &self->parameters.items[index];
  value_list comparisons = {0};
  follow(self, index, parameter, &comparisons);
  own->is_compared = comparisons.count;
  YK_EACH (comparison, comparisons)
    for (unsigned i = 0; i < 2; i++)
      if (!is_null(LLVMGetOperand(*comparison, i)) &&
          !yk_may_come_from(self, LLVMGetOperand(*comparison, i), index))
        escape(own, *comparison, "it is compared with another pointer");
}

// A sampler is a pointer to an opaque type in constant memory.
static bool is_sampler(LLVMValueRef kernel, unsigned index) {
  size_t count;
  LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(kernel, &count);
  unsigned kind = LLVMGetMDKindID("kernel_arg_base_type", strlen("kernel_arg_base_type")), length;
  for (unsigned i = 0; i < count; i++) {
    if (LLVMValueMetadataEntriesGetKind(entries, i) != kind)
      continue;
    LLVMValueRef types = LLVMMetadataAsValue(LLVMGetGlobalContext(),
                                             LLVMValueMetadataEntriesGetMetadata(entries, i));
    const char *type = LLVMGetMDString(LLVMGetOperand(types, index), &length);
    return length == strlen("sampler_t") && strncmp(type, "sampler_t", length) == 0;
  }
  return false;
}

void yk_pointers_follow(LLVMValueRef kernel, yk_pointers *out_pointers) {
  *out_pointers = (yk_pointers){0};
  for (unsigned i = 0; i < LLVMCountParams(kernel); i++) {
    LLVMValueRef parameter = LLVMGetParam(kernel, i);
    LLVMTypeRef type = LLVMTypeOf(parameter);
    unsigned space = LLVMGetTypeKind(type) == LLVMPointerTypeKind && !is_sampler(kernel, i)
                         ? LLVMGetPointerAddressSpace(type)
                         : YK_NONE;
    YK_ADD_TO(out_pointers->parameters,
              (yk_pointer){space == GLOBAL || space == CONSTANT, .is_struct = space == PRIVATE});
    if (space <= CONSTANT)
      follow_parameter(out_pointers, i, parameter);
  }
}
