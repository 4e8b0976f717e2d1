#include "compiler/analyser/values.h"

static LLVMTypeRef lane_type(LLVMTypeRef type) {
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

static LLVMTypeKind kind_of(LLVMValueRef value) {
  return LLVMGetTypeKind(lane_type(LLVMTypeOf(value)));
}

unsigned yk_lane_count(LLVMValueRef value) {
  LLVMTypeRef type = LLVMTypeOf(value);
  return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetVectorSize(type) : 1;
}

static bool is_expressible(LLVMValueRef value) {
  LLVMTypeKind kind = kind_of(value);
  return kind == LLVMIntegerTypeKind ? LLVMGetIntTypeWidth(lane_type(LLVMTypeOf(value))) <= 64
                                     : kind == LLVMFloatTypeKind || kind == LLVMDoubleTypeKind ||
                                           kind == LLVMPointerTypeKind;
}

unsigned yk_lane_width(const yk_kernel_values *self, LLVMTypeRef type) {
  LLVMTypeKind kind = LLVMGetTypeKind(lane_type(type));
  return kind == LLVMIntegerTypeKind || kind == LLVMFloatTypeKind
             ? (unsigned)YK_MIN(LLVMSizeOfTypeInBits(self->layout, lane_type(type)), 64)
             : 64;
}

static unsigned width_of(const yk_kernel_values *self, LLVMValueRef value) {
  return yk_lane_width(self, LLVMTypeOf(value));
}

static yk_expression_id make_at(yk_kernel_values *self, LLVMValueRef value,
                                yk_expression expression) {
  uint32_t block = yk_block_of(&self->control, value);
  return yk_make_unique(&self->made, expression, block == YK_NONE ? 0 : block);
}

yk_expression_id yk_unknown(yk_kernel_values *self, LLVMValueRef value, unsigned width,
                            const char *what) {
  return make_at(self, value,
                 (yk_expression){yk_note(&self->made, what, value), .op = YK_UNKNOWN,
                                 .width = (uint8_t)width});
}

yk_expression_id yk_between(yk_kernel_values *self, LLVMValueRef value, unsigned width,
                            int64_t least, int64_t most, const char *what) {
  return make_at(self, value,
                 (yk_expression){yk_note(&self->made, what, value),
                                 {yk_constant(&self->made, width, least),
                                  yk_constant(&self->made, width, most)},
                                 YK_BETWEEN,
                                 .width = (uint8_t)width});
}

static yk_expression_id operand(yk_kernel_values *self, LLVMValueRef value, unsigned index,
                                unsigned lane) {
  LLVMValueRef own = LLVMGetOperand(value, index);
  return yk_value(self, own,
                  yk_lane_count(own) > 1 || kind_of(own) == LLVMPointerTypeKind ? lane : 0);
}

// ---- Conditions

static yk_expression_id takes_edge(yk_kernel_values *self, uint32_t from, uint32_t to) {
  const yk_block *own = &self->control.blocks.items[from];
  LLVMValueRef end = LLVMGetBasicBlockTerminator(own->handle);
  yk_expressions *made = &self->made;
  const uint32_t *next = own->successors.items;
  if (own->successors.count == 1)
    return YK_TRUE;
  if (LLVMIsABranchInst(end))
    return yk_select(made, yk_value(self, LLVMGetCondition(end), 0), next[0] == to, next[1] == to);
  yk_expression_id takes = next[0] == to; // A switch has its default first.
  for (unsigned i = 1; i < own->successors.count; i++)
    takes = yk_select(
        made,
        yk_binary(made, YK_EQUAL, false, operand(self, end, 0, 0), operand(self, end, 2 * i, 0)),
        next[i] == to, takes);
  return takes;
}

static yk_expression_id runs_after(yk_kernel_values *self, uint32_t block, uint32_t anchor);

static yk_expression_id arrives_from(yk_kernel_values *self, uint32_t block, uint32_t before) {
  yk_expression_id runs = runs_after(self, before, self->control.blocks.items[block].anchor);
  return yk_both(&self->made, runs, takes_edge(self, before, block));
}

// Whether the block runs, given that one in its chain of anchors does.
static yk_expression_id runs_after(yk_kernel_values *self, uint32_t block, uint32_t anchor) {
  const yk_block *own = &self->control.blocks.items[block];
  yk_expression_id runs = block == anchor ? YK_TRUE : yk_recall(&self->conditions, own, anchor);
  if (runs != YK_NONE)
    return runs;
  if (own->anchor != anchor) {
    runs = runs_after(self, own->anchor, anchor);
    runs = yk_both(&self->made, runs, runs_after(self, block, own->anchor));
  } else if (!(runs = own->always_follows)) {
    YK_EACH (before, own->predecessors)
      if (*before < block)
        runs = yk_binary(&self->made, YK_OR, false, runs, arrives_from(self, block, *before));
  }
  return yk_remember(&self->conditions, own, anchor, runs);
}

yk_expression_id yk_guard_of(yk_kernel_values *self, uint32_t block) {
  return runs_after(self, block, 0);
}

// Chooses among the values that come by forward edges.
static yk_expression_id merge(yk_kernel_values *self, LLVMValueRef phi, unsigned lane) {
  uint32_t block = yk_block_of(&self->control, phi);
  yk_expression_id merged = YK_NONE;
  for (unsigned i = LLVMCountIncoming(phi); i-- > 0;) {
    uint32_t before = yk_block_index(&self->control, LLVMGetIncomingBlock(phi, i));
    if (before >= block)
      continue;
    yk_expression_id own = yk_value(self, LLVMGetIncomingValue(phi, i), lane);
    merged = merged == YK_NONE || merged == own
                 ? own
                 : yk_select(&self->made, arrives_from(self, block, before), own, merged);
  }
  return merged;
}

// ---- Pointers

// What a getelementptr adds to its pointer.
static yk_expression_id displacement(yk_kernel_values *self, LLVMValueRef value) {
  yk_expressions *made = &self->made;
  LLVMTypeRef type = LLVMGetGEPSourceElementType(value);
  yk_expression_id total = yk_constant(made, 64, 0);
  for (unsigned i = 1; i < (unsigned)LLVMGetNumOperands(value); i++) {
    yk_expression_id own;
    if (i > 1 && LLVMGetTypeKind(type) == LLVMStructTypeKind) {
      unsigned field = (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(value, i));
      own = yk_constant(made, 64, (int64_t)LLVMOffsetOfElement(self->layout, type, field));
      type = LLVMStructGetTypeAtIndex(type, field);
    } else {
      type = i > 1 ? LLVMGetElementType(type) : type;
      own = yk_resize(made, operand(self, value, i, 0), 64, true);
      own = yk_product(made, own,
                       yk_constant(made, 64, (int64_t)LLVMABISizeOfType(self->layout, type)));
    }
    total = yk_sum(made, total, own);
  }
  return total;
}

// The parameter that a pointer surely comes from, or YK_NONE.
static uint32_t sure_source(yk_kernel_values *self, LLVMValueRef pointer) {
  yk_expression own = yk_expression_at(&self->made, yk_value(self, pointer, YK_SOURCE_LANE));
  return own.op == YK_CONSTANT ? (uint32_t)own.number : YK_NONE;
}

// Widens the range by the numbers in a table. False if it has anything else.
static bool add_table(const yk_kernel_values *self, LLVMValueRef table, unsigned width,
                      int64_t *range) {
  LLVMTypeRef type = LLVMTypeOf(table);
  if (LLVMIsAConstantInt(table) && width_of(self, table) == width) {
    range[0] = YK_MIN(range[0], LLVMConstIntGetSExtValue(table));
    range[1] = YK_MAX(range[1], LLVMConstIntGetSExtValue(table));
    return true;
  }
  bool is_table = LLVMGetTypeKind(type) == LLVMArrayTypeKind && LLVMGetArrayLength(type);
  for (unsigned i = 0; is_table && i < LLVMGetArrayLength(type); i++)
    is_table = add_table(self, LLVMGetAggregateElement(table, i), width, range);
  return is_table;
}

static yk_expression_id of_load(yk_kernel_values *self, LLVMValueRef load, unsigned lane) {
  LLVMValueRef pointer = LLVMGetOperand(load, 0), table = pointer;
  unsigned width = width_of(self, load);
  while (yk_opcode(table) == LLVMGetElementPtr)
    table = LLVMGetOperand(table, 0);
  int64_t range[] = {INT64_MAX, INT64_MIN};
  if (LLVMIsAGlobalVariable(table) && LLVMIsGlobalConstant(table) && LLVMGetInitializer(table) &&
      add_table(self, LLVMGetInitializer(table), width, range))
    return yk_between(self, load, width, range[0], range[1], "an entry of a table");
  uint32_t source = kind_of(load) == LLVMPointerTypeKind ? YK_NONE : sure_source(self, pointer);
  if (source == YK_NONE || width % 8 || self->pointers.parameters.items[source].escape)
    return yk_unknown(self, load, width, "a value that is read from memory");
  yk_expression_id offset = yk_value(self, pointer, 0);
  offset = yk_sum(&self->made, offset, yk_constant(&self->made, 64, lane * width / 8));
  yk_expression own = {yk_note(&self->made, "a value that is read from memory", load),
                       {offset},
                       YK_LOAD,
                       .width = (uint8_t)width,
                       .parameter = (uint8_t)source},
                place = yk_expression_at(&self->made, offset);
  if (!self->pointers.parameters.items[source].is_struct)
    return make_at(self, load, own);
  return place.op != YK_CONSTANT
             ? yk_unknown(self, load, width, "an element of an array in a struct")
             : yk_make(&self->made,
                       (yk_expression){place.number, .op = YK_SCALAR, .width = own.width,
                                       .parameter = own.parameter});
}

// ---- Loops

static yk_expression_id counter_of(yk_kernel_values *self, uint32_t loop) {
  yk_expression_id counter = yk_recall(&self->counters, NULL, loop);
  if (counter != YK_NONE)
    return counter;
  counter = yk_make_unique(&self->made, (yk_expression){.op = YK_COUNTER, .width = 64}, loop);
  YK_ADD_TO(self->untested, counter);
  return yk_remember(&self->counters, NULL, loop, counter);
}

typedef struct loop_of {
  const yk_control *control;
  uint32_t header;
  bool is_for_test; // That is evaluated afresh, with loads, for a given count.
} loop_of;

static bool changes_in_loop(const yk_made *leaf, const void *context) {
  const loop_of *loop = context;
  if (loop->is_for_test && (leaf->expression.op == YK_LOAD ||
                            (leaf->expression.op == YK_COUNTER && leaf->block == loop->header)))
    return false;
  return leaf->block == YK_NONE || yk_is_in_loop(loop->control, leaf->block, loop->header);
}

// A header's phi, while the way in which it changes is sought.
typedef struct recurrence {
  LLVMValueRef phi;
  unsigned lane, width;
  loop_of loop;
  yk_table steps;
} recurrence;

// Whether it needs none of the loop's phis, so that asking for it does not lead back to this one.
static bool is_apart(const yk_kernel_values *self, const recurrence *own, LLVMValueRef value,
                     int depth) {
  if (!yk_is_in_loop(&self->control, yk_block_of(&self->control, value), own->loop.header))
    return true;
  for (int i = 0; i < LLVMGetNumOperands(value); i++)
    if (LLVMIsAPHINode(value) || !depth ||
        !is_apart(self, own, LLVMGetOperand(value, (unsigned)i), depth - 1))
      return false;
  return true;
}

// The expression if it is the same in each iteration, with the phi's width. Otherwise YK_NONE.
static yk_expression_id if_invariant(yk_kernel_values *self, const recurrence *own,
                                     yk_expression_id id) {
  return yk_has_leaf(&self->made, id, changes_in_loop, &own->loop)
             ? YK_NONE
             : yk_resize(&self->made, id, own->width, false);
}

enum {
  DEEPEST_STEP = 10
};

static yk_expression_id step_to(yk_kernel_values *self, recurrence *own, LLVMValueRef value);

static yk_expression_id step_of_sum(yk_kernel_values *self, recurrence *own, LLVMValueRef sum) {
  LLVMOpcode opcode = yk_opcode(sum);
  unsigned side = opcode == LLVMAdd && is_apart(self, own, LLVMGetOperand(sum, 0), DEEPEST_STEP);
  for (unsigned i = 0; i < (unsigned)LLVMGetNumOperands(sum); i++)
    if (i != side && !is_apart(self, own, LLVMGetOperand(sum, i), DEEPEST_STEP))
      return YK_NONE;
  yk_expression_id before = step_to(self, own, LLVMGetOperand(sum, side));
  if (before == YK_NONE || (opcode == LLVMGetElementPtr && own->lane == YK_SOURCE_LANE))
    return before;
  yk_expression_id added = if_invariant(
      self, own,
      opcode == LLVMGetElementPtr ? displacement(self, sum) : operand(self, sum, !side, own->lane));
  return added == YK_NONE ? YK_NONE
                          : yk_binary(&self->made, opcode == LLVMSub ? YK_SUBTRACT : YK_ADD, false,
                                      before, added);
}

// The same by each edge, for the header's phi by each that comes back.
static yk_expression_id step_of_phi(yk_kernel_values *self, recurrence *own, LLVMValueRef phi) {
  yk_expression_id step = YK_NONE;
  for (unsigned i = 0; i < LLVMCountIncoming(phi); i++) {
    uint32_t before = yk_block_index(&self->control, LLVMGetIncomingBlock(phi, i));
    if (before == YK_NONE || before < own->loop.header)
      continue;
    yk_expression_id other = step_to(self, own, LLVMGetIncomingValue(phi, i));
    if (other == YK_NONE || (step != YK_NONE && step != other))
      return YK_NONE;
    step = other;
  }
  return step;
}

// How much the value exceeds the phi, in the phi's bits, if that is the same in each iteration.
static yk_expression_id step_to(yk_kernel_values *self, recurrence *own, LLVMValueRef value) {
  if (value == own->phi)
    return yk_constant(&self->made, own->width, 0);
  uint32_t block = yk_block_of(&self->control, value);
  if (block == YK_NONE || self->control.blocks.items[block].loop != own->loop.header ||
      width_of(self, value) < own->width || yk_lane_count(value) != yk_lane_count(own->phi) ||
      kind_of(value) != kind_of(own->phi))
    return YK_NONE;
  if (yk_recall(&own->steps, value, 1) != YK_NONE)
    return yk_recall(&own->steps, value, 0);
  LLVMOpcode opcode = yk_opcode(value);
  yk_expression_id step = YK_NONE;
  if (opcode == LLVMAdd || opcode == LLVMSub || opcode == LLVMGetElementPtr)
    step = step_of_sum(self, own, value);
  else if (opcode == LLVMTrunc || opcode == LLVMSExt || opcode == LLVMZExt || opcode == LLVMBitCast)
    step = step_to(self, own, LLVMGetOperand(value, 0));
  else if (opcode == LLVMPHI && block != own->loop.header)
    step = step_of_phi(self, own, value);
  yk_remember(&own->steps, value, 1, 0);
  return yk_remember(&own->steps, value, 0, step);
}

// For a phi that is halved or doubled in each iteration, or the like. Otherwise YK_NONE.
static yk_expression_id as_shifted(yk_kernel_values *self, const recurrence *own,
                                   yk_expression_id first) {
  yk_expressions *made = &self->made;
  if (LLVMCountIncoming(own->phi) != 2 || own->width < 32)
    return YK_NONE;
  uint32_t before = yk_block_index(&self->control, LLVMGetIncomingBlock(own->phi, 0));
  LLVMValueRef next = LLVMGetIncomingValue(own->phi, before < own->loop.header);
  LLVMOpcode opcode = yk_opcode(next);
  bool is_shift = opcode == LLVMShl || opcode == LLVMLShr || opcode == LLVMAShr;
  if ((!is_shift && opcode != LLVMMul && opcode != LLVMUDiv && opcode != LLVMSDiv) ||
      LLVMGetOperand(next, 0) != own->phi || !LLVMIsAConstantInt(LLVMGetOperand(next, 1)))
    return YK_NONE;
  int64_t number = LLVMConstIntGetSExtValue(LLVMGetOperand(next, 1));
  if (number <= 0 || (!is_shift && number & (number - 1)))
    return YK_NONE;
  yk_expression_id counter = counter_of(self, own->loop.header);
  made->all.items[counter].expression.flag = true;
  yk_expression_id count = yk_product(
      made, counter, yk_constant(made, 64, is_shift ? number : __builtin_ctzll((uint64_t)number)));
  yk_expression_id shifted =
      yk_binary(made, opcode == LLVMShl || opcode == LLVMMul ? YK_SHIFT_LEFT : YK_SHIFT_RIGHT,
                opcode == LLVMAShr, first, count);
  return opcode != LLVMSDiv
             ? shifted
             : yk_select(made,
                         yk_binary(made, YK_LESS, true, first, yk_constant(made, own->width, 0)),
                         yk_unknown(self, next, own->width, "a quotient"), shifted);
}

static yk_expression_id of_header_phi(yk_kernel_values *self, LLVMValueRef phi, unsigned lane) {
  yk_expressions *made = &self->made;
  recurrence own = {phi, lane, width_of(self, phi),
                    .loop = {&self->control, yk_block_of(&self->control, phi), false}};
  yk_expression_id first = merge(self, phi, lane), step = step_of_phi(self, &own, phi);
  if (step == yk_constant(made, own.width, 0))
    return first;
  if (step != YK_NONE) {
    yk_expression_id count = yk_resize(made, counter_of(self, own.loop.header), own.width, false);
    return yk_sum(made, first, yk_product(made, count, step));
  }
  yk_expression_id shifted = as_shifted(self, &own, first);
  LLVMValueRef last = LLVMGetIncomingValue(phi, LLVMCountIncoming(phi) - 1);
  yk_expression unknown = {yk_note(made, "a variable that a loop changes unevenly", last),
                           .op = YK_UNKNOWN, .width = (uint8_t)own.width};
  return shifted != YK_NONE ? shifted : make_at(self, phi, unknown);
}

// What is left of a conjunction without the parts that change otherwise than by the counter.
static yk_expression_id keep_counted(yk_kernel_values *self, yk_expression_id test,
                                     uint32_t header) {
  yk_expression own = yk_expression_at(&self->made, test);
  if (!yk_has_leaf(&self->made, test, changes_in_loop, &(loop_of){&self->control, header, true}))
    return test;
  if (own.op != YK_AND)
    return YK_TRUE;
  yk_expression_id first = keep_counted(self, own.operands[0], header);
  return yk_both(&self->made, first, keep_counted(self, own.operands[1], header));
}

// From the exits that each iteration passes.
static yk_expression_id test_of(yk_kernel_values *self, uint32_t header) {
  const yk_control *control = &self->control;
  yk_expression_id test = YK_TRUE;
  for (uint32_t block = header; block < control->blocks.count; block++) {
    const yk_block *own = &control->blocks.items[block];
    bool is_passed = own->loop == header;
    YK_EACH (latch, control->blocks.items[header].predecessors)
      is_passed = is_passed && (*latch < header || yk_dominates(control, block, *latch));
    YK_EACH (next, own->successors)
      if (is_passed && !yk_is_in_loop(control, *next, header)) {
        yk_expression_id stays = yk_not(&self->made, takes_edge(self, block, *next));
        test = yk_both(&self->made, test, keep_counted(self, stays, header));
      }
  }
  return test;
}

void yk_values_finish(yk_kernel_values *self) {
  while (self->untested.count) {
    yk_expression_id counter = self->untested.items[--self->untested.count];
    yk_expression_id test = test_of(self, self->made.all.items[counter].block);
    self->made.all.items[counter].expression.number = test;
  }
}

// ---- Values

LLVMValueRef yk_lane_source(LLVMValueRef value, unsigned *lane) {
  for (;;) {
    LLVMOpcode opcode = LLVMGetInstructionOpcode(value);
    unsigned side = 0;
    if (opcode == LLVMShuffleVector && LLVMGetMaskValue(value, *lane) != LLVMGetUndefMaskElem()) {
      unsigned taken = (unsigned)LLVMGetMaskValue(value, *lane),
               count = yk_lane_count(LLVMGetOperand(value, 0));
      side = taken / count;
      *lane = taken % count;
    } else if (opcode == LLVMInsertElement && LLVMIsAConstantInt(LLVMGetOperand(value, 2))) {
      side = LLVMConstIntGetZExtValue(LLVMGetOperand(value, 2)) == *lane;
      *lane = side ? 0 : *lane;
    } else if (opcode == LLVMExtractElement && LLVMIsAConstantInt(LLVMGetOperand(value, 1)) &&
               LLVMConstIntGetZExtValue(LLVMGetOperand(value, 1)) <
                   yk_lane_count(LLVMGetOperand(value, 0))) {
      *lane = (unsigned)LLVMConstIntGetZExtValue(LLVMGetOperand(value, 1));
    } else {
      LLVMValueRef element = LLVMIsConstant(value) && yk_lane_count(value) > 1
                                 ? LLVMGetAggregateElement(value, *lane)
                                 : NULL;
      *lane = element ? 0 : *lane;
      return element ? element : value;
    }
    value = LLVMGetOperand(value, side);
  }
}

// Two pointers from one parameter compare as their offsets do.
static yk_expression_id of_pointer_test(yk_kernel_values *self, LLVMValueRef test) {
  LLVMValueRef pointer = LLVMGetOperand(test, 0);
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(test);
  while (yk_opcode(pointer) == LLVMBitCast)
    pointer = LLVMGetOperand(pointer, 0);
  if (!LLVMIsAArgument(pointer) || !LLVMIsNull(LLVMGetOperand(test, 1)) ||
      sure_source(self, pointer) == YK_NONE || (predicate != LLVMIntEQ && predicate != LLVMIntNE))
    return YK_NONE;
  yk_expression_id is_given =
      yk_make(&self->made, (yk_expression){.op = YK_IS_GIVEN,
                                           .width = 1,
                                           .parameter = (uint8_t)sure_source(self, pointer)});
  return predicate == LLVMIntNE ? is_given : yk_not(&self->made, is_given);
}

static yk_expression_id of_comparison(yk_kernel_values *self, LLVMValueRef test, unsigned lane) {
  LLVMValueRef first = LLVMGetOperand(test, 0);
  LLVMIntPredicate predicate = LLVMGetICmpPredicate(test);
  bool is_pointer = kind_of(first) == LLVMPointerTypeKind;
  if (is_pointer && (sure_source(self, first) == YK_NONE ||
                     sure_source(self, first) != sure_source(self, LLVMGetOperand(test, 1))))
    return of_pointer_test(self, test);
  yk_expression_id a = operand(self, test, 0, lane), b = operand(self, test, 1, lane);
  bool is_signed = predicate >= LLVMIntSGT || is_pointer;
  // Each kind of sign has >, >=, < and <=, in that order.
  unsigned order = ((unsigned)predicate - LLVMIntUGT) % 4;
  bool is_equality = predicate == LLVMIntEQ || predicate == LLVMIntNE,
       is_reversed = order == 0 || order == 3;
  yk_expression_id holds = is_equality ? yk_binary(&self->made, YK_EQUAL, false, a, b)
                                       : yk_binary(&self->made, YK_LESS, is_signed,
                                                   is_reversed ? b : a, is_reversed ? a : b);
  return (is_equality ? predicate == LLVMIntNE : order % 2) ? yk_not(&self->made, holds) : holds;
}

static yk_expression_id float_operand(yk_kernel_values *self, LLVMValueRef test, unsigned index,
                                      unsigned lane) {
  LLVMValueRef own = LLVMGetOperand(test, index);
  return yk_opcode(own) == LLVMFPExt ? operand(self, own, 0, lane) : yk_value(self, own, lane);
}

static yk_expression_id of_float(yk_kernel_values *self, LLVMValueRef constant) {
  union {
    double wide;
    float narrow;
    int64_t bits;
  } number = {.wide = LLVMConstRealGetDouble(constant, &(LLVMBool){0})};
  if (kind_of(constant) == LLVMFloatTypeKind)
    number.narrow = (float)number.wide;
  return yk_constant(&self->made, width_of(self, constant), number.bits);
}

static yk_expression_id of_arithmetic(yk_kernel_values *self, LLVMValueRef value, unsigned lane) {
  static const struct {
    LLVMOpcode opcode;
    yk_operator op;
    bool is_signed;
  } all[] = {{LLVMAdd, YK_ADD, false},          {LLVMSub, YK_SUBTRACT, false},
             {LLVMMul, YK_MULTIPLY, false},     {LLVMUDiv, YK_DIVIDE, false},
             {LLVMSDiv, YK_DIVIDE, true},       {LLVMURem, YK_REMAINDER, false},
             {LLVMSRem, YK_REMAINDER, true},    {LLVMShl, YK_SHIFT_LEFT, false},
             {LLVMLShr, YK_SHIFT_RIGHT, false}, {LLVMAShr, YK_SHIFT_RIGHT, true},
             {LLVMAnd, YK_AND, false},          {LLVMOr, YK_OR, false},
             {LLVMXor, YK_XOR, false}};
  for (size_t i = 0; i < YK_COUNT(all); i++)
    if (all[i].opcode == yk_opcode(value)) {
      yk_expression_id first = operand(self, value, 0, lane);
      return yk_binary(&self->made, all[i].op, all[i].is_signed, first,
                       operand(self, value, 1, lane));
    }
  return YK_NONE;
}

static yk_expression_id of_instruction(yk_kernel_values *self, LLVMValueRef value, unsigned lane) {
  yk_expressions *made = &self->made;
  LLVMOpcode opcode = yk_opcode(value);
  LLVMValueRef first = LLVMGetNumOperands(value) > 0 ? LLVMGetOperand(value, 0) : NULL;
  uint32_t block = yk_block_of(&self->control, value);
  if (!first || !is_expressible(first))
    return opcode == LLVMCall ? self->of_call(self, value, lane) : YK_NONE;
  switch (opcode) {
  case LLVMTrunc:
  case LLVMZExt:
  case LLVMSExt:
    return yk_resize(made, yk_value(self, first, lane), width_of(self, value), opcode == LLVMSExt);
  case LLVMBitCast:
  case LLVMAddrSpaceCast:
    return yk_lane_count(first) == yk_lane_count(value) ? yk_value(self, first, lane) : YK_NONE;
  case LLVMGetElementPtr:
    return lane == YK_SOURCE_LANE
               ? yk_value(self, first, lane)
               : yk_sum(made, yk_value(self, first, 0), displacement(self, value));
  case LLVMICmp:
    return of_comparison(self, value, lane);
  case LLVMFCmp: // LLVM's predicates have the same bits as the outcomes.
    return yk_make(made, (yk_expression){LLVMGetFCmpPredicate(value),
                                         {float_operand(self, value, 0, lane),
                                          float_operand(self, value, 1, lane)},
                                         YK_FLOAT_TEST,
                                         .width = 1});
  case LLVMSelect:
    return yk_select(made, operand(self, value, 0, lane), operand(self, value, 1, lane),
                     operand(self, value, 2, lane));
  case LLVMPHI:
    return self->control.blocks.items[block].loop == block ? of_header_phi(self, value, lane)
                                                           : merge(self, value, lane);
  case LLVMLoad:
    return of_load(self, value, lane);
  case LLVMCall:
    return self->of_call(self, value, lane);
  default:
    return of_arithmetic(self, value, lane);
  }
}

static yk_expression_id of_parameter(yk_kernel_values *self, LLVMValueRef value, unsigned lane) {
  unsigned index = 0, width = width_of(self, value);
  while (LLVMGetParam(self->kernel, index) != value)
    index++;
  if (kind_of(value) == LLVMPointerTypeKind)
    return yk_constant(&self->made, 64, lane == YK_SOURCE_LANE ? index : 0);
  return width % 8 ? YK_NONE
                   : yk_make(&self->made,
                             (yk_expression){lane * width / 8, .op = YK_SCALAR,
                                             .width = (uint8_t)width, .parameter = (uint8_t)index});
}

static yk_expression_id translate(yk_kernel_values *self, LLVMValueRef value, unsigned lane) {
  if (kind_of(value) == LLVMPointerTypeKind && yk_first_source(&self->pointers, value) == YK_NONE)
    return yk_constant(&self->made, 64, lane == YK_SOURCE_LANE ? -1 : 0);
  if (LLVMIsAConstantInt(value))
    return yk_constant(&self->made, width_of(self, value), LLVMConstIntGetSExtValue(value));
  if (LLVMIsAConstantFP(value))
    return of_float(self, value);
  if (LLVMIsAArgument(value))
    return of_parameter(self, value, lane);
  return yk_block_of(&self->control, value) != YK_NONE ? of_instruction(self, value, lane)
                                                       : YK_NONE;
}

static const char *describe(LLVMValueRef value) {
  LLVMOpcode opcode = yk_opcode(value);
  return opcode == LLVMFPToSI || opcode == LLVMFPToUI ? "a floating-point number"
         : opcode == LLVMCall                         ? "the result of a function"
         : LLVMIsUndef(value)                         ? "a variable that has no value"
                                                      : "a value that the analyser cannot follow";
}

yk_expression_id yk_value(yk_kernel_values *self, LLVMValueRef value, unsigned lane) {
  value = yk_lane_source(value, &lane);
  // Each use of an undefined value may see another.
  yk_expression_id id = LLVMIsUndef(value) ? YK_NONE : yk_recall(&self->known, value, lane);
  if (id != YK_NONE)
    return id;
  id = is_expressible(value) ? translate(self, value, lane) : YK_NONE;
  if (id == YK_NONE)
    id = yk_unknown(self, value, width_of(self, value), describe(value));
  return yk_remember(&self->known, value, lane, id);
}
