#include "compiler/function.h"

#include "compiler/entry.h"

#include <stdlib.h>
#include <string.h>

static void read_formals(yk_function *function, cl_program program, cl_device_id device,
                         const yk_signature *signature) {
  for (size_t i = 0; i < function->formal_count; i++) {
    yk_parameter parameter = yk_signature_parameter(signature, i);
    yk_formal *formal = &function->formals[i];
    *formal = (yk_formal){.kind = YOKE_ARG_BUFFER,
                          .name = parameter.name,
                          .type = parameter.type,
                          .scalar = parameter.scalar,
                          .qualifiers = parameter.qualifiers,
                          .image_type = parameter.image_type,
                          .alignment = parameter.alignment};
    if (strcmp(parameter.space, "local") == 0) {
      formal->kind = YOKE_ARG_LOCAL;
    } else if (strcmp(parameter.space, "private") == 0) {
      formal->kind = YOKE_ARG_VALUE;
      formal->size = parameter.qualifiers & YOKE_QUALIFIER_SAMPLER
                         ? sizeof(yoke_sampler)
                         : yk_entry_value_size(program, device, function->name, signature, i);
    }
  }
}

// A label is lost if the kernel is declared as `(name)(...)`, for one.
static yoke_status check_locals(const yk_function *function, cl_program program,
                                const yk_context *context, const yk_signature *signature,
                                const char *label) {
  YK_SCOPED_FREE char *names = NULL;
  if (signature->has_locals && context->quirks.active & YK_QUIRK_LOCAL_NAMES)
    YK_TRY(YK_CL_TEXT(&names, clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES));
  if ((signature->limits.local_bytes && !function->local_memory_bytes) ||
      (names && !strstr(names, label)))
    return YK_FAIL(YOKE_ERROR_BUILD,
                   "this driver would share the kernel's `local` variables between "
                   "work-groups; declare the kernel in the plain form `name(type "
                   "parameter)`, or pass them as `local` arguments");
  return YOKE_OK;
}

// See YK_QUIRK_DUMMY_PARAMETER.
static yoke_status set_dummy(const yk_function *function) {
  cl_uint count;
  YK_TRY(YK_CL(clGetKernelInfo, function->handle, CL_KERNEL_NUM_ARGS, sizeof count, &count, NULL));
  return count > function->formal_count
             ? YK_CL(clSetKernelArg, function->handle, 0, sizeof(cl_int), &(cl_int){0})
             : YOKE_OK;
}

static yoke_status create_handle(yk_function *function, cl_program program, const char *symbol) {
  cl_int error;
  function->handle = clCreateKernel(program, symbol, &error);
  return yk_opencl_check("clCreateKernel", error);
}

yoke_status yk_function_open_direct(yk_function *function, cl_program program,
                                    const yk_signature *signature) {
  YK_TRY(create_handle(function, program, signature->symbol));
  return set_dummy(function);
}

static void set_limits(yk_function *function, yk_kernel_limits limits) {
  function->reported_group_size = limits.group_size;
  function->work_group_multiple = limits.group_multiple;
  function->local_memory_bytes = limits.local_bytes;
  function->private_memory_bytes = limits.private_bytes;
}

static yoke_status open_kernel(yk_function *function, cl_program program, const yk_context *context,
                               const yk_signature *signature) {
  YK_SCOPED_FREE yk_text entry = {0}, label = {0};
  yk_text_add(&entry, YK_ENTRY_PREFIX "%s", function->name);
  yk_text_add(&label, YK_ENTRY_PREFIX "%s" YK_LABEL_SUFFIX, function->name);
  if (entry.failed || label.failed)
    return YK_OUT_OF_MEMORY();
  YK_TRY(signature->is_direct ? yk_function_open_direct(function, program, signature)
                              : create_handle(function, program, entry.bytes.items));
  yk_kernel_limits limits;
  YK_TRY(yk_kernel_limits_read(function->handle, context->device->id, &limits));
  set_limits(function, limits);
  return signature->is_direct
             ? YOKE_OK
             : check_locals(function, program, context, signature, label.bytes.items);
}

static void correct_limits(yk_function *function, const yk_context *context) {
  const yk_device *device = context->device;
  unsigned quirks = context->quirks.active;
  function->reported_group_size = YK_MIN(function->reported_group_size, device->work_group_size);
  function->work_group_size =
      quirks & YK_QUIRK_DEVICE_GROUP_SIZE ? device->work_group_size : function->reported_group_size;
  function->variant_group_size = quirks & YK_QUIRK_REQUIRED_GROUP_SIZE && !function->required[0]
                                     ? function->reported_group_size
                                     : function->work_group_size;
  if (quirks & YK_QUIRK_LOCAL_MEMORY)
    function->local_memory_bytes = YK_MIN(function->local_memory_bytes, device->local_memory_bytes);
}

// Launches are checked against the entry kernel, so the callee serves only if it takes all those.
static void add_callee(yk_function *function, cl_program program, yk_signature signature) {
  yk_function *callee = NULL;
  signature.is_direct = true;
  if (yk_function_create(program, function->context, function->name, &signature, &callee) !=
          YOKE_OK ||
      !callee)
    return;
  if (callee->reported_group_size >= function->reported_group_size &&
      callee->local_memory_bytes <= function->local_memory_bytes)
    function->callee = callee;
  else
    yk_function_destroy(callee);
}

yoke_status yk_function_create(cl_program program, const yk_context *context, const char *name,
                               const yk_signature *signature, yk_function **out_function) {
  if (signature->refusal)
    return YK_FAIL(YOKE_ERROR_BUILD, "%s", signature->refusal);
  yk_function *function =
      calloc(1, sizeof *function + signature->parameter_count * sizeof(yk_formal));
  if (!function)
    return YK_OUT_OF_MEMORY();
  function->formal_count = signature->parameter_count;
  memcpy(function->required, signature->required, sizeof function->required);
  function->is_direct = signature->is_direct;
  function->prints = signature->prints;
  function->may_need_lockstep = signature->may_need_lockstep;
  function->text_hash = signature->text_hash;
  function->attributes = signature->attributes;
  function->context = context;
  function->name = strdup(name);
  set_limits(function, signature->limits);
  yoke_status status = !function->name ? YK_OUT_OF_MEMORY()
                       : program       ? open_kernel(function, program, context, signature)
                                       : YOKE_OK;
  if (status != YOKE_OK) {
    yk_function_destroy(function);
    return status;
  }
  read_formals(function, program, context->device->id, signature);
  correct_limits(function, context);
  if (!signature->is_direct && context->quirks.active & YK_QUIRK_COSTLY_ENTRIES)
    add_callee(function, program, *signature);
  *out_function = function;
  return YOKE_OK;
}
