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
                          .is_constant = strcmp(parameter.space, "constant") == 0,
                          .alignment = parameter.alignment};
    if (strcmp(parameter.space, "local") == 0) {
      formal->kind = YOKE_ARG_LOCAL;
    } else if (strcmp(parameter.space, "private") == 0) {
      formal->kind = YOKE_ARG_VALUE;
      formal->size = yk_entry_value_size(program, device, function->name, signature, i);
    }
  }
}

static yoke_status open_entry(yk_function *function, cl_program program, cl_device_id device) {
  yk_text entry = {0};
  yk_text_add(&entry, YK_ENTRY_PREFIX "%s", function->name);
  cl_int error = CL_OUT_OF_HOST_MEMORY;
  if (!entry.failed)
    function->handle = clCreateKernel(program, yk_text_string(&entry), &error);
  free(entry.bytes.items);
  YK_TRY(yk_opencl_check("clCreateKernel", error));
  YK_TRY(YK_CL(clGetKernelWorkGroupInfo, function->handle, device, CL_KERNEL_WORK_GROUP_SIZE,
               sizeof(size_t), &function->reported_group_size, NULL));
  YK_TRY(YK_CL(clGetKernelWorkGroupInfo, function->handle, device,
               CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE, sizeof(size_t),
               &function->work_group_multiple, NULL));
  return YK_CL(clGetKernelWorkGroupInfo, function->handle, device, CL_KERNEL_LOCAL_MEM_SIZE,
               sizeof(cl_ulong), &function->local_memory_bytes, NULL);
}

// A label is lost if the source has a macro of the kernel's name, for one.
static yoke_status check_locals(const yk_function *function, cl_program program,
                                const yk_context *context, const yk_signature *signature) {
  bool are_shared = signature->reports_locals && !function->local_memory_bytes;
  if (signature->has_locals && context->quirks.active & YK_QUIRK_LOCAL_NAMES) {
    yk_text label = {0};
    yk_text_add(&label, YK_ENTRY_PREFIX "%s" YK_LABEL_SUFFIX, function->name);
    char *names;
    yoke_status status = YK_CL_TEXT(&names, clGetProgramInfo, program, CL_PROGRAM_KERNEL_NAMES);
    are_shared |= status == YOKE_OK && !strstr(names, yk_text_string(&label));
    free(names);
    free(label.bytes.items);
    YK_TRY(label.failed ? YK_OUT_OF_MEMORY() : status);
  }
  return are_shared ? YK_FAIL(YOKE_ERROR_BUILD,
                              "this driver would share the kernel's `local` variables between "
                              "work-groups; pass them as `local` arguments")
                    : YOKE_OK;
}

static void correct_limits(yk_function *function, const yk_context *context) {
  const yk_device *device = context->device;
  unsigned quirks = context->quirks.active;
  bool is_understated = quirks & YK_QUIRK_DEVICE_GROUP_SIZE ||
                        (quirks & YK_QUIRK_REQUIRED_GROUP_SIZE && function->required[0]);
  function->reported_group_size = YK_MIN(function->reported_group_size, device->work_group_size);
  function->work_group_size =
      is_understated ? device->work_group_size : function->reported_group_size;
  if (quirks & YK_QUIRK_LOCAL_MEMORY)
    function->local_memory_bytes = YK_MIN(function->local_memory_bytes, device->local_memory_bytes);
}

yoke_status yk_function_create(cl_program program, const yk_context *context, const char *name,
                               const yk_signature *signature, yk_function **out_function) {
  const yk_device *device = context->device;
  if (signature->refusal)
    return YK_FAIL(YOKE_ERROR_BUILD, "%s", signature->refusal);
  yk_function *function =
      calloc(1, sizeof *function + signature->parameter_count * sizeof(yk_formal));
  if (!function)
    return YK_OUT_OF_MEMORY();
  function->formal_count = signature->parameter_count;
  memcpy(function->required, signature->required, sizeof function->required);
  function->name = strdup(name);
  yoke_status status =
      function->name ? open_entry(function, program, device->id) : YK_OUT_OF_MEMORY();
  if (status == YOKE_OK)
    status = check_locals(function, program, context, signature);
  if (status != YOKE_OK) {
    yk_function_destroy(function);
    return status;
  }
  read_formals(function, program, device->id, signature);
  correct_limits(function, context);
  *out_function = function;
  return YOKE_OK;
}
