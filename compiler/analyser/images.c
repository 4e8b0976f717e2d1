#include "compiler/analyser/images.h"

#include "compiler/analyser/builtins.h"

#include <math.h>

enum {
  PIXEL_SIZE = 3
};

// The integer that a lane of floats exceeds by `*added`, or YK_NONE.
static yk_expression_id integer_in(yk_kernel_values *self, LLVMValueRef value, unsigned lane,
                                   double *added) {
  value = yk_lane_source(value, &lane);
  LLVMOpcode opcode = yk_opcode(value);
  yk_builtin_call call = yk_call_read(value);
  if (opcode == LLVMSIToFP || opcode == LLVMUIToFP ||
      (yk_call_starts(&call, "convert_float") && call.is_signed))
    return yk_resize(&self->made, yk_value(self, LLVMGetOperand(value, 0), lane), 64,
                     opcode != LLVMUIToFP);
  if (opcode != LLVMFAdd && opcode != LLVMFSub)
    return YK_NONE;
  LLVMValueRef second = yk_lane_source(LLVMGetOperand(value, 1), &(unsigned){lane});
  double number = LLVMIsAConstantFP(second) ? LLVMConstRealGetDouble(second, &(LLVMBool){0}) : NAN;
  *added += opcode == LLVMFAdd ? number : -number;
  return fabs(number) < 1024 ? integer_in(self, LLVMGetOperand(value, 0), lane, added) : YK_NONE;
}

static yk_expression_id is_normalized(yk_kernel_values *self, LLVMValueRef sampler) {
  yk_builtin_call call = yk_call_read(sampler);
  if (yk_call_is(&call, "__translate_sampler_initializer"))
    return yk_resize(&self->made, yk_value(self, LLVMGetOperand(sampler, 0), 0), 1, false);
  for (unsigned i = 0; i < LLVMCountParams(self->kernel); i++)
    if (LLVMGetParam(self->kernel, i) == sampler)
      return yk_resize(
          &self->made,
          yk_make(&self->made,
                  (yk_expression){.op = YK_SCALAR, .width = 32, .parameter = (uint8_t)i}),
          1, false);
  return YK_TRUE;
}

// A filter takes the pixels on both sides, and a float may be rounded.
static yk_expression_id coordinate(yk_kernel_values *self, LLVMValueRef value, LLVMValueRef sampler,
                                   LLVMValueRef place, unsigned lane) {
  LLVMTypeRef type = LLVMTypeOf(place);
  if (LLVMGetTypeKind(yk_lane_count(place) > 1 ? LLVMGetElementType(type) : type) ==
      LLVMIntegerTypeKind)
    return yk_resize(&self->made, yk_value(self, place, lane), 64, true);
  double added = 0;
  yk_expression_id whole = sampler ? integer_in(self, place, lane, &added) : YK_NONE,
                   any = yk_unknown(self, value, 64, "a floating-point coordinate");
  if (whole == YK_NONE)
    return any;
  yk_expression_id near = yk_between(self, value, 64, (int64_t)floor(added) - 1,
                                     (int64_t)ceil(added) + 1, "a filtered coordinate");
  return yk_select(&self->made, is_normalized(self, sampler), any,
                   yk_sum(&self->made, whole, near));
}

// A read is taken to have all of its row or slice, and a write outside the image to do nothing.
void yk_image_locate(yk_kernel_values *self, LLVMValueRef value, yk_kernel_access *access) {
  yk_expressions *made = &self->made;
  bool has_sampler = strstr(yk_call_read(value).types, "ocl_sampler");
  LLVMValueRef sampler = has_sampler ? LLVMGetOperand(value, 1) : NULL,
               place = LLVMGetOperand(value, 1 + has_sampler);
  unsigned count = YK_MIN(yk_lane_count(place), 3);
  yk_expression_id zero = yk_constant(made, 64, 0),
                   pitch = yk_image_size(self, access->parameter, PIXEL_SIZE);
  access->offset = zero;
  access->size = pitch;
  for (unsigned i = 0; i < count; i++) {
    yk_expression_id side = yk_image_size(self, access->parameter, i),
                     own = coordinate(self, value, sampler, place, i);
    if (access->kind == YK_ACCESS_WRITE) {
      access->guard = yk_both(made, access->guard, yk_binary(made, YK_LESS, false, own, side));
      access->offset = yk_sum(made, access->offset, yk_product(made, own, pitch));
    } else {
      own = yk_extreme(made, false, true, yk_extreme(made, true, true, own, zero),
                       yk_sum(made, side, yk_constant(made, 64, -1)));
      access->offset = yk_product(made, own, pitch);
      access->size = pitch;
    }
    pitch = yk_product(made, pitch, side);
  }
}
