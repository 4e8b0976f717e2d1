#include "compiler/analyser/accesses.h"

#include "compiler/analyser/builtins.h"
#include "compiler/analyser/images.h"

#include <yoke.h>

// Where an access is in the code.
typedef struct site {
  const yk_control *control;
  uint32_t block;
} site;

static bool is_foreign_counter(const yk_made *leaf, const void *context) {
  const site *own = context;
  return leaf->expression.op == YK_COUNTER && !yk_is_in_loop(own->control, own->block, leaf->block);
}

// Each way out of its loops comes before it, so its guard says that the iteration went that far.
static bool is_regular(yk_kernel_values *values, const yk_kernel_access *access, uint32_t block) {
  const yk_control *control = &values->control;
  const yk_block *blocks = control->blocks.items;
  for (uint32_t loop = blocks[block].loop; loop != YK_NONE; loop = blocks[loop].outer)
    for (uint32_t other = loop; other < control->blocks.count; other++)
      if (yk_leaves_loop(control, other, loop) &&
          (other == block || blocks[other].loop != loop || !yk_dominates(control, other, block)))
        return false;
  site own = {control, block};
  return !yk_has_leaf(&values->made, access->guard, is_foreign_counter, &own) &&
         !yk_has_leaf(&values->made, access->offset, is_foreign_counter, &own);
}

// A read of what the work-item has just written adds nothing.
static void keep(yk_findings *self, yk_kernel_access access, uint32_t block, bool is_sure_source) {
  bool is_first = true;
  for (size_t i = 0; access.kind != YK_ACCESS_WRITE && i < self->accesses.count; i++) {
    const yk_found_access *other = &self->accesses.items[i];
    if (other->access.parameter != access.parameter || other->access.kind != YK_ACCESS_WRITE)
      continue;
    is_first = false;
    if (access.kind == YK_ACCESS_READ && is_sure_source && other->block != YK_NONE &&
        other->access.offset == access.offset && other->access.size == access.size &&
        yk_dominates(&self->values.control, other->block, block))
      return;
  }
  bool is_plain = access.flags & YK_ACCESS_IS_REGULAR;
  if (is_plain && !is_regular(&self->values, &access, block))
    access.flags &= (uint8_t)~YK_ACCESS_IS_REGULAR;
  int64_t facts[] = {access.guard, access.offset, access.size,  access.parameter,
                     access.kind,  access.flags,  access.stored};
  yk_key key = yk_key_of(facts, sizeof facts);
  if (yk_table_find(&self->known, key))
    return;
  yk_require(yk_table_set(&self->known, key, (yk_table_value){0}));
  access.flags |= is_first ? YK_ACCESS_IS_FIRST : 0;
  YK_ADD_TO(self->accesses,
            (yk_found_access){access, is_plain && is_sure_source ? block : YK_NONE, false});
}

// Stores to one place on all the branches of a condition become one, which does not depend on it.
static void join_branches(yk_findings *self, size_t last) {
  yk_control *control = &self->values.control;
  const yk_block *blocks = control->blocks.items;
  yk_found_access *all = self->accesses.items, joined = all[last];
  YK_ARRAY(uint32_t) members = {0}, places = {0};
  uint32_t top = joined.block;
  for (uint32_t i = (uint32_t)last + 1; joined.block != YK_NONE && i-- > 0;) {
    const yk_kernel_access *own = &all[i].access;
    if (all[i].block == YK_NONE || all[i].is_dropped || own->parameter != joined.access.parameter ||
        own->offset != joined.access.offset || own->size != joined.access.size ||
        blocks[all[i].block].loop != blocks[joined.block].loop)
      continue;
    YK_ADD_TO(members, i);
    YK_ADD_TO(places, all[i].block);
    while (!yk_dominates(control, top, all[i].block))
      top = blocks[top].anchor;
    if (!(own->flags & YK_ACCESS_IS_CONSTANT) || own->stored != joined.access.stored)
      joined.access.flags &= (uint8_t)~YK_ACCESS_IS_CONSTANT;
  }
  if (members.count < 2 || !yk_always_reaches(control, top, places.items, places.count))
    return;
  YK_EACH (member, members)
    all[*member].is_dropped = true;
  joined.block = top;
  joined.access.guard = yk_guard_of(&self->values, top);
  joined.access.flags &= (uint8_t)~YK_ACCESS_IS_REGULAR;
  joined.access.flags |= is_regular(&self->values, &joined.access, top) ? YK_ACCESS_IS_REGULAR : 0;
  all[last] = joined;
}

// Adds the access for each parameter that the pointer may come from. Its offset is from the
// pointer.
static void add(yk_findings *self, LLVMValueRef instruction, LLVMValueRef pointer,
                yk_kernel_access given) {
  yk_kernel_values *values = &self->values;
  yk_expressions *made = &values->made;
  uint32_t block = yk_block_of(&values->control, instruction);
  for (size_t i = yk_first_source(&values->pointers, pointer);
       i < values->pointers.parameters.count; i++) {
    const yk_pointer *source = &values->pointers.parameters.items[i];
    if (!source->is_buffer || source->escape || !yk_may_come_from(&values->pointers, pointer, i))
      continue;
    yk_kernel_access own = given;
    yk_expression_id is_source =
        yk_binary(made, YK_EQUAL, false, yk_value(values, pointer, YK_SOURCE_LANE),
                  yk_constant(made, 64, (int64_t)i));
    own.parameter = (uint8_t)i;
    own.note = yk_note(made, NULL, instruction);
    own.guard = yk_both(made, yk_guard_of(values, block), is_source);
    if (given.size == YK_NONE)
      yk_image_locate(values, instruction, &own);
    else
      own.offset = yk_sum(made, yk_value(values, pointer, 0), own.offset);
    keep(self, own, block, is_source == YK_TRUE && given.size != YK_NONE);
  }
}

static yk_kernel_access plain(yk_findings *self, yk_access_kind kind, uint64_t size) {
  return (yk_kernel_access){.offset = yk_constant(&self->values.made, 64, 0),
                            .size = yk_constant(&self->values.made, 64, (int64_t)size),
                            .kind = (uint8_t)kind,
                            .flags = kind == YK_ACCESS_WRITE ? YK_ACCESS_IS_REGULAR : 0};
}

static uint64_t size_of(const yk_findings *self, LLVMValueRef value) {
  return LLVMStoreSizeOfType(self->values.layout, LLVMTypeOf(value));
}

static yk_expression_id wide_argument(yk_findings *self, LLVMValueRef call, unsigned index) {
  return yk_resize(&self->values.made, yk_value(&self->values, LLVMGetOperand(call, index), 0), 64,
                   false);
}

// Three lanes have the room of four, and some compilers touch it all.
static uint64_t room_of(const yk_findings *self, LLVMValueRef value) {
  return yk_lane_count(value) == 3 ? size_of(self, value) / 3 * 4 : size_of(self, value);
}

// Clang stores some lanes by loading the vector and storing all of it. Others store only those.
static bool keeps_lanes(LLVMValueRef value, LLVMValueRef pointer) {
  LLVMValueRef root = value;
  while (LLVMIsAInsertElementInst(root) || LLVMIsAShuffleVectorInst(root)) {
    LLVMValueRef second = LLVMGetOperand(root, 1);
    root = LLVMIsALoadInst(second) && LLVMGetOperand(second, 0) == pointer
               ? second
               : LLVMGetOperand(root, 0);
  }
  return root != value && LLVMIsALoadInst(root) && LLVMGetOperand(root, 0) == pointer;
}

static void add_store(yk_findings *self, LLVMValueRef store) {
  LLVMValueRef value = LLVMGetOperand(store, 0);
  yk_kernel_access own = plain(self, YK_ACCESS_WRITE, room_of(self, value));
  if (yk_lane_count(value) == 3 || keeps_lanes(value, LLVMGetOperand(store, 1)))
    own.flags = 0;
  if (LLVMIsAConstantFP(value))
    value = LLVMConstBitCast(value, LLVMIntType(8 * (unsigned)size_of(self, value)));
  if (LLVMIsAConstantInt(value) && size_of(self, value) <= sizeof own.stored &&
      LLVMGetAlignment(store) >= size_of(self, value)) {
    own.flags |= YK_ACCESS_IS_CONSTANT;
    own.stored = LLVMConstIntGetSExtValue(value);
  }
  add(self, store, LLVMGetOperand(store, 1), own);
}

// vload, vstore and their forms for halves. The aligned ones keep three halves in the room of four.
static void add_vector_access(yk_findings *self, const yk_builtin_call *call, LLVMValueRef value) {
  bool writes = yk_call_starts(call, "vstore");
  LLVMValueRef vector = writes ? LLVMGetOperand(value, 0) : value;
  uint64_t count = yk_lane_count(vector),
           element = strstr(call->name, "_half") ? 2 : size_of(self, vector) / count;
  bool is_padded = count == 3 && strstr(call->name, "a_half");
  yk_kernel_access own =
      plain(self, writes ? YK_ACCESS_WRITE : YK_ACCESS_READ, (count + is_padded) * element);
  own.offset = yk_product(&self->values.made, wide_argument(self, value, writes), own.size);
  own.flags = is_padded ? 0 : own.flags;
  add(self, value, LLVMGetOperand(value, 1 + writes), own);
}

static void add_copy(yk_findings *self, const yk_builtin_call *call, LLVMValueRef value) {
  yk_expressions *made = &self->values.made;
  bool is_async = yk_call_starts(call, "async_"), is_strided = strstr(call->name, "strided");
  for (unsigned side = !yk_call_starts(call, "llvm.memset.");; side--) {
    yk_kernel_access own =
        plain(self, side ? YK_ACCESS_READ : YK_ACCESS_WRITE, is_async ? call->element_size : 1);
    own.size = yk_product(made, own.size, wide_argument(self, value, 2));
    if (is_strided) {
      own.size = yk_product(
          made, own.size,
          yk_extreme(made, true, false, wide_argument(self, value, 3), yk_constant(made, 64, 1)));
      own.flags = 0;
    }
    add(self, value, LLVMGetOperand(value, side), own);
    if (!side)
      return;
  }
}

static void add_atomic(yk_findings *self, const yk_builtin_call *call, LLVMValueRef value) {
  bool is_integer = LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMIntegerTypeKind;
  yk_access_kind kind =
      is_integer && !LLVMGetFirstUse(value) ? yk_call_atomic_kind(call) : YK_ACCESS_ATOMIC;
  yk_kernel_access own = plain(self, kind, call->element_size);
  own.flags = call->is_signed ? YK_ACCESS_IS_SIGNED : 0;
  add(self, value, LLVMGetOperand(value, 0), own);
}

static void add_call(yk_findings *self, LLVMValueRef value) {
  yk_builtin_call call = yk_call_read(value);
  const char *fault = LLVMIsAInlineAsm(LLVMGetCalledValue(value)) ? "the kernel has inline assembly"
                      : !*call.name                 ? "the kernel has a call that cannot be inlined"
                      : yk_call_is(&call, "printf") ? "the kernel prints"
                                                    : NULL;
  if (fault && self->failure == YK_NONE)
    self->failure = yk_note(&self->values.made, fault, value);
  if (!yk_call_is_followed(value, 0))
    return;
  if (yk_call_starts(&call, "vload") || yk_call_starts(&call, "vstore"))
    add_vector_access(self, &call, value);
  else if (yk_call_starts(&call, "async_") || yk_call_starts(&call, "llvm.mem"))
    add_copy(self, &call, value);
  else if (yk_call_starts(&call, "read_image"))
    add(self, value, LLVMGetOperand(value, 0), (yk_kernel_access){.size = YK_NONE});
  else if (yk_call_starts(&call, "write_image"))
    add(self, value, LLVMGetOperand(value, 0),
        (yk_kernel_access){
            .size = YK_NONE, .kind = YK_ACCESS_WRITE, .flags = YK_ACCESS_IS_REGULAR});
  else if (yk_call_atomic_kind(&call) != YK_ACCESS_READ)
    add_atomic(self, &call, value);
}

void yk_findings_read(LLVMValueRef kernel, yk_findings *out_findings) {
  yk_kernel_values *values = &out_findings->values;
  *out_findings =
      (yk_findings){.values = {kernel, LLVMGetModuleDataLayout(LLVMGetGlobalParent(kernel)),
                               .of_call = yk_builtin_value},
                    .failure = YK_NONE};
  yk_expressions_start(&values->made);
  const char *fault = LLVMCountParams(kernel) > YOKE_MAX_ARGS ? "the kernel has too many parameters"
                      : yk_control_read(kernel, &values->control)
                          ? NULL
                          : "the kernel jumps into the middle of a loop";
  if (fault) {
    out_findings->failure = yk_note(&values->made, fault, NULL);
    return;
  }
  yk_pointers_follow(kernel, &values->pointers);
  YK_EACH (block, values->control.blocks)
    YK_EACH_INSTRUCTION (own, block->handle) {
      if (LLVMIsALoadInst(own))
        add(out_findings, own, LLVMGetOperand(own, 0),
            plain(out_findings, YK_ACCESS_READ, room_of(out_findings, own)));
      else if (LLVMIsAStoreInst(own))
        add_store(out_findings, own);
      else if (LLVMIsACallInst(own))
        add_call(out_findings, own);
    }
  size_t kept = 0;
  for (size_t i = 0; i < out_findings->accesses.count; i++)
    join_branches(out_findings, i);
  YK_EACH (own, out_findings->accesses)
    if (!own->is_dropped)
      out_findings->accesses.items[kept++] = *own;
  out_findings->accesses.count = kept;
  yk_values_finish(values);
}
