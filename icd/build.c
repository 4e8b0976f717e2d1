// Building, compiling and linking. Each waits, and then calls its callback, as OpenCL allows.
#include "icd/program.h"

typedef void icd_build_callback(cl_program program, void *user);

typedef struct icd_build {
  const char *options;
  cl_program_binary_type type; // That it is to give.
  cl_int bad_options, failure; // The errors for those.
  icd_build_callback *callback;
  void *user;
} icd_build;

static cl_int begin(cl_program program) {
  pthread_mutex_lock(&program->mutex);
  bool is_busy = program->status == CL_BUILD_IN_PROGRESS || program->kernel_count;
  if (!is_busy)
    program->status = CL_BUILD_IN_PROGRESS;
  pthread_mutex_unlock(&program->mutex);
  return is_busy ? CL_INVALID_OPERATION : CL_SUCCESS;
}

// `status` is that of making `own`, whose reference this takes over.
static cl_int complete(cl_program program, const icd_build *build, yoke_program *own,
                       yoke_status status) {
  yoke_program_info info = {0};
  if (status == YOKE_OK && build->type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
    status = yoke_program_build(own, icd_machine.best, &info);
  else if (status == YOKE_OK && build->type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT)
    status = yoke_program_compile(own, icd_machine.best);
  const char *log = status == YOKE_OK ? info.log : yoke_last_error();
  pthread_mutex_lock(&program->mutex);
  free(program->log);
  free(program->options);
  program->log = log ? strdup(log) : NULL;
  program->options = build->options ? strdup(build->options) : NULL;
  program->status = status == YOKE_OK ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
  icd_program_replace(program, own, status == YOKE_OK ? build->type : CL_PROGRAM_BINARY_TYPE_NONE);
  program->info = info;
  pthread_mutex_unlock(&program->mutex);
  cl_int error = status == YOKE_ERROR_INVALID ? build->bad_options
                 : status == YOKE_ERROR_BUILD ? build->failure
                                              : icd_report(program->context, status);
  if (build->callback)
    build->callback(program, build->user);
  return error;
}

static cl_int check(cl_program program, cl_uint count, const cl_device_id *devices,
                    const icd_build *build) {
  if (!icd_is(program, ICD_PROGRAM))
    return CL_INVALID_PROGRAM;
  return build->user && !build->callback ? CL_INVALID_VALUE : icd_check_devices(count, devices);
}

static cl_int build_source(cl_program program, const icd_build *build, const yoke_header *headers,
                           size_t header_count) {
  ICD_TRY(begin(program));
  yoke_source source = {.text = program->source,
                        .build_options = build->options,
                        .headers = headers,
                        .header_count = header_count};
  yoke_program *own;
  yoke_status status = yoke_program_create(icd_machine.runtime, &source, &own);
  return complete(program, build, own, status);
}

// A binary keeps the options that it was compiled with.
cl_int icd_clBuildProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                          const char *options, icd_build_callback *callback, void *user) {
  icd_build build = {options,
                     CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
                     CL_INVALID_BUILD_OPTIONS,
                     CL_BUILD_PROGRAM_FAILURE,
                     callback,
                     user};
  ICD_TRY(check(program, count, devices, &build));
  if (program->source)
    return build_source(program, &build, NULL, 0);
  ICD_TRY(begin(program));
  yoke_program_retain(program->own);
  return complete(program, &build, program->own, YOKE_OK);
}

cl_int icd_clCompileProgram(cl_program program, cl_uint count, const cl_device_id *devices,
                            const char *options, cl_uint header_count, const cl_program *sources,
                            const char **names, icd_build_callback *callback, void *user) {
  icd_build build = {options,
                     CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                     CL_INVALID_COMPILER_OPTIONS,
                     CL_COMPILE_PROGRAM_FAILURE,
                     callback,
                     user};
  ICD_TRY(check(program, count, devices, &build));
  if (!header_count != !sources || !header_count != !names)
    return CL_INVALID_VALUE;
  YK_SCOPED_FREE yoke_header *headers = yk_allocate(header_count, sizeof *headers);
  if (!headers)
    return CL_OUT_OF_HOST_MEMORY;
  for (cl_uint i = 0; i < header_count; i++) {
    if (!icd_is(sources[i], ICD_PROGRAM) || !sources[i]->source || !names[i])
      return CL_INVALID_VALUE;
    headers[i] = (yoke_header){names[i], sources[i]->source};
  }
  return program->source ? build_source(program, &build, headers, header_count)
                         : CL_INVALID_OPERATION;
}

// ---- Linking

// The others only permit optimisations, or are the compiler's, which some drivers' linkers ignore.
static cl_int read_link_options(icd_build *build) {
  static const char *const starts[] = {
      "-enable-link-options", "-cl-", "-D", "-I", "-g", "-w", "-Werror"};
  YK_SCOPED_FREE char *words = strdup(build->options ? build->options : "");
  for (char *rest = words, *word; (word = strsep(&rest, " \t\r\n"));) {
    bool is_known = strcmp(word, "-create-library") == 0;
    build->type = is_known ? CL_PROGRAM_BINARY_TYPE_LIBRARY : build->type;
    for (size_t i = 0; i < YK_COUNT(starts); i++)
      is_known |= strncmp(word, starts[i], strlen(starts[i])) == 0;
    if (*word == '-' && !is_known)
      return CL_INVALID_LINKER_OPTIONS;
  }
  return words ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

// It is retained.
static cl_int take_object(cl_context context, cl_program input, yoke_program **out_own) {
  if (!icd_is(input, ICD_PROGRAM) || input->context != context)
    return CL_INVALID_PROGRAM;
  pthread_mutex_lock(&input->mutex);
  if (input->status != CL_BUILD_IN_PROGRESS &&
      input->type & (CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT | CL_PROGRAM_BINARY_TYPE_LIBRARY))
    yoke_program_retain(*out_own = input->own);
  pthread_mutex_unlock(&input->mutex);
  return *out_own ? CL_SUCCESS : CL_INVALID_OPERATION;
}

// A program whose link has failed is still given, for its log.
static cl_int link_programs(cl_context context, icd_build *build, cl_uint count,
                            const cl_program *inputs, cl_program *out_program) {
  if (!count || !inputs || (build->user && !build->callback))
    return CL_INVALID_VALUE;
  ICD_TRY(read_link_options(build));
  YK_SCOPED_FREE yoke_program **objects = yk_allocate(count, sizeof(yoke_program *));
  cl_int error = objects ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
  for (cl_uint i = 0; !error && i < count; i++)
    error = take_object(context, inputs[i], &objects[i]);
  if (!error && !(*out_program = icd_program_create(context)))
    error = CL_OUT_OF_HOST_MEMORY;
  if (!error) {
    yoke_program *own;
    yoke_status status = yoke_program_link(objects, count, &own);
    error = complete(*out_program, build, own, status);
  }
  for (cl_uint i = 0; objects && i < count; i++)
    yoke_program_release(objects[i]);
  return error;
}

cl_program icd_clLinkProgram(cl_context context, cl_uint count, const cl_device_id *devices,
                             const char *options, cl_uint input_count, const cl_program *inputs,
                             icd_build_callback *callback, void *user, cl_int *out_error) {
  icd_build build = {options,
                     CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
                     CL_LINK_PROGRAM_FAILURE,
                     CL_LINK_PROGRAM_FAILURE,
                     callback,
                     user};
  cl_program program = NULL;
  cl_int error =
      icd_is(context, ICD_CONTEXT) ? icd_check_devices(count, devices) : CL_INVALID_CONTEXT;
  icd_store(out_error,
            error ? error : link_programs(context, &build, input_count, inputs, &program));
  return program;
}

// ---- Queries

static cl_int reply_about(cl_program program, cl_program_build_info what, icd_reply reply) {
  switch (what) {
  case CL_PROGRAM_BUILD_STATUS:
    return ICD_REPLY(reply, cl_build_status, program->status);
  case CL_PROGRAM_BUILD_OPTIONS:
    return icd_reply_text(reply, program->options);
  case CL_PROGRAM_BUILD_LOG:
    return icd_reply_text(reply, program->log);
  case CL_PROGRAM_BINARY_TYPE:
    return ICD_REPLY(reply, cl_program_binary_type, program->type);
  case CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE:
    return ICD_REPLY(reply, size_t, 0);
  default:
    return CL_INVALID_VALUE;
  }
}

cl_int icd_clGetProgramBuildInfo(cl_program program, cl_device_id device,
                                 cl_program_build_info what, size_t capacity, void *out_bytes,
                                 size_t *out_size) {
  if (!icd_is(program, ICD_PROGRAM))
    return CL_INVALID_PROGRAM;
  ICD_TRY(icd_check_devices(1, &device));
  pthread_mutex_lock(&program->mutex);
  cl_int error = reply_about(program, what, (icd_reply){capacity, out_bytes, out_size});
  pthread_mutex_unlock(&program->mutex);
  return error;
}
