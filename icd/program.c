#include "icd/program.h"

#include "base/status.h"
#include "base/text.h"

#include <stdio.h>

// A binary is this line, with the cl_program_binary_type, and then a saved program.
#define BINARY_HEAD "yoke binary 1 type %u\n"

enum {
  HEAD_BYTES = sizeof BINARY_HEAD - 2
};

cl_program icd_program_create(cl_context context) {
  cl_program program = icd_allocate(ICD_PROGRAM, sizeof *program);
  if (program) {
    icd_clRetainContext(program->context = context);
    pthread_mutex_init(&program->mutex, NULL);
    program->status = CL_BUILD_NONE;
  }
  return program;
}

cl_int icd_check_devices(cl_uint count, const cl_device_id *devices) {
  if (!count != !devices)
    return CL_INVALID_VALUE;
  for (cl_uint i = 0; i < count; i++)
    if (!icd_is(devices[i], ICD_DEVICE))
      return CL_INVALID_DEVICE;
  return CL_SUCCESS;
}

// A length often counts the string's NUL.
static cl_int create_with_source(cl_context context, cl_uint count, const char **strings,
                                 const size_t *lengths, cl_program *out_program) {
  if (!icd_is(context, ICD_CONTEXT))
    return CL_INVALID_CONTEXT;
  if (!count || !strings)
    return CL_INVALID_VALUE;
  YK_SCOPED_FREE YK_ARRAY(char) source = {0};
  for (cl_uint i = 0; i < count; i++) {
    if (!strings[i])
      return CL_INVALID_VALUE;
    size_t length = lengths && lengths[i] ? strnlen(strings[i], lengths[i]) : strlen(strings[i]);
    if (!YK_APPEND(source, strings[i], length))
      return CL_OUT_OF_HOST_MEMORY;
  }
  if (!YK_PUSH(source, '\0') || !(*out_program = icd_program_create(context)))
    return CL_OUT_OF_HOST_MEMORY;
  (*out_program)->source = source.items;
  source.items = NULL;
  return CL_SUCCESS;
}

cl_program icd_clCreateProgramWithSource(cl_context context, cl_uint count, const char **strings,
                                         const size_t *lengths, cl_int *out_error) {
  cl_program program = NULL;
  icd_store(out_error, create_with_source(context, count, strings, lengths, &program));
  return program;
}

// ---- Binaries

static void write_head(cl_program_binary_type type, char out_head[HEAD_BYTES + 1]) {
  snprintf(out_head, HEAD_BYTES + 1, BINARY_HEAD, type % 8);
}

static yoke_status load(cl_program program, const unsigned char *binary, size_t size) {
  for (cl_program_binary_type type = CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT;
       type <= CL_PROGRAM_BINARY_TYPE_EXECUTABLE && size >= HEAD_BYTES; type *= 2) {
    char head[HEAD_BYTES + 1];
    write_head(type, head);
    if (memcmp(binary, head, HEAD_BYTES) != 0)
      continue;
    yoke_program *own;
    YK_TRY(yoke_program_load(icd_machine.runtime, binary + HEAD_BYTES, size - HEAD_BYTES, &own));
    icd_program_replace(program, own, type);
    return YOKE_OK;
  }
  return YK_FAIL(YOKE_ERROR_INVALID,
                 "the binary is from another driver or a later release of yoke, or was saved as "
                 "text; build the program from its source");
}

static cl_int load_each(cl_program program, cl_uint count, const size_t *sizes,
                        const unsigned char **binaries, cl_int *out_errors) {
  cl_int first = CL_SUCCESS;
  for (cl_uint i = 0; i < count; i++) {
    cl_int error = !sizes[i] || !binaries[i] ? CL_INVALID_VALUE : CL_SUCCESS;
    if (!error && load(program, binaries[i], sizes[i]) != YOKE_OK)
      error = icd_explain(program->context, CL_INVALID_BINARY);
    if (out_errors)
      out_errors[i] = error;
    first = first ? first : error;
  }
  return first;
}

cl_program icd_clCreateProgramWithBinary(cl_context context, cl_uint count,
                                         const cl_device_id *devices, const size_t *sizes,
                                         const unsigned char **binaries, cl_int *out_errors,
                                         cl_int *out_error) {
  cl_int error = !icd_is(context, ICD_CONTEXT)   ? CL_INVALID_CONTEXT
                 : !count || !sizes || !binaries ? CL_INVALID_VALUE
                                                 : icd_check_devices(count, devices);
  cl_program program = error ? NULL : icd_program_create(context);
  if (!error)
    error =
        program ? load_each(program, count, sizes, binaries, out_errors) : CL_OUT_OF_HOST_MEMORY;
  if (error)
    icd_clReleaseProgram(program);
  icd_store(out_error, error);
  return error ? NULL : program;
}

static size_t binary_size(cl_program program) {
  size_t size;
  return program->type && yoke_program_save(program->own, NULL, 0, &size) == YOKE_OK
             ? HEAD_BYTES + size
             : 0;
}

static cl_int reply_with_sizes(cl_program program, icd_reply reply) {
  size_t size = binary_size(program), sizes[ICD_DEVICE_HANDLES] = {size, size, size};
  return icd_reply_bytes(reply, sizes, program->context->device_count * sizeof size);
}

static cl_int reply_with_binaries(cl_program program, icd_reply reply) {
  size_t count = program->context->device_count, size = binary_size(program);
  char **targets = reply.out_bytes, head[HEAD_BYTES + 1];
  if (targets && reply.capacity < count * sizeof *targets)
    return CL_INVALID_VALUE;
  if (reply.out_size)
    *reply.out_size = count * sizeof *targets;
  write_head(program->type, head);
  for (size_t i = 0; targets && size && i < count; i++) {
    if (!targets[i])
      continue;
    memcpy(targets[i], head, HEAD_BYTES);
    yoke_program_save(program->own, targets[i] + HEAD_BYTES, size - HEAD_BYTES, &(size_t){0});
  }
  return CL_SUCCESS;
}

// ---- Functions

static void close_function(void *record) {
  icd_function *function = record;
  yoke_kernel_release(function->kernel);
  free(function->parameters);
  *function = (icd_function){0};
}

static yoke_status open_function(cl_program program, const char *name, icd_function *function) {
  YK_TRY(yoke_program_kernel_for(program->own, name, icd_machine.best, &function->kernel));
  YK_TRY(yoke_kernel_query(function->kernel, icd_machine.best, &function->info));
  size_t count = function->info.parameter_count;
  if (!(function->parameters = yk_allocate(count, sizeof *function->parameters)))
    return YK_OUT_OF_MEMORY();
  for (size_t i = 0; i < count; i++)
    YK_TRY(yoke_kernel_parameter(function->kernel, icd_machine.best, i, &function->parameters[i]));
  function->name = name;
  return YOKE_OK;
}

static cl_int find_function(cl_program program, const char *name,
                            const icd_function **out_function) {
  if (program->status != CL_BUILD_SUCCESS || program->type != CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
    return CL_INVALID_PROGRAM_EXECUTABLE;
  if (!name)
    return CL_INVALID_VALUE;
  yk_key key = yk_key_of(name, strlen(name));
  if ((*out_function = yk_table_pointer(&program->functions, key)) && (*out_function)->name)
    return CL_SUCCESS;
  for (size_t i = 0; i < program->info.kernel_count; i++) {
    if (strcmp(program->info.kernel_names[i], name) != 0)
      continue;
    icd_function *function = yk_table_record(&program->functions, key, sizeof *function);
    if (!(*out_function = function))
      return CL_OUT_OF_HOST_MEMORY;
    if (open_function(program, program->info.kernel_names[i], function) == YOKE_OK)
      return CL_SUCCESS;
    close_function(function);
    return CL_INVALID_KERNEL_DEFINITION;
  }
  return CL_INVALID_KERNEL_NAME;
}

cl_int icd_program_attach(cl_program program, const char *name, const icd_function **out_function) {
  pthread_mutex_lock(&program->mutex);
  cl_int error = find_function(program, name, out_function);
  program->kernel_count += !error;
  pthread_mutex_unlock(&program->mutex);
  if (!error)
    icd_clRetainProgram(program);
  return error == CL_INVALID_KERNEL_DEFINITION ? icd_explain(program->context, error) : error;
}

void icd_program_detach(cl_program program) {
  pthread_mutex_lock(&program->mutex);
  program->kernel_count--;
  pthread_mutex_unlock(&program->mutex);
  icd_clReleaseProgram(program);
}

// ---- Lifetime and queries

void icd_program_replace(cl_program program, yoke_program *own, cl_program_binary_type type) {
  yk_table_clear_records(&program->functions, close_function);
  yoke_program_release(program->own);
  program->own = own;
  program->type = type;
  program->info = (yoke_program_info){0};
}

cl_int icd_clRetainProgram(cl_program program) {
  return icd_retain(program, ICD_PROGRAM, CL_INVALID_PROGRAM);
}

cl_int icd_clReleaseProgram(cl_program program) {
  if (!icd_is(program, ICD_PROGRAM))
    return CL_INVALID_PROGRAM;
  if (!yk_release(&program->object.refcount))
    return CL_SUCCESS;
  icd_program_replace(program, NULL, CL_PROGRAM_BINARY_TYPE_NONE);
  icd_clReleaseContext(program->context);
  pthread_mutex_destroy(&program->mutex);
  free(program->source);
  free(program->options);
  free(program->log);
  free(program);
  return CL_SUCCESS;
}

static cl_int reply_with_kernels(cl_program program, cl_program_info what, icd_reply reply) {
  if (program->status != CL_BUILD_SUCCESS || program->type != CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
    return CL_INVALID_PROGRAM_EXECUTABLE;
  if (what == CL_PROGRAM_NUM_KERNELS)
    return ICD_REPLY(reply, size_t, program->info.kernel_count);
  YK_SCOPED_FREE yk_text names = {0};
  for (size_t i = 0; i < program->info.kernel_count; i++)
    yk_text_add(&names, "%s%s", i ? ";" : "", program->info.kernel_names[i]);
  return names.failed ? CL_OUT_OF_HOST_MEMORY : icd_reply_text(reply, yk_text_string(&names));
}

static cl_int reply_about(cl_program program, cl_program_info what, icd_reply reply) {
  cl_context context = program->context;
  switch (what) {
  case CL_PROGRAM_REFERENCE_COUNT:
    return ICD_REPLY(reply, cl_uint, icd_references(&program->object));
  case CL_PROGRAM_CONTEXT:
    return ICD_REPLY(reply, cl_context, context);
  case CL_PROGRAM_NUM_DEVICES:
    return ICD_REPLY(reply, cl_uint, context->device_count);
  case CL_PROGRAM_DEVICES:
    return icd_reply_bytes(reply, context->devices, context->device_count * sizeof(cl_device_id));
  case CL_PROGRAM_SOURCE:
    return icd_reply_text(reply, program->source);
  case CL_PROGRAM_IL:
    return icd_reply_bytes(reply, "", 0);
  case CL_PROGRAM_BINARY_SIZES:
    return reply_with_sizes(program, reply);
  case CL_PROGRAM_BINARIES:
    return reply_with_binaries(program, reply);
  case CL_PROGRAM_NUM_KERNELS:
  case CL_PROGRAM_KERNEL_NAMES:
    return reply_with_kernels(program, what, reply);
  case CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT:
  case CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT:
    return ICD_REPLY(reply, cl_bool, CL_FALSE);
  default:
    return CL_INVALID_VALUE;
  }
}

cl_int icd_clGetProgramInfo(cl_program program, cl_program_info what, size_t capacity,
                            void *out_bytes, size_t *out_size) {
  if (!icd_is(program, ICD_PROGRAM))
    return CL_INVALID_PROGRAM;
  pthread_mutex_lock(&program->mutex);
  cl_int error = reply_about(program, what, (icd_reply){capacity, out_bytes, out_size});
  pthread_mutex_unlock(&program->mutex);
  return error;
}
