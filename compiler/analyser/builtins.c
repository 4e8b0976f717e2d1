#include "compiler/analyser/builtins.h"

static yk_expression_id position(yk_kernel_values *self, yk_operator op, int64_t dimension) {
  return yk_make(&self->made, (yk_expression){dimension, .op = (uint8_t)op, .width = 64});
}

static yk_expression_id linear_id(yk_kernel_values *self, bool is_global) {
  yk_expressions *made = &self->made;
  yk_expression_id id = yk_constant(made, 64, 0);
  for (int i = 3; i-- > 0;) {
    yk_expression_id own = position(self, is_global ? YK_GLOBAL_ID : YK_LOCAL_ID, i);
    if (is_global)
      own = yk_binary(made, YK_SUBTRACT, false, own, position(self, YK_GLOBAL_OFFSET, i));
    id = yk_product(made, id, position(self, is_global ? YK_GLOBAL_SIZE : YK_LOCAL_SIZE, i));
    id = yk_sum(made, id, own);
  }
  return id;
}

yk_expression_id yk_image_size(yk_kernel_values *self, size_t parameter, unsigned which) {
  return yk_make(&self->made, (yk_expression){which, .op = YK_IMAGE, .width = 64,
                                              .parameter = (uint8_t)parameter});
}

static yk_expression_id of_image_query(yk_kernel_values *self, const yk_builtin_call *call,
                                       LLVMValueRef image, unsigned lane) {
  static const char *const names[] = {"get_image_width", "get_image_height", "get_image_depth"};
  for (unsigned i = 0; LLVMIsAArgument(image) && i < YK_COUNT(names); i++)
    if (yk_call_is(call, names[i]) || (yk_call_is(call, "get_image_dim") && lane == i))
      return yk_image_size(self, yk_first_source(&self->pointers, image), i);
  return YK_NONE;
}

// In 64 bits.
static yk_expression_id of_query(yk_kernel_values *self, const yk_builtin_call *call,
                                 LLVMValueRef value, unsigned lane) {
  static const struct {
    const char *name;
    yk_operator op;
  } all[] = {{"get_global_id", YK_GLOBAL_ID},    {"get_local_id", YK_LOCAL_ID},
             {"get_group_id", YK_GROUP_ID},      {"get_global_size", YK_GLOBAL_SIZE},
             {"get_local_size", YK_LOCAL_SIZE},  {"get_enqueued_local_size", YK_LOCAL_SIZE},
             {"get_num_groups", YK_GROUP_COUNT}, {"get_global_offset", YK_GLOBAL_OFFSET}};
  if (yk_call_is(call, "get_work_dim"))
    return position(self, YK_DIMENSIONS, 0);
  if (yk_call_is(call, "get_global_linear_id") || yk_call_is(call, "get_local_linear_id"))
    return linear_id(self, yk_call_is(call, "get_global_linear_id"));
  if (LLVMGetNumArgOperands(value) != 1)
    return YK_NONE;
  LLVMValueRef first = LLVMGetOperand(value, 0);
  for (size_t i = 0; i < YK_COUNT(all); i++)
    if (yk_call_is(call, all[i].name) && LLVMIsAConstantInt(first) &&
        LLVMConstIntGetZExtValue(first) < 3)
      return position(self, all[i].op, LLVMConstIntGetSExtValue(first));
  return of_image_query(self, call, first, lane);
}

static bool is_integer(LLVMValueRef value) {
  LLVMTypeRef type = LLVMTypeOf(value);
  return LLVMGetTypeKind(yk_lane_count(value) > 1 ? LLVMGetElementType(type) : type) ==
         LLVMIntegerTypeKind;
}

static yk_expression_id is_negative(yk_expressions *made, yk_expression_id id) {
  return yk_binary(made, YK_LESS, true, id, yk_constant(made, yk_expression_at(made, id).width, 0));
}

static yk_expression_id of_any_or_all(yk_kernel_values *self, LLVMValueRef vector, bool is_all) {
  yk_expression_id holds = is_all;
  for (unsigned i = 0; i < yk_lane_count(vector); i++)
    holds = yk_binary(&self->made, is_all ? YK_AND : YK_OR, false, holds,
                      is_negative(&self->made, yk_value(self, vector, i)));
  return yk_resize(&self->made, holds, 32, false);
}

static yk_expression_id product_of_24_bits(yk_expressions *made, const yk_expression_id *factors,
                                           bool is_signed) {
  yk_expression_id narrow[2];
  for (size_t i = 0; i < 2; i++)
    narrow[i] = yk_make(
        made, (yk_expression){
                  .operands = {factors[i]}, .op = YK_24_BITS, .width = 32, .flag = is_signed});
  return yk_product(made, narrow[0], narrow[1]);
}

static yk_expression_id of_arithmetic(yk_kernel_values *self, const yk_builtin_call *call,
                                      LLVMValueRef value, const yk_expression_id *in) {
  yk_expressions *made = &self->made;
  unsigned width = yk_lane_width(self, LLVMTypeOf(value));
  bool is_signed = call->is_signed;
  if (yk_call_is(call, "min") || yk_call_is(call, "max"))
    return yk_extreme(made, yk_call_is(call, "max"), is_signed, in[0], in[1]);
  if (yk_call_is(call, "clamp"))
    return yk_extreme(made, false, is_signed, yk_extreme(made, true, is_signed, in[0], in[1]),
                      in[2]);
  if (yk_call_is(call, "abs"))
    return yk_select(made, is_signed ? is_negative(made, in[0]) : YK_FALSE,
                     yk_binary(made, YK_SUBTRACT, false, yk_constant(made, width, 0), in[0]),
                     in[0]);
  if (yk_call_is(call, "mul24"))
    return product_of_24_bits(made, in, is_signed);
  if (yk_call_is(call, "mad24"))
    return yk_sum(made, product_of_24_bits(made, in, is_signed), in[2]);
  if (yk_call_is(call, "select") && yk_lane_count(value) > 1)
    return yk_select(made, is_negative(made, in[2]), in[1], in[0]);
  if (yk_call_is(call, "select"))
    return yk_select(made, yk_binary(made, YK_EQUAL, false, in[2], yk_constant(made, width, 0)),
                     in[0], in[1]);
  return yk_call_starts(call, "convert_") && !strstr(call->name, "_sat")
             ? yk_resize(made, in[0], width, is_signed)
             : YK_NONE;
}

yk_expression_id yk_builtin_value(yk_kernel_values *self, LLVMValueRef value, unsigned lane) {
  yk_builtin_call call = yk_call_read(value);
  unsigned count = LLVMGetNumArgOperands(value);
  if (!*call.types || !is_integer(value))
    return YK_NONE;
  if (yk_call_starts(&call, "get_")) {
    yk_expression_id wide = of_query(self, &call, value, lane);
    return wide == YK_NONE
               ? YK_NONE
               : yk_resize(&self->made, wide, yk_lane_width(self, LLVMTypeOf(value)), false);
  }
  yk_expression_id in[3] = {0};
  for (unsigned i = 0; i < count; i++) {
    LLVMValueRef own = LLVMGetOperand(value, i);
    if (i == YK_COUNT(in) || !is_integer(own))
      return YK_NONE;
    in[i] = yk_value(self, own, yk_lane_count(own) > lane ? lane : 0);
  }
  return yk_call_is(&call, "any") || yk_call_is(&call, "all")
             ? of_any_or_all(self, LLVMGetOperand(value, 0), yk_call_is(&call, "all"))
             : of_arithmetic(self, &call, value, in);
}
