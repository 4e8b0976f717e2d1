#include "compiler/driver.h"

#include "compiler/ptx.h"
#include "compiler/text/rewriter.h"

void yk_executable_clear(yk_executable *executable) {
  if (executable->handle)
    clReleaseProgram(executable->handle);
  executable->handle = NULL;
}

static const cl_device_id *device_of(const yk_executable *executable) {
  return &executable->context->device->id;
}

yoke_status yk_executable_log(const yk_executable *executable, char **out_log) {
  return YK_CL_TEXT(out_log, clGetProgramBuildInfo, executable->handle, *device_of(executable),
                    CL_PROGRAM_BUILD_LOG);
}

// `text` is NULL unless the call compiled one.
static yoke_status explain(const yk_executable *self, const char *call, cl_int error,
                           const char *text) {
  bool has_bad_options = error == CL_INVALID_BUILD_OPTIONS || error == CL_INVALID_COMPILER_OPTIONS;
  if (!has_bad_options && error != CL_BUILD_PROGRAM_FAILURE &&
      error != CL_COMPILE_PROGRAM_FAILURE && error != CL_LINK_PROGRAM_FAILURE)
    return yk_opencl_check(call, error);
  YK_SCOPED_FREE char *log = NULL;
  bool has_log = self->handle && yk_executable_log(self, &log) == YOKE_OK && *log;
  yk_text message = {0};
  yk_text_add(&message, "%s", has_bad_options ? "the build options are not valid: " : "");
  if (has_log && text && self->context->quirks.active & YK_QUIRK_TRUE_LINES)
    message.failed |= yk_log_relocate(log, "<kernel>:", text, &message) != YOKE_OK;
  else
    yk_text_add(&message, "%s", has_log ? log : "the compiler gave no log");
  return yk_text_fail(&message, has_bad_options ? YOKE_ERROR_INVALID : YOKE_ERROR_BUILD);
}

static yoke_status build(const yk_executable *self, const char *options, const char *text) {
  return explain(self, "clBuildProgram",
                 clBuildProgram(self->handle, 1, device_of(self), options, NULL, NULL), text);
}

static yoke_status translate(yk_executable *self, yk_unit unit, const char *options,
                             bool is_linked) {
  cl_int error;
  yk_executable_clear(self);
  self->handle = clCreateProgramWithSource(self->context->handle, 1, &unit.text, NULL, &error);
  YK_TRY(yk_opencl_check("clCreateProgramWithSource", error));
  YK_SCOPED_FREE yk_text all = {0};
  yk_text_add(&all, "%s %s", unit.options, options);
  if (all.failed)
    return YK_OUT_OF_MEMORY();
  return is_linked ? build(self, all.bytes.items, unit.text)
                   : explain(self, "clCompileProgram",
                             clCompileProgram(self->handle, 1, device_of(self), all.bytes.items, 0,
                                              NULL, NULL, NULL, NULL),
                             unit.text);
}

typedef YK_ARRAY(cl_program) objects;

static void release_objects(objects *all) {
  YK_EACH (object, *all)
    clReleaseProgram(*object);
  free(all->items);
}

static yoke_status compile_all(yk_context *context, const yk_source *source, const char *options,
                               objects *all) {
  if (!yk_array_grow(&all->items, &all->capacity, source->unit_count, sizeof(cl_program)))
    return YK_OUT_OF_MEMORY();
  YK_EACH_UNIT (unit, source) {
    YK_SCOPED(yk_executable_clear) yk_executable object = {context, NULL};
    YK_TRY(translate(&object, unit, options, false));
    all->items[all->count++] = object.handle;
    object.handle = NULL;
  }
  return YOKE_OK;
}

yoke_status yk_executable_check(yk_context *context, const yk_source *source) {
  YK_SCOPED(release_objects) objects all = {0};
  return compile_all(context, source, "", &all);
}

yoke_status yk_executable_build(yk_executable *executable, const yk_source *source,
                                const char *options) {
  yk_unit only = {0};
  if (source->unit_count == 1 && yk_source_next(source, &only))
    return translate(executable, only, options, true);
  YK_SCOPED(release_objects) objects all = {0};
  YK_TRY(compile_all(executable->context, source, options, &all));
  cl_int error;
  yk_executable_clear(executable);
  // Given any options, even empty ones, PoCL forgets that the units' parameters were described.
  executable->handle = clLinkProgram(executable->context->handle, 1, device_of(executable), NULL,
                                     (cl_uint)all.count, all.items, NULL, NULL, &error);
  return explain(executable, "clLinkProgram", error, NULL);
}

yoke_status yk_executable_load(yk_executable *executable, const unsigned char *binary, size_t size,
                               const char *options) {
  cl_int error;
  yk_executable_clear(executable);
  executable->handle = clCreateProgramWithBinary(
      executable->context->handle, 1, device_of(executable), &size, &binary, NULL, &error);
  YK_TRY(yk_opencl_check("clCreateProgramWithBinary", error));
  return build(executable, options, NULL);
}

yoke_status yk_executable_binary(const yk_executable *executable, unsigned char **out_binary,
                                 size_t *out_size) {
  YK_TRY(YK_CL(clGetProgramInfo, executable->handle, CL_PROGRAM_BINARY_SIZES, sizeof *out_size,
               out_size, NULL));
  if (!(*out_binary = yk_allocate(*out_size + 1, 1)))
    return YK_OUT_OF_MEMORY();
  return YK_CL(clGetProgramInfo, executable->handle, CL_PROGRAM_BINARIES, sizeof *out_binary,
               out_binary, NULL);
}

// NVIDIA's binaries are PTX. Looking there also finds the marks that macros and headers bring.
yoke_status yk_executable_retarget(yk_executable *executable, const char *options) {
  if (!(executable->context->device->capabilities & YOKE_DEVICE_PTX))
    return YOKE_OK;
  YK_SCOPED_FREE unsigned char *binary = NULL;
  YK_SCOPED_FREE yk_text text = {0};
  YK_TRY(yk_executable_binary(executable, &binary, &(size_t){0}));
  YK_TRY(yk_ptx_retarget((const char *)binary, &text));
  return text.bytes.count ? yk_executable_load(executable, (const unsigned char *)text.bytes.items,
                                               text.bytes.count + 1, options)
                          : YOKE_OK;
}
