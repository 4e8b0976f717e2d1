#include "compiler/build.h"

#include "base/cache.h"
#include "compiler/entry.h"
#include "compiler/ptx.h"
#include "compiler/text/rewriter.h"
#include "devices/signals.h"

#include <string.h>

#define DESCRIBE "-cl-kernel-arg-info"

// A hash of the code that reads sources and writes kernels, which the build computes.
extern const char yk_generator_revision[];

static bool has_quirk(const yk_build *build, yk_quirk quirk) {
  return build->context->quirks.active & quirk;
}

static void drop_build(yk_build *build) {
  if (build->handle)
    clReleaseProgram(build->handle);
  build->handle = NULL;
}

static void free_build(yk_task *task) {
  yk_build *build = YK_CONTAINER(task, yk_build, disposal);
  YK_LIST_EACH (function, build->functions, yk_function, item)
    yk_function_destroy(function);
  drop_build(build);
  json_decref(build->signatures);
  yk_context_release(build->context);
  free(build);
}

// `source` is NULL for a binary.
static yoke_status compile(const yk_build *build, const char *source, const char *options) {
  cl_device_id device = build->context->device->id;
  cl_int error = clBuildProgram(build->handle, 1, &device, options, NULL, NULL);
  if (error != CL_BUILD_PROGRAM_FAILURE && error != CL_INVALID_BUILD_OPTIONS)
    return yk_opencl_check("clBuildProgram", error);
  YK_SCOPED_FREE char *log = NULL;
  bool has_log = YK_CL_TEXT(&log, clGetProgramBuildInfo, build->handle, device,
                            CL_PROGRAM_BUILD_LOG) == YOKE_OK &&
                 *log;
  yk_text text = {0};
  yk_text_add(&text, "%s",
              error == CL_INVALID_BUILD_OPTIONS ? "the build options are not valid: " : "");
  if (has_log && source && has_quirk(build, YK_QUIRK_TRUE_LINES))
    text.failed |= yk_log_relocate(log, "<kernel>:", source, &text) != YOKE_OK;
  else
    yk_text_add(&text, "%s", has_log ? log : "the compiler gave no log");
  return yk_text_fail(&text, YOKE_ERROR_BUILD);
}

static yoke_status build_binary(yk_build *build, const unsigned char *binary, size_t size,
                                const char *options) {
  cl_int error;
  drop_build(build);
  build->handle = clCreateProgramWithBinary(build->context->handle, 1, &build->context->device->id,
                                            &size, &binary, NULL, &error);
  YK_TRY(yk_opencl_check("clCreateProgramWithBinary", error));
  return compile(build, NULL, options);
}

// A NUL follows the binary. The caller frees it, even after a failure.
static yoke_status read_binary(const yk_build *build, unsigned char **out_binary,
                               size_t *out_size) {
  YK_TRY(YK_CL(clGetProgramInfo, build->handle, CL_PROGRAM_BINARY_SIZES, sizeof *out_size, out_size,
               NULL));
  if (!(*out_binary = yk_allocate(*out_size + 1, 1)))
    return YK_OUT_OF_MEMORY();
  return YK_CL(clGetProgramInfo, build->handle, CL_PROGRAM_BINARIES, sizeof *out_binary, out_binary,
               NULL);
}

// NVIDIA's binaries are PTX. Looking there also finds the marks that macros and headers bring.
static yoke_status retarget(yk_build *build, const char *options) {
  YK_SCOPED_FREE unsigned char *binary = NULL;
  YK_SCOPED_FREE yk_text text = {0};
  YK_TRY(read_binary(build, &binary, &(size_t){0}));
  YK_TRY(yk_ptx_retarget((const char *)binary, &text));
  return text.bytes.count ? build_binary(build, (const unsigned char *)text.bytes.items,
                                         text.bytes.count + 1, options)
                          : YOKE_OK;
}

static yoke_status build_text(yk_build *build, const yk_text *source, const char *options,
                              const char *extra_option) {
  const char *string = yk_text_string(source);
  cl_int error;
  drop_build(build);
  build->handle = clCreateProgramWithSource(build->context->handle, 1, &string, NULL, &error);
  YK_TRY(yk_opencl_check("clCreateProgramWithSource", error));
  YK_SCOPED_FREE yk_text all = {0};
  yk_text_add(&all, "%s %s", options, extra_option);
  return source->failed || all.failed ? YK_OUT_OF_MEMORY()
                                      : compile(build, string, all.bytes.items);
}

// Warnings are off: the application's were given by the first build, and yoke's are not its
// concern.
static yoke_status build_with_entries(yk_build *build, const yk_text *text, const char *options) {
  YK_TRY(build_text(build, text, options, "-w"));
  return build->context->device->capabilities & YOKE_DEVICE_PTX ? retarget(build, options)
                                                                : YOKE_OK;
}

// This build also gives errors in the application's own lines.
static yoke_status build_described(yk_build *build, const yk_preprocessor *preprocessor,
                                   const char *options) {
  YK_SCOPED_FREE yk_text marked = {0}, plain = {0}, with_dummies = {0};
  yk_preprocessor_write_marked(preprocessor, &marked);
  yoke_status status = build_text(build, &marked, options, DESCRIBE);
  if (status != YOKE_ERROR_BUILD || !has_quirk(build, YK_QUIRK_DUMMY_PARAMETER))
    return status;
  yk_text_add(&plain, "%s", preprocessor->text);
  YK_TRY(build_text(build, &plain, options, ""));
  with_dummies.failed |= yk_signatures_write_dummies(build->handle, &with_dummies) != YOKE_OK;
  yk_preprocessor_write_marked(preprocessor, &with_dummies);
  return build_text(build, &with_dummies, options, DESCRIBE);
}

// Reads the signatures, and appends to `text` the source with its entries.
static yoke_status analyse(yk_build *build, const char *source, const char *options,
                           yk_text *text) {
  bool has_labels = has_quirk(build, YK_QUIRK_LOCAL_NAMES);
  YK_SCOPED(yk_preprocessor_destroy) yk_preprocessor preprocessor = {0};
  YK_SCOPED(yk_analysis_destroy) yk_analysis analysis = {0};
  YK_SCOPED_FREE char *names = NULL;
  YK_TRY(yk_preprocessor_init(&preprocessor, source, options));
  YK_TRY(build_described(build, &preprocessor, options));
  YK_TRY(YK_CL_TEXT(&names, clGetProgramInfo, build->handle, CL_PROGRAM_KERNEL_NAMES));
  YK_TRY(yk_preprocessor_run(&preprocessor, names));
  YK_TRY(yk_analysis_init(&analysis, &preprocessor));
  YK_TRY(yk_signatures_read(build->handle, build->context->device->id, &analysis, has_labels,
                            &build->signatures));
  yk_entries_write(build->signatures, &analysis, has_labels, text);
  return YOKE_OK;
}

static bool load(yk_build *build, const char *options, const char *folder) {
  YK_SCOPED(yk_cache_entry_destroy) yk_cache_entry entry = {0};
  if (!yk_cache_load(folder, "program", build->key, &entry))
    return false;
  yk_text text = {.bytes = {(char *)entry.bytes, entry.size, 0}};
  if ((has_quirk(build, YK_QUIRK_NO_BINARIES)
           ? build_with_entries(build, &text, options)
           : build_binary(build, entry.bytes, entry.size, options)) == YOKE_OK)
    build->signatures = json_incref(entry.facts);
  return build->signatures != NULL;
}

// The text with the entries stands in for a binary that the driver could not use.
static void store(const yk_build *build, const char *folder, const yk_text *text) {
  YK_SCOPED_FREE unsigned char *binary = NULL;
  size_t size = text->bytes.count;
  if (has_quirk(build, YK_QUIRK_NO_BINARIES) || read_binary(build, &binary, &size) == YOKE_OK)
    yk_cache_store(folder, "program", build->key,
                   &(yk_cache_entry){build->signatures,
                                     binary ? binary : (unsigned char *)text->bytes.items, size,
                                     NULL});
}

static yoke_status load_or_build(yk_build *build, const char *source, const char *given_options,
                                 const char *folder) {
  const yk_context *context = build->context;
  YK_SCOPED_FREE yk_text options = {0}, text = {0};
  yk_text_add(&options, "%s", given_options);
  if (has_quirk(build, YK_QUIRK_NO_RESTRICT))
    yk_text_add(&options, " -Drestrict= -D__restrict= -D__restrict__=");
  const char *parts[] = {yk_generator_revision, context->quirks.names, source,
                         yk_text_string(&options)};
  build->key = context->device->build_identity;
  for (size_t i = 0; i < YK_COUNT(parts); i++)
    build->key = yk_key_add_text(build->key, parts[i]);
  if (has_quirk(build, YK_QUIRK_OWN_BUILDS))
    yk_text_add(&options, " -DYOKE_CONTEXT_%u", context->seat);
  if (options.failed)
    return YK_OUT_OF_MEMORY();
  if ((build->was_cached = load(build, options.bytes.items, folder)))
    return YOKE_OK;
  YK_TRY(analyse(build, source, options.bytes.items, &text));
  YK_TRY(build_with_entries(build, &text, options.bytes.items));
  if (folder)
    store(build, folder, &text);
  return YOKE_OK;
}

yoke_status yk_build_create(yk_context *context, const char *source, const char *options,
                            const char *cache_folder, yk_build **out_build) {
  yk_build *build = calloc(1, sizeof *build);
  if (!build)
    return YK_OUT_OF_MEMORY();
  build->disposal.run = free_build;
  build->context = yk_context_retain(context);
  yk_signals_guard();
  yoke_status status = load_or_build(build, source, options, cache_folder);
  yk_signals_restore();
  if (status == YOKE_OK)
    *out_build = build;
  else
    free_build(&build->disposal);
  return status;
}

static yoke_status fail_unknown(json_t *signatures, const char *name) {
  yk_text text = {0};
  const char *kernel;
  json_t *unused;
  yk_text_add(&text, "the source has no kernel '%s'; it has:", name);
  json_object_foreach (signatures, kernel, unused)
    yk_text_add(&text, " %s", kernel);
  if (!json_object_size(signatures))
    yk_text_add(&text, " none");
  return yk_text_fail(&text, YOKE_ERROR_BUILD);
}

yoke_status yk_build_function(yk_build *build, const char *name, yk_function **out_function) {
  YK_LIST_EACH (function, build->functions, yk_function, item)
    if (strcmp(function->name, name) == 0) {
      *out_function = function;
      return YOKE_OK;
    }
  yk_signature signature;
  if (!yk_signature_find(build->signatures, name, &signature))
    return fail_unknown(build->signatures, name);
  YK_TRY(yk_function_create(build->handle, build->context, name, &signature, out_function));
  yk_list_append(&build->functions, &(*out_function)->item);
  return YOKE_OK;
}
